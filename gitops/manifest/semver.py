"""Semantic versions, and ranges in the syntax of Masterminds/semver, which Flux and Helm use.

Python's libraries follow npm, which has no `!=` or commas and admits pre-releases by another rule.
"""

import operator
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from gitops.manifest.errors import GitopsError

MAX_RANGE_LENGTH = 1024

Labels = tuple[str, ...]

_LABELS = r"[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*"
_SUFFIX = rf"(?:-(?P<pre>{_LABELS}))?(?:\+{_LABELS})?"
_NUMBER = "[0-9]{1,20}"
_PART = rf"(?:{_NUMBER}|[xX*])"
_VERSION = re.compile(rf"v?(?P<numbers>{_NUMBER}\.{_NUMBER}\.{_NUMBER}){_SUFFIX}")
_TERM = re.compile(rf"(?P<sign>[!<>]=|=[<>]|~>|[=<>~^]|)v?(?P<numbers>{_PART}(?:\.{_PART}){{0,2}}){_SUFFIX}")
_SPELLINGS = {"": "=", "=>": ">=", "=<": "<=", "~>": "~"}
_COMPARISONS = {"=": operator.eq, "!=": operator.ne, ">": operator.gt, "<=": operator.le}


class _Version(NamedTuple):
    """Tuples of this shape sort as versions do."""

    numbers: tuple[int, ...]
    released: bool
    labels: tuple[tuple[bool, int, str], ...]


class _Term(NamedTuple):
    """`given` counts the numbers that were written, before any wildcard. The rest of `bound` is zeros."""

    sign: str
    bound: _Version
    given: int

    def admits(self, version: _Version) -> bool:
        if self.sign == "<":
            return version < self.bound
        if self.sign == ">=":
            return version >= self.bound
        if self.sign in ("~", "^") or (self.sign == "=" and self.given < 3):
            fixed = self._fixed()
            return version >= self.bound and version.numbers[:fixed] == self.bound.numbers[:fixed]
        if (self.sign, self.given) == ("!=", 2) and version.labels != self.bound.labels:
            return True
        compare: Callable[..., bool] = _COMPARISONS[self.sign]
        if self.given in (1, 2):
            return compare(version.numbers[: self.given], self.bound.numbers[: self.given])
        return (self.sign, self.given) == ("<=", 0) or compare(version, self.bound)

    def _fixed(self) -> int:
        """How many of the leading numbers may not change."""
        written = self.bound.numbers[: self.given]
        if self.sign == "^":
            return next((place for place, number in enumerate(written, 1) if number), self.given)
        return 0 if written == (0, 0, 0) else min(self.given, 2)


def highest(versions: Iterable[str], constraint: str, prereleases: Labels | None = None) -> str | None:
    """The highest of `versions` in the range, as it was written. None if there is none.

    As in Flux, a version has three numbers and may start with "v". Anything else is passed over.
    A pre-release counts if the range names one. With `prereleases` it counts, as in kbld, if it has one of
    those labels, or if there are none.
    """
    return max(all_highest(versions, constraint, prereleases), default=None)


def all_highest(versions: Iterable[str], constraint: str, prereleases: Labels | None = None) -> list[str]:
    """Like `highest`, with every version that ties for it, such as 1.0.0+a and v1.0.0+b."""
    alternatives = _parse_range(constraint)
    matching: dict[_Version, list[str]] = {}
    for text in versions:
        if parts := _VERSION.fullmatch(text):
            version = _version(parts["numbers"].split("."), parts["pre"])
            if any(_satisfies(version, terms, prereleases) for terms in alternatives):
                matching.setdefault(version, []).append(text)
    return sorted(matching[max(matching)]) if matching else []


def check_range(constraint: str) -> None:
    _parse_range(constraint)


def _satisfies(version: _Version, terms: list[_Term], prereleases: Labels | None) -> bool:
    if version.released or prereleases is None:
        wanted = version.released or not all(term.bound.released for term in terms)
    else:
        wanted = not prereleases or any(label in prereleases for _, _, label in version.labels)
    return wanted and all(term.admits(version) for term in terms)


def _version(numbers: list[str], prerelease: str | None) -> _Version:
    # Numeric labels come first, and the longer is the greater.
    labels = (
        (False, len(label.lstrip("0")), label.lstrip("0")) if label.isdigit() else (True, 0, label)
        for label in (prerelease.split(".") if prerelease else ())
    )
    return _Version((*map(int, numbers), 0, 0, 0)[:3], not prerelease, tuple(labels))


def _parse_range(constraint: str) -> list[list[_Term]]:
    if len(constraint) > MAX_RANGE_LENGTH:
        raise GitopsError(f"a semver range is longer than the limit of {MAX_RANGE_LENGTH} characters")
    alternatives = []
    for alternative in constraint.split("||"):
        text = re.sub(r"([=<>~^]) ", r"\1", " ".join(alternative.split()))
        text = re.sub(r"([^ ,]+) - ([^ ,]+)", r">=\1 <=\2", text)
        alternatives.append([_parse_term(word, constraint) for word in re.split(" ?, ?| ", text)])
    return alternatives


def _parse_term(word: str, constraint: str) -> _Term:
    parts = _TERM.fullmatch(word)
    if not parts:
        raise GitopsError(
            f"{constraint!r} is not a semver range",
            hint="write one such as 1.x, ~1.2, ^1.2.3 or '>=1.0.0 <2.0.0'",
        )
    numbers = re.findall("[0-9]+", re.split("[xX*]", parts["numbers"])[0])
    return _Term(_SPELLINGS.get(parts["sign"], parts["sign"]), _version(numbers, parts["pre"]), len(numbers))
