"""The copy operations of an ArtifactGenerator, which work much as `cp -r` does."""

import posixpath
from collections.abc import Iterator
from typing import Literal, NamedTuple

from gitops.manifest.errors import GitopsError, Location
from gitops.manifest.helm_values import merged
from gitops.manifest.objects import Body
from gitops.manifest.tree import Entry, Tree
from gitops.manifest.yaml import read_documents, write_documents
from gitops.source.globs import glob_matcher, is_glob
from gitops.source.listed import Borrowed, Item, ListedTree, inner_path

MAX_COPIED_BYTES = 256 * 1024 * 1024  # by merging and extracting, into one artifact
MAX_VISITS = 1_000_000  # to files and folders, for one artifact

Strategy = Literal["Overwrite", "Merge", "Extract"]

_TARBALLS = (".tar.gz", ".tgz")
# A source's `.sourceignore` has done its work, and would exclude other files in a new place.
_NEVER_COPIED = (".git", ".sourceignore")


class Copy(NamedTuple):
    """`pattern` is a path or a glob in `source`. `to` is a path in the artifact, with any final slash."""

    source: Tree
    pattern: str
    to: str
    exclude: tuple[str, ...] = ()
    strategy: Strategy = "Overwrite"

    def excludes(self, path: str, base: str) -> bool:
        """By its whole path, its path from `base`, or its name."""
        forms = (path, path.removeprefix(f"{base}/"), posixpath.basename(path))
        return any(
            glob_matcher(glob, doublestar=True)(form)
            for glob in self.exclude
            for form in (forms[:2] if "/" in glob else forms)
        )


