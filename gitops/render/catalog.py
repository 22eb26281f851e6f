"""The rendered objects that are inputs to other units: variable sources and Flux sources."""

from collections.abc import Container, Iterable
from typing import NamedTuple

from gitops.manifest.objects import Manifest, ObjectId
from gitops.manifest.redaction import Redactor
from gitops.render.unit import SOURCE_GROUP, Account

_KINDS = {
    "ConfigMap": "",
    "Secret": "",
} | dict.fromkeys(("GitRepository", "OCIRepository", "Bucket", "ExternalArtifact"), SOURCE_GROUP)


class Known(NamedTuple):
    manifest: Manifest
    encrypted: bool = False
    secrets: Redactor = Redactor(())  # of the unit that rendered it
    masked: bool = False  # It holds stand-ins.
    author: Account | None = None  # the tenant that wrote it


Catalog = dict[ObjectId, Known]


def catalog_of(
    objects: Iterable[Manifest],
    decrypted: Container[Manifest],
    masked: Container[Manifest],
    secrets: Redactor,
) -> Catalog:
    inputs = ((manifest.id, manifest) for manifest in objects if manifest.body["kind"] in _KINDS)
    return {
        object_id: Known(manifest, manifest in decrypted or manifest in masked, secrets, manifest in masked)
        for object_id, manifest in inputs
        if object_id.group == _KINDS[object_id.kind]
    }
