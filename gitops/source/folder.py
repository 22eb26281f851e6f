"""A folder on disk as a `Tree`."""

import os
import stat

from gitops.manifest.errors import GitopsError
from gitops.manifest.tree import blob_id
from gitops.source.confined import ConfinedTree, Node


class FolderTree(ConfinedTree):
    """Messages name its files relative to the working directory, where a user can open them."""

    def __init__(self, root: str | os.PathLike[str]) -> None:
        super().__init__()
        self.root = os.path.realpath(root)
        self._prefix = os.path.join(self.root, "")
        self._cwd_prefix = os.path.join(os.getcwd(), "")

    def path_of(self, on_disk: str | os.PathLike[str]) -> str:
        """A path as the user typed it, as a path of this tree."""
        inside = self._inside(os.path.realpath(on_disk))
        if inside is None:
            raise GitopsError(f"{on_disk} is outside {self.root}")
        return inside

    def version(self, path: str) -> str:
        return blob_id(self.read(path))

    def label(self, path: str) -> str:
        absolute = os.path.normpath(os.path.join(self._prefix, path))
        return "." if absolute + "/" == self._cwd_prefix else absolute.removeprefix(self._cwd_prefix)

    def _inside(self, absolute: str) -> str | None:
        if absolute == self.root:
            return "."
        return absolute.removeprefix(self._prefix) if absolute.startswith(self._prefix) else None

    def _node(self, path: str) -> Node | None:
        # No commit holds .git, and a CI system keeps its token there.
        if path.rpartition("/")[2].lower() == ".git":
            return None
        try:
            mode = os.lstat(self._prefix + path).st_mode
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise self._unreadable(path, error) from error
        if stat.S_ISREG(mode):
            return Node.FILE
        if stat.S_ISDIR(mode):
            return Node.FOLDER
        # A pipe or a device is no file: reading one might never end.
        return Node.SYMLINK if stat.S_ISLNK(mode) else None

    def _link_target(self, path: str) -> str:
        return os.readlink(self._prefix + path)

    def _content(self, path: str) -> bytes:
        try:
            with open(self._prefix + path, "rb", buffering=0) as file:
                self._check_size(path, os.fstat(file.fileno()).st_size)
                return file.readall()
        except OSError as error:
            raise self._unreadable(path, error) from error

    def _names(self, path: str) -> list[str]:
        try:
            return [name for name in os.listdir(self._prefix + path) if name != ".git"]
        except OSError as error:
            raise self._unreadable(path, error) from error

    def _unreadable(self, path: str, error: OSError) -> GitopsError:
        return GitopsError(f"cannot read {self.label(path)}: {error.strerror}")
