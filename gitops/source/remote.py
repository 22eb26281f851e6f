"""What a kustomization may name outside its repository: Git bases and files on the web."""

import threading
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Generic, TypeVar

from gitops.manifest.errors import GitopsError
from gitops.manifest.tree import Tree

if TYPE_CHECKING:
    from gitops.source.git.commit import CommitTree
    from gitops.source.git.url import GitUrl

DOWNLOAD_TIMEOUT_SECONDS = 60.0

T = TypeVar("T")


class RemoteBases:
    """Asks for each thing once, even if that fails, so that one run sees one state of the world.

    Make a new one for each run. Safe to share among threads.
    """

    def __init__(self, *, download_timeout: float = DOWNLOAD_TIMEOUT_SECONDS) -> None:
        self._download_timeout = download_timeout
        self._checkouts: _Once[CommitTree] = _Once()
        self._downloads: _Once[bytes] = _Once()

    def checkout(self, url: str, ref: str | None, *, submodules: bool, timeout: float) -> Tree:
        """A repository at a branch, a tag, any other ref or a full commit id; at its HEAD for None."""
        from gitops.source.git.url import GitUrl

        return self._checkout(GitUrl.parse(url), ref or "HEAD", submodules, timeout)

    def download(self, url: str) -> bytes:
        from gitops.source.download import download

        return self._downloads.get(url, lambda: download(url, timeout=self._download_timeout))

    def _checkout(self, url: "GitUrl", ref: str, submodules: bool, timeout: float) -> "CommitTree":
        from gitops.manifest.deadline import Deadline
        from gitops.source.git.clone import Clone
        from gitops.source.git.commit import CommitTree
        from gitops.source.git.remote import GitRemote

        def open_submodule(parent: CommitTree, path: str, commit: str) -> CommitTree:
            return self._checkout(url.submodule(parent.submodule_url(path)), commit, submodules, timeout)

        def fetch() -> CommitTree:
            remote = GitRemote(url)
            try:
                clone = Clone(remote, ref, timeout=timeout)
                commit = clone.fetch(Deadline(timeout)).commit
                return CommitTree(
                    clone.objects(commit),
                    commit,
                    ref_name=None if ref.lower() == commit else ref,
                    label_prefix=f"{url.address}@{ref}//",
                    open_submodule=open_submodule if submodules else None,
                )
            except GitopsError as error:
                raise remote.cannot_fetch(error) from None

        return self._checkouts.get((url, ref, submodules), fetch)


class _Once(Generic[T]):
    """Remembers an outcome for each key. Different keys are worked on side by side."""

    def __init__(self) -> None:
        self._locks: dict[Hashable, threading.Lock] = {}
        self._outcomes: dict[Hashable, T | GitopsError] = {}

    def get(self, key: Hashable, produce: Callable[[], T]) -> T:
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._outcomes:
                try:
                    self._outcomes[key] = produce()
                except GitopsError as error:
                    self._outcomes[key] = error
        outcome = self._outcomes[key]
        if isinstance(outcome, GitopsError):
            # A new error each time, because callers add their own place to it.
            raise GitopsError(outcome.cause, hint=outcome.hint)
        return outcome
