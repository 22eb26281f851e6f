"""The rendered objects that are inputs to other units: variable sources and Flux sources."""

from collections.abc import Container, Iterable
from typing import NamedTuple

from gitops.manifest.objects import Manifest, ObjectId, mapping_at
from gitops.manifest.redaction import Redactor
from gitops.render.unit import GENERATOR_GROUP, SOURCE_GROUP, Account

_KINDS = {
    "ConfigMap": "",
    "Secret": "",
    "ServiceAccount": "",
    "ArtifactGenerator": GENERATOR_GROUP,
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
        held: Known(manifest, manifest in decrypted or manifest in masked, secrets, manifest in masked)
        for object_id, manifest in inputs
        if object_id.group == _KINDS[object_id.kind]
        for held in (_made_by(manifest) if object_id.group == GENERATOR_GROUP else [object_id])
    }


def _made_by(generator: Manifest) -> list[ObjectId]:
    """A generator stands for its ExternalArtifacts. A name with placeholders is held as NAME@GENERATOR."""
    _, _, namespace, own_name = generator.id
    artifacts = mapping_at(generator.body, "spec").get("artifacts")
    names = [str(mapping_at(one).get("name")) for one in artifacts] if isinstance(artifacts, list) else []
    names = [f"{name}@{own_name}" if "{" in name else name for name in names]
    return [ObjectId(SOURCE_GROUP, "ExternalArtifact", namespace, name) for name in names]
