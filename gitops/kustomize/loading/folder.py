"""What one kustomization may read."""

import posixpath
import re
from typing import NamedTuple

from gitops.kustomize.options import Charts, Remote, Unseal
from gitops.manifest.errors import GitopsError, Location, did_you_mean
from gitops.manifest.tree import Entry, Tree


class File(NamedTuple):
    content: bytes
    label: str


class Folder(NamedTuple):
    """The folder of a kustomization. Names are relative to it, as the kustomization writes them."""

    tree: Tree
    path: str
    restricted: bool
    remote: Remote | None
    unseal: Unseal | None
    charts: Charts | None = None
    is_remote: bool = False

    def find(self, name: str) -> Entry | None:
        return self.tree.find(self._join(name))

    def holds(self, path: str) -> bool:
        """Whether a path of the tree is this folder or lies below it."""
        return self.path in (".", path) or path.startswith(self.path + "/")

    def read(self, name: str) -> File:
        """A file, or what an HTTP URL serves."""
        if is_http(name):
            return File(self.reach(name).download(name), without_credentials(name))
        entry = self.find(name)
        if entry is None:
            raise self.missing(name)
        path = self.allow(entry, name)
        return File(self.tree.read(path), self.tree.label(path))

    def read_sealed(self, name: str, format_name: str | None = None) -> File:
        """A file that may be encrypted. Its format follows from `format_name`, or else from its own name."""
        file = self.read(name)
        try:
            return File(self.unseal(file.content, format_name or name), file.label) if self.unseal else file
        except GitopsError as error:
            raise error.at(Location(file.label)) from None

    def allow(self, file: Entry, name: str) -> str:
        """The path of a file, if this kustomization may read it."""
        if self.restricted and not self.holds(file.path):
            is_link = self.holds(posixpath.normpath(self._join(name))) and not name.startswith(("/", ".."))
            what = f"{name} is a symlink to {self.tree.label(file.path)}, which" if is_link else name
            lift = "" if self.is_remote else ", or lift the rule with --load-restrictor LoadRestrictionsNone"
            raise GitopsError(
                f"{what} is not in or below the folder of this kustomization", hint=f"move it there{lift}"
            )
        return file.path

    def reach(self, url: str) -> Remote:
        """The means to fetch `url`, if URLs are allowed."""
        if self.remote is None:
            raise GitopsError(f"remote bases and files are not allowed here: {without_credentials(url)}")
        return self.remote

    def missing(self, name: str) -> GitopsError:
        parent, base = posixpath.split(posixpath.normpath(self._join(name)))
        entry = self.tree.find(parent)
        siblings = self.tree.names(entry.path) if entry and entry.is_folder else []
        if base in siblings:
            return GitopsError(f"{name} is neither a regular file nor a folder, nor a link to one")
        return GitopsError(
            f"no such file or folder: {without_credentials(name)}", hint=did_you_mean(base, siblings)
        )

    def _join(self, name: str) -> str:
        return name if name.startswith("/") else f"{self.path}/{name}"


def is_http(name: str) -> bool:
    return name[:8].lower().startswith(("http://", "https://"))


def without_credentials(url: str) -> str:
    """A URL as messages may show it. Tokens also travel in queries."""
    return re.sub(r"(?<=://)[^/]*@", "", url).partition("?")[0]
