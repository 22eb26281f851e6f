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
            self._found[path] = self._resolve(path)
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

    def _resolve(self, path: str) -> Entry | None:
        normal = posixpath.normpath(path)
        parent, _, name = normal.rpartition("/")
        inside = self._inside(normal) if normal.startswith("/") else normal
        if inside is None or inside == ".." or inside.startswith("../"):
            raise GitopsError(f"the path {normal} leaves the root of its source")
        if parent and name and (folder := self._found.get(parent)):
            return self._walk(folder, name, link=None, hops=0)
        return self._walk(ROOT, inside, link=None, hops=0)

    def _walk(self, entry: Entry, path: str, *, link: str | None, hops: int) -> Entry | None:
        """Go name by name, as the kernel does: in a link's target, `..` follows any symlink before it."""
        for name in path.split("/"):
            if not entry.is_folder:
                return None
            if name == "..":
                if entry.path == ".":
                    raise self._escapes(link or path)
                entry = Entry(posixpath.dirname(entry.path) or ".", is_folder=True)
            elif name not in ("", "."):
                child = self._child(entry, name, hops)
                if child is None:
                    return None
                entry = child
        return entry

    def _child(self, folder: Entry, name: str, hops: int) -> Entry | None:
        path = name if folder.path == "." else f"{folder.path}/{name}"
        if path not in self._found:
            node = self._node(path)
            if node is Node.SYMLINK:
                self._found[path] = self._follow_link(path, folder, hops + 1)
            else:
                self._found[path] = None if node is None else Entry(path, node is Node.FOLDER)
        return self._found[path]

    def _follow_link(self, link: str, folder: Entry, hops: int) -> Entry | None:
        if hops > MAX_SYMLINK_HOPS:
            raise GitopsError(f"the symlink {self.label(link)} is part of a loop")
        target = self._link_target(link)
        if not target.startswith("/"):
            return self._walk(folder, target, link=link, hops=hops)
        if (inside := self._inside(target)) is None:
            raise self._escapes(link)
        return self._walk(ROOT, inside, link=link, hops=hops)

    def _escapes(self, link: str) -> GitopsError:
        return GitopsError(f"the symlink {self.label(link)} leaves the root of its source")
