"""Fetches the submodules of a remote repository."""

from gitops.manifest.deadline import Deadline
from gitops.manifest.errors import GitopsError
from gitops.source.git.clone import Clone
from gitops.source.git.commit import CommitTree, SubmoduleOpener
from gitops.source.git.remote import GitRemote

MAX_SUBMODULE_DEPTH = 10


def submodule_opener(parent: GitRemote, timeout: float, depth: int = 1) -> SubmoduleOpener:
    def open_submodule(tree: CommitTree, path: str, commit: str) -> CommitTree:
        if depth > MAX_SUBMODULE_DEPTH:
            raise GitopsError(f"submodules are nested deeper than the limit of {MAX_SUBMODULE_DEPTH}")
        remote = parent.submodule(tree.submodule_url(path))
        try:
            clone = Clone(remote, commit, timeout=timeout)
            clone.fetch(Deadline(timeout))
            return CommitTree(
                clone.objects(commit),
                commit,
                label_prefix=f"{tree.label(path)}/",
                open_submodule=submodule_opener(remote, timeout, depth + 1),
            )
        except GitopsError as error:
            raise remote.cannot_fetch(error) from None

    return open_submodule
