"""Manifests in files or on stdin, taken as they are: nothing is built, and no label is added."""

import sys
from collections.abc import Iterator, Sequence
from typing import Any

from gitops.manifest.errors import GitopsError, Location
from gitops.manifest.kbld import is_image_config
from gitops.manifest.limits import MAX_FILE_BYTES
from gitops.manifest.objects import Manifest
from gitops.manifest.yaml import read_documents
from gitops.render.pipeline import Rendered
from gitops.render.units.unit import field_location, implicit_root
from gitops.sops.ciphertext import is_encrypted_object

STDIN = "-"


def read_file(file: str) -> bytes:
    try:
        with open(sys.stdin.fileno() if file == STDIN else file, "rb", closefd=file != STDIN) as stream:
            content = stream.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise GitopsError(f"cannot read {file}: {error.strerror}") from None
    if len(content) > MAX_FILE_BYTES:
        raise GitopsError(f"{file} is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
    return content


def render_loose(files: Sequence[str]) -> Rendered:
    contents = {"stdin" if file == STDIN else file: read_file(file) for file in files}
    documents = [
        manifest
        for file, content in contents.items()
        for value, line in read_documents(content, file)
        for manifest in _objects(value, Location(file, line))
    ]
    return Rendered(
        implicit_root("."),
        [one for one in documents if not is_image_config(one.body)],
        children=[],
        masked=frozenset(one for one in documents if is_encrypted_object(one.body)),
        secret_values=frozenset(),
        warnings=[],
        catalog={},
        image_configs=[one for one in documents if is_image_config(one.body)],
        locate=lambda one, path: field_location(one.origin, contents[one.origin.file], path),
        stand_in="ENC[",
    )


def _objects(value: Any, location: Location) -> Iterator[Manifest]:
    if not isinstance(value, dict) or not isinstance(value.get("metadata") or {}, dict):
        raise GitopsError("this document is not a Kubernetes object", location=location)
    if str(value.get("kind")).endswith("List") and isinstance(value.get("items"), list):
        for item in value["items"]:
            yield from _objects(item, location)
    else:
        yield Manifest(value, location)
