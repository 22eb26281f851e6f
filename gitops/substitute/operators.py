"""What each operator of `${name operator arguments}` does to a value."""

import re
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase

from gitops.manifest.errors import GitopsError
from gitops.manifest.limits import MAX_SUBSTITUTED_LENGTH
from gitops.substitute.template import DEFAULTS, LENGTH

_INTEGER = re.compile(r"[-+]?[0-9]{1,18}")
_GLOB_PART = re.compile(
    r"\\(?P<escaped>.)|\[(?P<negated>\^?)(?P<members>[^]]+)]|(?P<broken>[\[\\])", re.DOTALL
)


def check_length(length: int) -> None:
    if length > MAX_SUBSTITUTED_LENGTH:
        raise GitopsError(
            f"substitution makes more than the limit of {MAX_SUBSTITUTED_LENGTH >> 20} MiB of text"
        )


def _slice(value: str, offset: str, length: str | None = None) -> str:
    """Flux counts bytes, and gives the whole value when a number is malformed."""
    if not all(_INTEGER.fullmatch(number) for number in (offset, length) if number is not None):
        return value
    rest = value.encode()[int(offset) :]
    return (rest if length is None else rest[: int(length)]).decode(errors="replace")


def _replace_all(value: str, old: str, new: str = "") -> str:
    check_length(len(value) + value.count(old) * len(new))
    return value.replace(old, new)


def _replace_start(value: str, old: str, new: str | None = None) -> str:
    return new + value.removeprefix(old) if new is not None and value.startswith(old) else value


def _replace_end(value: str, old: str, new: str | None = None) -> str:
    return value.removesuffix(old) + new if new is not None and value.endswith(old) else value


def _as_fnmatch(part: re.Match[str]) -> str:
    if part["escaped"]:
        return f"[{part['escaped']}]" if part["escaped"] in "*?[" else part["escaped"]
    return f"[{'!' if part['negated'] else ''}{part['members']}]"


def _trim(value: str, glob: str, lengths: Iterable[int]) -> str:
    """Drop the first start of `value`, among those of `lengths`, that the glob matches."""
    if any(part["broken"] for part in _GLOB_PART.finditer(glob)):
        return value
    pattern = _GLOB_PART.sub(_as_fnmatch, glob)
    return next((value[length:] for length in lengths if fnmatchcase(value[:length], pattern)), value)


def _trim_shortest(value: str, glob: str) -> str:
    return _trim(value, glob, range(1, len(value) + 1))


def _trim_longest(value: str, glob: str) -> str:
    return _trim(value, glob, range(len(value), 0, -1))


OPERATORS: dict[str, Callable[..., str]] = {
    "": lambda value: value,
    LENGTH: lambda value: str(len(value.encode())),
    **dict.fromkeys(DEFAULTS, lambda value, default: value or default),
    "^": lambda value: value[:1].upper() + value[1:],
    "^^": str.upper,
    ",": lambda value: value[:1].lower() + value[1:],
    ",,": str.lower,
    ":": _slice,
    "/": lambda value, old, new="": value.replace(old, new, 1),
    "//": _replace_all,
    "/#": _replace_start,
    "/%": _replace_end,
    "#": _trim_shortest,
    "##": _trim_longest,
    # Flux mirrors the glob too, so a `[class]` never matches at the end. Repositories get the same from us.
    "%": lambda value, glob: _trim_shortest(value[::-1], glob[::-1])[::-1],
    "%%": lambda value, glob: _trim_longest(value[::-1], glob[::-1])[::-1],
}
