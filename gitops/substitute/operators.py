"""What each operator of `${name operator arguments}` does to a value."""

import re
from collections.abc import Callable
from functools import partial

from gitops.manifest.errors import GitopsError
from gitops.manifest.limits import MAX_GLOB_LENGTH, MAX_SUBSTITUTED_LENGTH
from gitops.substitute.template import DEFAULTS, LENGTH

_INTEGER = re.compile(r"[-+]?[0-9]{1,18}")
# Go's globs, which fnmatch cannot read: `\` escapes, only `^` negates, and a stray `-` breaks a class.
_MEMBER = r"\\.|[^-\\\]]"
_RANGE = re.compile(rf"({_MEMBER})(?:-({_MEMBER}))?", re.DOTALL)
_GLOB_PART = re.compile(rf"\\.|\[(?P<negated>\^?+)(?P<ranges>(?:{_RANGE.pattern})+)]|.", re.DOTALL)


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


def _upper(value: str) -> str:
    """Go changes a letter into one letter, so a sharp s stays as it is."""
    return "".join(
        next(form for form in (letter.upper(), letter.title(), letter) if len(form) == 1) for letter in value
    )


def _lower(value: str) -> str:
    """Letter by letter, since Go has no rule for a final sigma."""
    return "".join(letter.lower()[0] for letter in value)


def _one_character(part: re.Match[str]) -> str:
    """The regular expression for a part of a glob that is no star."""
    if not part["ranges"]:
        return "." if part[0] == "?" else re.escape(part[0][-1])
    bounds = ((low[-1], (high or low)[-1]) for low, high in _RANGE.findall(part["ranges"]))
    members = "".join(f"{re.escape(low)}-{re.escape(high)}" for low, high in bounds if low <= high)
    if not members:
        return "." if part["negated"] else "(?!)"
    return f"[{part['negated']}{members}]"


def _trim(value: str, glob: str, *, longest: bool) -> str:
    """Drop the shortest or the longest start of `value` that the glob matches, an empty one aside."""
    if len(glob) > MAX_GLOB_LENGTH:
        raise GitopsError(f"the pattern is longer than the limit of {MAX_GLOB_LENGTH} characters")
    stretches: list[list[str]] = [[]]
    for part in _GLOB_PART.finditer(glob):
        if part[0] in ("[", "\\"):
            return value
        if part[0] == "*":
            stretches.append([])
        else:
            stretches[-1].append(_one_character(part))
    pattern, *after_stars = map("".join, stretches)
    if after_stars:
        # Only the last stretch decides the length. The others stay where they first fit, or time explodes.
        pattern += "".join(f"(?>.*?{stretch})" for stretch in after_stars[:-1])
        pattern += (".*" if longest else ".*?") + after_stars[-1]
    found = re.match(rf"{pattern}(?!\A)", value, re.DOTALL)
    return value[found.end() :] if found else value


OPERATORS: dict[str, Callable[..., str]] = {
    "": lambda value: value,
    LENGTH: lambda value: str(len(value.encode())),
    **dict.fromkeys(DEFAULTS, lambda value, default: value or default),
    "^": lambda value: _upper(value[:1]) + value[1:],
    "^^": _upper,
    ",": lambda value: _lower(value[:1]) + value[1:],
    ",,": _lower,
    ":": _slice,
    "/": lambda value, old, new="": value.replace(old, new, 1),
    "//": _replace_all,
    "/#": _replace_start,
    "/%": _replace_end,
    "#": partial(_trim, longest=False),
    "##": partial(_trim, longest=True),
    # Flux mirrors the glob too, so a `[class]` never matches at the end. Repositories get the same from us.
    "%": lambda value, glob: _trim(value[::-1], glob[::-1], longest=False)[::-1],
    "%%": lambda value, glob: _trim(value[::-1], glob[::-1], longest=True)[::-1],
}
