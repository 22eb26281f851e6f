"""Path and symlink resolution that cannot leave a root, shared by every kind of tree."""

import posixpath
from abc import ABC, abstractmethod
from enum import Enum, auto

from gitops.manifest.errors import GitopsError
from gitops.manifest.limits import MAX_FILE_BYTES, MAX_SYMLINK_HOPS
from gitops.manifest.tree import Entry

ROOT = Entry(".", is_folder=True)


class Node(Enum):
    FILE = auto()
    FOLDER = auto()
    SYMLINK = auto()


class ConfinedTree(ABC):
    """A `Tree`, given four primitives. Each gets a normal path with no symlink above its last name."""

    def __init__(self) -> None:
        self._found: dict[str, Entry | None] = {".": ROOT, "": ROOT}

    @abstractmethod
    def _node(self, path: str) -> Node | None:
        """What is at `path`, without following a symlink there."""

    @abstractmethod
    def _link_target(self, path: str) -> str:
        """The text of a symlink."""

    @abstractmethod
    def _content(self, path: str) -> bytes:
        """A file's content. Calls `_check_size` before it reads."""

    @abstractmethod
    def _names(self, path: str) -> list[str]:
        """A folder's names, in any order."""

    @abstractmethod
    def version(self, path: str) -> str: ...

    @abstractmethod
    def label(self, path: str) -> str: ...

    def find(self, path: str) -> Entry | None:
        if path not in self._found:
            if "\0" in path:
                raise GitopsError(f"the path {path!r} holds a NUL character")
            self._found[path] = self._follow(posixpath.normpath(path), hops=0)
        return self._found[path]

    def read(self, path: str) -> bytes:
        return self._content(self._require(path, folder=False))

    def names(self, path: str) -> list[str]:
        return sorted(self._names(self._require(path, folder=True)))

    def _inside(self, absolute: str) -> str | None:
        """An absolute path as a path of this tree, or None when it lies outside."""
        return None

    def _require(self, path: str, *, folder: bool) -> str:
        entry = self.find(path)
        wanted = "folder" if folder else "file"
        if entry is None:
            raise GitopsError(f"no such {wanted}: {self.label(path)}")
        if entry.is_folder != folder:
            raise GitopsError(f"{self.label(path)} is not a {wanted}")
        return entry.path

    def _check_size(self, path: str, size: int) -> None:
        if size > MAX_FILE_BYTES:
            raise GitopsError(f"{self.label(path)} is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")

    def _follow(self, path: str, hops: int) -> Entry | None:
        if path in self._found:
            return self._found[path]
        if path.startswith("/") and (inside := self._inside(path)) is not None:
            return self._follow(inside, hops)
        if path.startswith(("/", "../")) or path == "..":
            raise GitopsError(f"the path {path} leaves the root of its source")
        parent, _, name = path.rpartition("/")
        folder = self._follow(parent, hops)
        if folder is None or not folder.is_folder:
            return None
        real = name if folder is ROOT else f"{folder.path}/{name}"
        node = self._node(real)
        if node is Node.SYMLINK:
            entry = self._follow_link(real, folder.path, hops + 1)
        else:
            entry = None if node is None else Entry(real, node is Node.FOLDER)
        self._found[path] = entry
        return entry

    def _follow_link(self, link: str, folder: str, hops: int) -> Entry | None:
        if hops > MAX_SYMLINK_HOPS:
            raise GitopsError(f"the symlink {self.label(link)} is part of a loop")
        target = posixpath.normpath(posixpath.join(folder, self._link_target(link)))
        if target.split("/")[0] == ".." or (target.startswith("/") and self._inside(target) is None):
            raise GitopsError(f"the symlink {self.label(link)} leaves the root of its source")
        return self._follow(target, hops)
