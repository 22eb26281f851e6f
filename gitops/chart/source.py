"""The objects to export: from a kustomization, a folder, files or stdin."""

import os
import sys
from collections.abc import Iterator, Sequence

from gitops.chart.secrets import refuse_secret_copy
from gitops.kustomize import KUSTOMIZATION_FILES, Options, build
from gitops.kustomize.loading.documents import read_objects
from gitops.kustomize.loading.remote_url import parse_remote_folder
from gitops.manifest.errors import GitopsError, Location
from gitops.manifest.limits import MAX_FILE_BYTES
from gitops.manifest.objects import Manifest, ObjectId
from gitops.manifest.yaml import settle, source_text
from gitops.source.folder import FolderTree
from gitops.source.remote import RemoteBases

_SUFFIXES = (".yaml", ".yml", ".json")


def read_sources(sources: Sequence[str], *, out_dir: str, restrict_loads: bool) -> list[Manifest]:
    reader = _Reader(
        Options(restrict_loads=restrict_loads, remote=RemoteBases(), vet_copy=refuse_secret_copy), out_dir
    )
    found: dict[ObjectId, Manifest] = {}
    for source in sources:
        for manifest in reader.read(source):
            if (first := found.setdefault(manifest.id, manifest)) is not manifest:
                raise GitopsError(
                    f"is also declared at {first.origin}", location=manifest.origin, subject=str(first.id)
                )
    if not found:
        raise GitopsError(f"there are no objects in {', '.join(sources)}", hint="nothing was written")
    return list(found.values())


class _Reader:
    def __init__(self, options: Options, out_dir: str) -> None:
        self._tree = FolderTree("/")
        self._options = options
        self._out_dir = self._tree.path_of(out_dir)

    def read(self, source: str) -> Iterator[Manifest]:
        if source == "-":
            content = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
            if len(content) > MAX_FILE_BYTES:
                raise GitopsError(f"stdin holds more than {MAX_FILE_BYTES >> 20} MiB")
            return _objects(content, "stdin")
        if os.path.isdir(source):
            return self._folder(self._tree.path_of(source))
        if not os.path.exists(source):
            if parse_remote_folder(source):
                return iter(build(self._tree, source, self._options))
            raise GitopsError(f"no such file or folder: {source}")
        if os.path.basename(source) in KUSTOMIZATION_FILES:
            return self.read(os.path.dirname(source) or ".")
        if not os.path.isfile(source):
            raise GitopsError(f"{source} is not a regular file", hint="pipe it in, and give - as SOURCE")
        return self._file(self._tree.path_of(source))

    def _folder(self, path: str) -> Iterator[Manifest]:
        names = self._tree.names(path)
        if any(name in KUSTOMIZATION_FILES for name in names):
            yield from build(self._tree, path, self._options)
            return
        if path == self._out_dir:
            raise GitopsError("a folder of manifests cannot be its own OUT_DIR", hint="name a subfolder")
        for name in sorted(names):
            inner = f"{path}/{name}"
            if name.startswith(".") or inner == self._out_dir:
                continue
            if not os.path.isdir(f"/{inner}"):
                yield from self._file(inner) if name.endswith(_SUFFIXES) else ()
            elif not os.path.islink(f"/{inner}") and "Chart.yaml" not in self._tree.names(inner):
                yield from self._folder(inner)

    def _file(self, path: str) -> Iterator[Manifest]:
        return _objects(self._tree.read(path), self._tree.label(path))


def _objects(content: bytes, file: str) -> Iterator[Manifest]:
    for body, location in read_objects(content, file):
        _keep_annotation_text(body["metadata"].get("annotations"), location)
        yield Manifest(settle(body), location)


def _keep_annotation_text(annotations: object, location: Location) -> None:
    """As in a build, `version: 1.10` there is the text 1.10."""
    if isinstance(annotations, dict):
        for key, value in annotations.items():
            if isinstance(value, dict | list):
                raise GitopsError(f"the annotation {key} must be text", location=location)
            annotations[key] = source_text(value)
