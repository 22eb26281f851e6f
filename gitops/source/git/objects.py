"""Reads the objects of a local Git repository, many to a process."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from gitops.manifest.deadline import Deadline
from gitops.source.git.process import GitFailedError, run_git

READ_TIMEOUT_SECONDS = 120.0

T = TypeVar("T")


class Item(NamedTuple):
    """One line of a commit's listing. Only a blob has a size."""

    path: str
    mode: str
    id: str
    size: int


class Objects:
    """`location` holds git's options that select the repository.

    When a read fails, `restore` is called to fetch the objects again, and the read is tried once more.
    """

    def __init__(self, location: Sequence[str], *, restore: Callable[[], object] | None = None) -> None:
        self._location = location
        self._restore = restore

    def listing(self, commit: str) -> list[Item]:
        """Everything in a commit, each folder before its content."""
        output = self._restoring(lambda: self._git("ls-tree", "-r", "-t", "-l", "-z", "--full-tree", commit))
        items = []
        for line in output.decode(errors="surrogateescape").split("\0")[:-1]:
            facts, _, path = line.partition("\t")
            mode, _, object_id, size = facts.split()
            items.append(Item(path, mode, object_id, int(size) if size.isdigit() else 0))
        return items

    def blobs(self, ids: Sequence[str]) -> dict[str, bytes]:
        return self._restoring(lambda: self._blobs(ids))

    def settings(self, blob: str) -> dict[str, str]:
        """A blob in the format of Git's configuration, such as `.gitmodules`."""
        output = self._git("config", "--no-includes", "--blob", blob, "--list", "-z")
        entries = (entry.partition("\n") for entry in output.decode(errors="surrogateescape").split("\0"))
        return {key: value for key, _, value in entries}

    def _blobs(self, ids: Sequence[str]) -> dict[str, bytes]:
        output = self._git("cat-file", "--batch=%(objectsize)", "--buffer", stdin="\n".join(ids).encode())
        blobs = {}
        at = 0
        for blob in ids:
            start = output.index(b"\n", at) + 1
            size = output[at : start - 1]
            if not size.isdigit():
                raise GitFailedError(f"the object {blob} is missing from the repository")
            at = start + int(size) + 1
            blobs[blob] = output[start : at - 1]
        return blobs

    def _restoring(self, read: Callable[[], T]) -> T:
        try:
            return read()
        except GitFailedError:
            if self._restore is None:
                raise
        self._restore()
        return read()

    def _git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        return run_git([*self._location, *arguments], stdin=stdin, deadline=Deadline(READ_TIMEOUT_SECONDS))
