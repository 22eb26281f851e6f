"""A Git commit as a `Tree`, read straight from the repository with no checkout."""

import os
import posixpath
import threading
from collections.abc import Callable
from contextlib import suppress

from gitops.manifest.deadline import Deadline
from gitops.manifest.errors import GitopsError
from gitops.manifest.limits import MAX_FILE_BYTES
from gitops.manifest.tree import Tree, blob_id
from gitops.source.confined import ConfinedTree, Node
from gitops.source.git.objects import READ_TIMEOUT_SECONDS, Item, Objects
from gitops.source.git.process import GitFailedError, run_git

# Given a tree, and the path and commit of a submodule in it, opens that submodule.
SubmoduleOpener = Callable[["CommitTree", str, str], "CommitTree"]

_SUBMODULE_MODE = "160000"
_NODES = {"040000": Node.FOLDER, _SUBMODULE_MODE: Node.FOLDER, "120000": Node.SYMLINK}

# A file is read together with its neighbours, which a build is likely to want next.
# The first reads take few, for a diff that wants only a handful.
_BATCH_FILES = 1024
_FIRST_READ_FILES = (16, 64, 256)
_BATCH_BYTES = 4 * 1024 * 1024


class CommitTree(ConfinedTree):
    """`revision` is in Flux's form, such as "main@sha1:...". It holds no process and no open file.

    A submodule is opened when something in it is first wanted. With no opener, that is an error.
    """

    def __init__(
        self,
        objects: Objects,
        commit: str,
        *,
        ref_name: str | None = None,
        label_prefix: str = "",
        open_submodule: SubmoduleOpener | None = None,
    ) -> None:
        super().__init__()
        self.commit = commit
        digest = f"{'sha1' if len(commit) == 40 else 'sha256'}:{commit}"
        self.revision = f"{ref_name}@{digest}" if ref_name else digest
        self._objects = objects
        self._label_prefix = label_prefix
        self._open_submodule = open_submodule
        self._items = {item.path: item for item in objects.listing(commit)}
        self._folders: dict[str, list[str]] = {}
        for path in self._items:
            folder, _, name = path.rpartition("/")
            self._folders.setdefault(folder or ".", []).append(name)
        self._batches = _batches(list(self._items.values()))
        self._blobs: dict[str, bytes] = {}
        self._submodule_paths = [path for path, item in self._items.items() if item.mode == _SUBMODULE_MODE]
        self._submodules: dict[str, CommitTree] = {}
        self._read_sizes = iter(_FIRST_READ_FILES)
        self._lock = threading.RLock()
        # Asked first, where a file of the same path and content is cheaper to read than from Git.
        self.working_tree: Tree | None = None

    def version(self, path: str) -> str:
        tree, inner = self._holder(self._require(path, folder=False))
        return tree._items[inner].id

    def label(self, path: str) -> str:
        return self._label_prefix + posixpath.normpath(path)

    def submodule_url(self, path: str) -> str:
        """The URL that `.gitmodules` gives for the submodule at `path`."""
        file = self._items.get(".gitmodules")
        settings = self._objects.settings(file.id) if file and self._content(file.path) else {}
        for key, value in settings.items():
            is_its_path = key.endswith(".path") and posixpath.normpath(value) == path
            if is_its_path and (url := settings.get(key.removesuffix("path") + "url")):
                return url
        raise GitopsError("it has no URL in .gitmodules")

    def _node(self, path: str) -> Node | None:
        tree, inner = self._holder(path)
        item = tree._items.get(inner)
        return None if item is None else _NODES.get(item.mode, Node.FILE)

    def _link_target(self, path: str) -> str:
        return self._content(path).decode(errors="surrogateescape")

    def _content(self, path: str) -> bytes:
        tree, inner = self._holder(path)
        item = tree._items[inner]
        self._check_size(path, item.size)
        if self.working_tree:
            with suppress(GitopsError):
                if blob_id(content := self.working_tree.read(path)) == item.id:
                    return content
        try:
            return tree._blob(item.id)
        except GitopsError as error:
            raise GitopsError(f"cannot read {self.label(path)}: {error}") from error

    def _names(self, path: str) -> list[str]:
        tree, inner = self._holder(path)
        if inner in tree._submodule_paths:
            return tree._submodule(inner)._names(".")
        return tree._folders.get(inner, [])

    def _blob(self, blob: str) -> bytes:
        if blob not in self._blobs:
            with self._lock:
                if blob not in self._blobs:
                    batch, size = self._batches[blob], next(self._read_sizes, _BATCH_FILES)
                    start = batch.index(blob) // size * size
                    unread = [one for one in batch[start : start + size] if one not in self._blobs]
                    self._blobs.update(self._objects.blobs(unread))
        return self._blobs[blob]

    def _holder(self, path: str) -> tuple["CommitTree", str]:
        """The tree whose listing would hold `path`, and the path there."""
        if path not in self._items:
            for root in self._submodule_paths:
                if path.startswith(root + "/"):
                    return self._submodule(root)._holder(path[len(root) + 1 :])
        return self, path

    def _submodule(self, path: str) -> "CommitTree":
        if self._open_submodule is None:
            raise GitopsError(f"{self.label(path)} is a submodule that was not fetched")
        with self._lock:
            if path not in self._submodules:
                try:
                    self._submodules[path] = self._open_submodule(self, path, self._items[path].id)
                except GitopsError as error:
                    raise GitopsError(f"cannot open the submodule {self.label(path)}: {error}") from error
            return self._submodules[path]


def open_commit(checkout: str | os.PathLike[str], ref: str) -> CommitTree:
    """The whole repository around the folder `checkout`, at any revision that git knows there."""
    location = ["-C", os.path.abspath(checkout)]

    def git(*arguments: str) -> str:
        return os.fsdecode(run_git([*location, *arguments], deadline=Deadline(READ_TIMEOUT_SECONDS))).strip()

    def open_submodule(_: CommitTree, path: str, commit: str) -> CommitTree:
        folder = os.path.join(git("rev-parse", "--show-toplevel"), path)
        if not os.path.exists(os.path.join(folder, ".git")):
            raise GitopsError("it was not fetched", hint="run: git submodule update --init --recursive")
        return open_commit(folder, commit)

    try:
        commit = git("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    except GitFailedError as error:
        if "single revision" not in error.cause:
            raise GitopsError(f"cannot read {ref!r} in {checkout}: {error.cause}") from error
        commit = ""
    if not commit.isalnum():
        raise GitopsError(
            f"the repository at {checkout} has no commit {ref!r}",
            hint="a shallow or single-branch clone may need to fetch it first",
        )
    return CommitTree(
        Objects(location),
        commit,
        ref_name=None if ref == commit else ref,
        label_prefix=f"{ref}:",
        open_submodule=open_submodule,
    )


def _batches(items: list[Item]) -> dict[str, list[str]]:
    """For each blob that may be read, the blobs to read with it."""
    batches: dict[str, list[str]] = {}
    batch: list[str] = []
    size = 0
    for item in items:
        if _NODES.get(item.mode) is Node.FOLDER or item.id in batches or item.size > MAX_FILE_BYTES:
            continue
        if len(batch) == _BATCH_FILES or size + item.size > _BATCH_BYTES:
            batch, size = [], 0
        batch.append(item.id)
        size += item.size
        batches[item.id] = batch
    return batches
