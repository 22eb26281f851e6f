"""Where a setting is written. Finding the line means parsing again, so that waits until somebody asks."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from gitops.manifest.errors import GitopsError, Location
from gitops.manifest.objects import path_text
from gitops.manifest.yaml import find_line

Locate = Callable[[Sequence[str | int]], Location]


class Place(NamedTuple):
    locate: Locate
    path: tuple[str | int, ...] = ()

    def __str__(self) -> str:
        return path_text(self.path)

    def at(self, *parts: str | int) -> "Place":
        return Place(self.locate, self.path + parts)

    def location(self) -> Location:
        return self.locate(self.path)

    def error(self, cause: str, *, hint: str | None = None) -> GitopsError:
        return GitopsError(cause, location=self.location(), hint=hint)


def place_in(content: bytes | str, file: str, *, document_line: int = 1) -> Place:
    """The top of a document in a file."""
    return Place(lambda path: Location(file, find_line(content, path, document_line=document_line)))


def place_at(location: Location) -> Place:
    """A place whose parts have no lines of their own."""
    return Place(lambda _: location)
