"""What a kustomization may name outside its repository: Git bases and files on the web."""

from gitops.manifest.errors import GitopsError
from gitops.manifest.once import Once
from gitops.manifest.tree import Tree

DOWNLOAD_TIMEOUT_SECONDS = 60.0


class RemoteBases:
    """Asks for each thing once, even if that fails, so that one run sees one state of the world.

    Make a new one for each run. Safe to share among threads.
    """

    def __init__(self) -> None:
        self._checkouts: Once[Tree] = Once()
        self._downloads: Once[bytes] = Once()

    def checkout(self, url: str, ref: str | None, *, submodules: bool, timeout: float) -> Tree:
        """A repository at a branch, a tag, any other ref or a full commit id; at its HEAD for None."""
        wanted = (url, ref or "HEAD", submodules)
        return self._checkouts.get(wanted, lambda: _fetch(*wanted, timeout))

    def download(self, url: str) -> bytes:
        from gitops.source.download import download

        return self._downloads.get(url, lambda: download(url, timeout=DOWNLOAD_TIMEOUT_SECONDS))


def _fetch(url: str, ref: str, submodules: bool, timeout: float) -> Tree:
    from gitops.manifest.deadline import Deadline
    from gitops.source.git.clone import Clone
    from gitops.source.git.commit import CommitTree
    from gitops.source.git.remote import GitRemote
    from gitops.source.git.submodules import submodule_opener
    from gitops.source.git.url import GitUrl

    remote = GitRemote(GitUrl.parse(url))
    try:
        clone = Clone(remote, ref, timeout=timeout)
        commit = clone.fetch(Deadline(timeout)).commit
        return CommitTree(
            clone.objects(commit),
            commit,
            ref_name=None if ref.lower() == commit else ref,
            label_prefix=f"{remote.url.address}@{ref}//",
            open_submodule=submodule_opener(remote, timeout) if submodules else None,
        )
    except GitopsError as error:
        raise remote.cannot_fetch(error) from None
