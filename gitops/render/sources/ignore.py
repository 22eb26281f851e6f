"""A source as Flux sees it: without the files that `.sourceignore` and Flux's defaults exclude."""

import posixpath
from collections.abc import Sequence

from gitops.manifest.errors import GitopsError
from gitops.manifest.tree import Tree
from gitops.render.sources.ignore_patterns import Patterns
from gitops.render.sources.scan import is_real_folder

IGNORE_FILE = ".sourceignore"

# Flux's default patterns, as far as they can match a manifest. A file that is named outright is still read.
_TOOL_FOLDERS = frozenset({".git", ".github", ".circleci"})
_TOOL_FILES = frozenset(
    {
        ".drone.yml",
        ".flux.yaml",
        ".gitlab-ci.yml",
        ".goreleaser.yml",
        ".sops.yaml",
        ".travis.yml",
        "appveyor.yml",
        "cloudbuild.yaml",
        "codeship-services.yml",
        "codeship-steps.yml",
    }
)


class IgnoringTree:
    """Only files are excluded, so that `!` can bring back part of an excluded folder, as in Flux."""

    def __init__(self, tree: Tree, overrides: Sequence[Patterns] = ()) -> None:
        self._tree = tree
        self._overrides = list(reversed(overrides))
        self._by_folder: dict[str, list[Patterns]] = {}
        self.find = tree.find
        self.version = tree.version
        self.label = tree.label

    def read(self, path: str) -> bytes:
        entry = self._tree.find(path)
        excluded, origin = self._verdict(entry.path) if entry else (None, "")
        if excluded:
            raise GitopsError(f"{self.label(path)} is excluded by {origin}")
        return self._tree.read(path)

    def names(self, path: str) -> list[str]:
        return [name for name in self._tree.names(path) if self._shows(posixpath.normpath(f"{path}/{name}"))]

    def _shows(self, path: str) -> bool:
        excluded, _ = self._verdict(path)
        if excluded is None:
            *folders, name = path.split("/")
            excluded = name in _TOOL_FILES or not _TOOL_FOLDERS.isdisjoint(folders)
        return not excluded or is_real_folder(self._tree, path)

    def _verdict(self, path: str) -> tuple[bool | None, str]:
        for patterns in (*self._overrides, *self._patterns_in(path.rpartition("/")[0])):
            if (verdict := patterns.verdict(path)) is not None:
                return verdict, patterns.origin
        return None, ""

    def _patterns_in(self, folder: str) -> list[Patterns]:
        """The patterns that reach `folder`, the nearest first."""
        if folder not in self._by_folder:
            inherited = self._patterns_in(folder.rpartition("/")[0]) if folder else []
            file = f"{folder}/{IGNORE_FILE}" if folder else IGNORE_FILE
            if self._tree.find(file):
                text = self._tree.read(file).decode("utf-8-sig", errors="replace")
                inherited = [Patterns(text, folder, self.label(file)), *inherited]
            self._by_folder[folder] = inherited
        return self._by_folder[folder]
