"""A read-only view of files, which is all that rendering knows of the outside."""

from typing import NamedTuple, Protocol


class Entry(NamedTuple):
    """A file or a folder that exists. `path` is normal and free of symlinks; the root is "."."""

    path: str
    is_folder: bool


class Tree(Protocol):
    """Files under one root, which do not change while the tree is in use. Safe to share among threads.

    Paths are POSIX paths relative to the root, and need not be normal. Symlinks are followed. A path or
    a symlink that leaves the root raises `GitopsError`.
    """

    def find(self, path: str) -> Entry | None:
        """What is at `path`; None when nothing is."""

    def read(self, path: str) -> bytes:
        """A file's content. Raises `GitopsError` when it is missing, a folder, or too large."""

    def names(self, path: str) -> list[str]:
        """The names in a folder, sorted."""

    def version(self, path: str) -> str:
        """A file's Git blob id, so that a working tree and a commit can be compared."""

    def label(self, path: str) -> str:
        """How messages name `path`."""


def blob_id(content: bytes) -> str:
    """The id that Git gives a file."""
    import hashlib

    return hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()
