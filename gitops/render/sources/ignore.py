"""A source as Flux sees it: without the files that `.sourceignore` and Flux's defaults exclude."""

import posixpath
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from gitops.manifest.errors import GitopsError
from gitops.manifest.tree import Tree
from gitops.render.sources.scan import is_real_folder

if TYPE_CHECKING:
    from pathspec import PathSpec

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


class Patterns:
    """Patterns in `.gitignore` syntax that apply below `folder`. `origin` is what messages call them."""

    def __init__(self, text: str, folder: str, origin: str) -> None:
        self.origin = origin
        self._prefix = "" if folder in ("", ".") else f"{folder}/"
        try:
            self._spec = _compiled(text)
        except ValueError as error:
            raise GitopsError(f"{origin}: {error}") from None

    def verdict(self, path: str) -> bool | None:
        """True when excluded, False when included again with `!`, None when no pattern matches."""
        if not path.startswith(self._prefix):
            return None
        return self._spec.check_file(path.removeprefix(self._prefix)).include


@lru_cache(maxsize=256)
def _compiled(text: str) -> "PathSpec[Any]":
    from pathspec import PathSpec

    return PathSpec.from_lines("gitignore", text.splitlines(), backend="simple")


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