class Composer:
    """Fills `tree`. A later copy replaces the files of an earlier one."""

    def __init__(self, label_prefix: str) -> None:
        self.tree = ListedTree(label_prefix)
        self._bytes_left, self._visits_left = MAX_COPIED_BYTES, MAX_VISITS

    def apply(self, copy: Copy) -> None:
        pattern, to = inner_path(copy.pattern), inner_path(copy.to)
        if is_glob(pattern):
            return self._copy_matches(copy, pattern, to)
        if (entry := copy.source.find(pattern)) is None:
            raise GitopsError(f"{copy.source.label(pattern)} does not exist")
        inside = posixpath.join(to, posixpath.basename(pattern))
        if not entry.is_folder and copy.excludes(pattern, "."):
            return None
        if copy.strategy == "Extract":
            if entry.is_folder or not pattern.lower().endswith(_TARBALLS):
                raise GitopsError(f"Extract needs a .tar.gz or .tgz file, which {pattern} is not")
            return self._extract(copy.source, pattern, to)
        if entry.is_folder:
            return self._copy_folder(copy, pattern, inside, base=pattern)
        return self._copy_file(
            copy, pattern, inside if copy.to.endswith("/") or to in self.tree.folders else to
        )

    def _copy_matches(self, copy: Copy, pattern: str, to: str) -> None:
        steps = pattern.split("/")
        fixed = next(place for place, step in enumerate(steps) if is_glob(step))
        base = "/".join(steps[:fixed]) or "."
        matches = self._matches(copy, base, steps[fixed:])
        wanted = [match for match in matches if not copy.excludes(match.path, base)]
        if not wanted:
            raise GitopsError("all that matches is excluded" if matches else "no file matches")
        # Only a final /** drops the folders before it.
        dropped = pattern.removesuffix("**") if pattern.endswith("/**") else ""
        for path, is_folder in wanted:
            target = posixpath.join(to, path.removeprefix(dropped))
            if copy.strategy == "Extract":
                if not is_folder and path.lower().endswith(_TARBALLS):
                    self._extract(copy.source, path, to)
            elif is_folder:
                self._copy_folder(copy, path, target, base)
            else:
                self._copy_file(copy, path, target)

    def _matches(self, copy: Copy, base: str, steps: list[str]) -> list[Entry]:
        """Only for Extract does `**` cross folders. Otherwise a folder that matches is copied whole."""
        start = copy.source.find(base)
        found = [Entry(base, True)] if start and start.is_folder else []
        if copy.strategy == "Extract":
            matches = glob_matcher(posixpath.normpath("/".join([base, *steps])), doublestar=True)
            return [one for top in found for one in self._below(copy.source, top.path) if matches(one.path)]
        for step in steps:
            matches = glob_matcher(step, doublestar=False)
            inside = (one for top in found if top.is_folder for one in self._entries(copy.source, top.path))
            found = [one for one in inside if matches(posixpath.basename(one.path))]
        return found

    def _copy_folder(self, copy: Copy, folder: str, to: str, base: str) -> None:
        """As in Flux, what is inside a folder is never merged."""
        self.tree.put_folder(to)
        for path, is_folder in self._entries(copy.source, folder):
            target = posixpath.join(to, posixpath.basename(path))
            if copy.excludes(path, base):
                continue
            if is_folder:
                self._copy_folder(copy, path, target, base)
            else:
                self.tree.put(target, Borrowed(copy.source, path))

    def _copy_file(self, copy: Copy, path: str, to: str) -> None:
        item: Item = Borrowed(copy.source, path)
        if copy.strategy == "Merge" and (earlier := self.tree.items.get(to := inner_path(to))) is not None:
            values: Body = {}
            for part in (earlier, item):
                name = part.tree.label(part.path) if isinstance(part, Borrowed) else self.tree.label(to)
                content = part.tree.read(part.path) if isinstance(part, Borrowed) else part
                assert isinstance(content, bytes)
                self._spend(len(content))
                values = merged(values, _values(content, name))
            item = write_documents([values]).encode()
        self.tree.put(to, item)

    def _extract(self, source: Tree, path: str, to: str) -> None:
        from gitops.source.archive import open_archive

        archive = open_archive(source.read(path), f"{source.label(path)}:", limit=self._bytes_left)
        self._spend(archive.unpacked_bytes)
        self.tree.put_folder(to)
        for inner, is_folder in self._below(archive, "."):
            if not is_folder:
                self.tree.put(posixpath.join(to, inner), Borrowed(archive, inner))

    def _below(self, tree: Tree, folder: str) -> Iterator[Entry]:
        for entry in self._entries(tree, folder):
            yield entry
            if entry.is_folder:
                yield from self._below(tree, entry.path)

    def _entries(self, tree: Tree, folder: str) -> list[Entry]:
        found = entries_in(tree, folder)
        self._visits_left -= len(found) + 1
        if self._visits_left < 0:
            raise GitopsError(f"the copies look at more than the limit of {MAX_VISITS} files and folders")
        return found

    def _spend(self, size: int) -> None:
        self._bytes_left -= size
        if self._bytes_left < 0:
            raise GitopsError(f"more than the limit of {MAX_COPIED_BYTES >> 20} MiB is merged or extracted")


def entries_in(tree: Tree, folder: str) -> list[Entry]:
    """Without links to folders. A broken link counts as a file, which fails if it is read."""
    entries = []
    real = tree.find(folder)
    for name in tree.names(folder):
        path = name if folder == "." else f"{folder}/{name}"
        try:
            found = tree.find(path)
        except GitopsError:
            found = None
        is_folder = bool(found and found.is_folder)
        is_link = bool(found and real and found.path != posixpath.normpath(f"{real.path}/{name}"))
        if name not in _NEVER_COPIED and not (is_folder and is_link):
            entries.append(Entry(path, is_folder))
    return entries


def _values(content: bytes, file: str) -> Body:
    values: Body = {}
    for value, line in read_documents(content, file):
        if not isinstance(value, dict):
            raise GitopsError("Merge needs a YAML mapping", location=Location(file, line))
        values = merged(values, value)
    return values
