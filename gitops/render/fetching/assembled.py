"""A source as its `sparseCheckout` and `include` leave it."""

import posixpath
from collections.abc import Sequence
from typing import NamedTuple

from gitops.manifest.errors import GitopsError
from gitops.manifest.tree import Entry, Tree


class Mount(NamedTuple):
    """The file or folder `inner` of `tree`, seen at `outer`. Both paths are normal."""

    outer: str
    tree: Tree
    inner: str


class AssembledTree:
    """Mounts are laid over one another, and the last one wins."""

    def __init__(self, base: Tree, mounts: Sequence[Mount]) -> None:
        self._base = base
        self._mounts = list(reversed(mounts))

    def find(self, path: str) -> Entry | None:
        path = _normal(path)
        for mount, inner in self._covering(path):
            if entry := mount.tree.find(inner):
                return Entry(entry.path if mount.tree is self._base else path, entry.is_folder)
        return Entry(path, True) if self._leading_on(path) else None

    def read(self, path: str) -> bytes:
        tree, inner = self._holder(path)
        return tree.read(inner)

    def version(self, path: str) -> str:
        tree, inner = self._holder(path)
        return tree.version(inner)

    def names(self, path: str) -> list[str]:
        names = self._leading_on(path := _normal(path))
        for mount, inner in self._covering(path):
            if (entry := mount.tree.find(inner)) and entry.is_folder:
                names.update(mount.tree.names(inner))
        return sorted(names)

    def label(self, path: str) -> str:
        return self._base.label(path)

    def _holder(self, path: str) -> tuple[Tree, str]:
        for mount, inner in self._covering(_normal(path)):
            if mount.tree.find(inner):
                return mount.tree, inner
        raise GitopsError(f"no such file: {self.label(path)}")

    def _covering(self, path: str) -> list[tuple[Mount, str]]:
        rests = ((mount, _below(mount.outer, path)) for mount in self._mounts)
        return [(mount, posixpath.normpath(f"{mount.inner}/{rest}")) for mount, rest in rests if rest]

    def _leading_on(self, folder: str) -> set[str]:
        """The names in `folder` that lead to a mount."""
        rests = (_below(folder, mount.outer) for mount in self._mounts if mount.tree.find(mount.inner))
        return {rest.partition("/")[0] for rest in rests if rest and rest != "."}


def _below(folder: str, path: str) -> str | None:
    """`path` from within `folder`; None when it is outside."""
    if folder in (".", path):
        return path if folder == "." else "."
    return path[len(folder) + 1 :] if path.startswith(f"{folder}/") else None


def _normal(path: str) -> str:
    normal = posixpath.normpath(path)
    if normal.split("/")[0] in ("", ".."):
        raise GitopsError(f"the path {path} leaves the root of its source")
    return normal
