"""A tree that is put together in memory, file by file."""

import posixpath
from typing import NamedTuple

from gitops.manifest.errors import GitopsError
from gitops.manifest.tree import Tree, blob_id
from gitops.source.confined import ConfinedTree, Node

MAX_ENTRIES = 200_000
MAX_PATH_DEPTH = 100
MAX_PATH_LENGTH = 4096


class Link(NamedTuple):
    target: str


class Borrowed(NamedTuple):
    """A file of another tree. It is read when it is wanted, and messages name it as that tree does."""

    tree: Tree
    path: str


Item = bytes | Link | Borrowed


class ListedTree(ConfinedTree):
    """Fill it before any use as a `Tree`. Nothing is ever put through a link."""

    def __init__(self, label_prefix: str) -> None:
        super().__init__()
        self.items: dict[str, Item] = {}
        self.folders: dict[str, list[str]] = {".": []}
        self._label_prefix = label_prefix

    def put(self, path: str, item: Item) -> None:
        path = inner_path(path)
        if path in self.folders:
            raise GitopsError(f"{path!r} is both a file and a folder")
        if path not in self.items:
            self._enter(path)
        self.items[path] = item

    def put_folder(self, path: str) -> None:
        path = inner_path(path)
        if path in self.items:
            raise GitopsError(f"{path!r} is both a file and a folder")
        if path not in self.folders:
            self._enter(path)
            self.folders[path] = []

    def version(self, path: str) -> str:
        item = self.items[self._require(path, folder=False)]
        return item.tree.version(item.path) if isinstance(item, Borrowed) else blob_id(self.read(path))

    def label(self, path: str) -> str:
        item = self.items.get(path := posixpath.normpath(path))
        return item.tree.label(item.path) if isinstance(item, Borrowed) else self._label_prefix + path

    def _enter(self, path: str) -> None:
        if len(self.items) + len(self.folders) > MAX_ENTRIES:
            raise GitopsError(f"the artifact has more than the limit of {MAX_ENTRIES} files and folders")
        folder, _, name = path.rpartition("/")
        if (folder := folder or ".") not in self.folders:
            self.put_folder(folder)
        self.folders[folder].append(name)

    def _node(self, path: str) -> Node | None:
        if path in self.items:
            return Node.SYMLINK if isinstance(self.items[path], Link) else Node.FILE
        return Node.FOLDER if path in self.folders else None

    def _link_target(self, path: str) -> str:
        item = self.items[path]
        assert isinstance(item, Link)
        return item.target

    def _content(self, path: str) -> bytes:
        if isinstance(item := self.items[path], Borrowed):
            return item.tree.read(item.path)
        assert isinstance(item, bytes)
        self._check_size(path, len(item))
        return item

    def _names(self, path: str) -> list[str]:
        return self.folders[path]


def inner_path(path: str) -> str:
    """`path` made normal, if it stays below the root."""
    normal = posixpath.normpath(path)
    if len(normal) > MAX_PATH_LENGTH or normal.count("/") >= MAX_PATH_DEPTH:
        raise GitopsError(
            f"a path is past the limit of {MAX_PATH_LENGTH} characters or {MAX_PATH_DEPTH} folders"
        )
    if normal.partition("/")[0] in ("", ".."):
        raise GitopsError(f"the path {path!r} leaves the root of its artifact")
    return normal
