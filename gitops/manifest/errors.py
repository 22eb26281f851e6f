"""The one kind of failure that users see."""

from collections.abc import Iterable
from typing import NamedTuple, Self


class Location(NamedTuple):
    """A place in a user's file. `file` is a `Tree.label`; lines count from 1. None is the whole file."""

    file: str
    line: int | None = None

    def __str__(self) -> str:
        return self.file if self.line is None else f"{self.file}:{self.line}"


class GitopsError(Exception):
    """A failure that the user can act on. It never quotes a document, which might hold a secret.

    `subject` names the object concerned, `hint` says what to do, and `trail` lists what led here,
    innermost first.
    """

    def __init__(
        self,
        cause: str,
        *,
        location: Location | None = None,
        subject: str | None = None,
        hint: str | None = None,
    ) -> None:
        super().__init__(cause)
        self.cause = cause
        self.location = location
        self.subject = subject
        self.hint = hint
        self.trail: list[str] = []

    def at(self, location: Location | None, subject: str | None = None) -> Self:
        """Supply the place and the object, unless the code that raised knew them."""
        self.location = self.location or location
        self.subject = self.subject or subject
        return self

    def via(self, step: str) -> Self:
        """Add a step that led here, such as "included by base/kustomization.yaml:4"."""
        self.trail.append(step)
        return self

    def __str__(self) -> str:
        headline = ": ".join(str(part) for part in (self.location, self.subject, self.cause) if part)
        return "\n  ".join([headline, *self.trail, *([self.hint] if self.hint else [])])


def did_you_mean(word: str, known: Iterable[str]) -> str | None:
    """A hint that names the nearest of `known`, or None when nothing is close."""
    import difflib

    spellings = {name.lower(): name for name in known}
    nearest = difflib.get_close_matches(word.lower(), spellings, n=1)
    return f"did you mean {spellings[nearest[0]]!r}?" if nearest else None
