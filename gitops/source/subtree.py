"""A folder of a tree, as a tree of its own."""

import posixpath

from gitops.manifest.errors import GitopsError
from gitops.manifest.tree import Entry, Tree


class SubTree:
    def __init__(self, tree: Tree, folder: str) -> None:
        self._tree = tree
        self._folder = folder

    def find(self, path: str) -> Entry | None:
        _require_inside(posixpath.normpath(path), path)
        entry = self._tree.find(self._outer(path))
        if entry is None:
            return None
        inner = posixpath.relpath(entry.path, self._folder)
        _require_inside(inner, path)
        return Entry(inner, entry.is_folder)

    def read(self, path: str) -> bytes:
        return self._tree.read(self._checked(path))

    def names(self, path: str) -> list[str]:
        return self._tree.names(self._checked(path))

    def version(self, path: str) -> str:
        return self._tree.version(self._checked(path))

    def label(self, path: str) -> str:
        return self._tree.label(self._outer(path))

    def _outer(self, path: str) -> str:
        return posixpath.join(self._folder, path)

    def _checked(self, path: str) -> str:
        self.find(path)
        return self._outer(path)


def _require_inside(normal: str, written: str) -> None:
    if normal.split("/")[0] in ("", ".."):
        raise GitopsError(f"the path {written} leaves the root of its source")
