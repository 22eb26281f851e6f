"""A chart, as an archive in the cache or as files in memory."""

import hashlib
import os
import posixpath
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import msgspec

from gitops.manifest.errors import GitopsError
from gitops.manifest.tree import Tree

MAX_CHART_BYTES = 100 * 1024 * 1024  # unpacked; Helm's own limit
MAX_CHART_FILES = 20_000
MAX_CHART_DEPTH = 10  # of charts within charts

Files = dict[str, bytes]

_PACKAGED_SUBCHART = re.compile(r"(?:charts/[^/]+/)*charts/[^/_.][^/]*\.tgz")


class Chart:
    """Charts with one `digest` render alike."""

    def __init__(self, digest: str, archive: Path | None) -> None:
        self.digest = digest
        self.archive = archive

    @classmethod
    def of_files(cls, files: Files) -> "Chart":
        entries = sorted((os.fsencode(name), content) for name, content in files.items())
        chart = cls(hashlib.sha256(msgspec.msgpack.encode(entries)).hexdigest(), None)
        chart.files = files
        return chart

    @cached_property
    def files(self) -> Files:
        try:
            return unpack(self.archive.read_bytes()) if self.archive else {}
        except OSError as error:
            raise GitopsError(f"cannot read {self.archive}: {error.strerror}") from None

    def with_files(self, changed: Files) -> "Chart":
        # The files of an archive are past `.helmignore`, which helm would apply again to a folder.
        dropped = {".helmignore": b""} if self.archive else {}
        return Chart.of_files(self.files | dropped | changed)

    def with_build(self, build: str) -> "Chart":
        """The chart with `build` after the plus sign of its version."""
        line = re.compile(rb"""(?m)^(version:[ \t]*["']?[\w.-]+)(?:\+[\w.-]+)?""")
        stamped = line.sub(rb"\1+" + build.encode(), self.files.get("Chart.yaml", b""))
        return self.with_files({"Chart.yaml": stamped})


def read_chart(tree: Tree, path: str) -> Chart:
    """The folder or the archive at `path`."""
    entry = tree.find(path)
    if entry and not entry.is_folder:
        return Chart.of_files(unpack(tree.read(entry.path)))
    if entry is None or tree.find(f"{entry.path}/Chart.yaml") is None:
        raise GitopsError(f"there is no chart at {tree.label(posixpath.normpath(path))}")
    return Chart.of_files(_within_limits(_files_below(tree, "", (entry.path,))))


def unpack(archive: bytes) -> Files:
    """The files of a packaged chart, without the folder that holds them all."""
    from gitops.source.archive import open_archive

    tree = open_archive(archive, "", limit=MAX_CHART_BYTES)
    files = _within_limits(_files_below(tree, "", (".",)))
    parts = ((re.split(r"[/\\]", name), content) for name, content in files.items())  # Helm takes either.
    return {"/".join(path): content for (_, *path), content in parts if path and ".." not in path and path[0]}


def with_subcharts(files: Files, depth: int = 0) -> Iterator[tuple[str, bytes]]:
    """Each name and content, with those of a packaged subchart in place of its archive."""
    if depth > MAX_CHART_DEPTH:
        raise GitopsError(f"charts are nested more than {MAX_CHART_DEPTH} deep")
    for name, content in files.items():
        if _PACKAGED_SUBCHART.fullmatch(name):
            yield from with_subcharts(unpack(content), depth + 1)
        else:
            yield name, content


def _files_below(tree: Tree, prefix: str, folders: tuple[str, ...]) -> Iterator[tuple[str, bytes]]:
    for name in tree.names(folders[-1]):
        entry = tree.find(f"{folders[-1]}/{name}") if name != ".git" else None
        if entry and not entry.is_folder:
            yield prefix + name, tree.read(entry.path)
        elif entry and entry.path not in folders:
            yield "", b""  # A folder counts towards the limit too.
            yield from _files_below(tree, f"{prefix}{name}/", (*folders, entry.path))


def _within_limits(entries: Iterator[tuple[str, bytes]]) -> Files:
    """An entry without a name is a folder."""
    files, size = {}, 0
    for count, (name, content) in enumerate(entries, 1):
        size += len(content)
        if size > MAX_CHART_BYTES or count > MAX_CHART_FILES:
            limits = f"{MAX_CHART_BYTES >> 20} MiB or {MAX_CHART_FILES:,} files"
            raise GitopsError(f"the chart is larger than the limit of {limits}")
        if name:
            files[name] = content
    return files
