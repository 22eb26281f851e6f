"""The rendered objects that are inputs to other units: variable sources and Flux sources."""

from collections.abc import Container, Iterable
from typing import NamedTuple

from gitops.manifest.objects import Body, Manifest, ObjectId, mapping_at
from gitops.manifest.redaction import Redactor
from gitops.render.units.unit import GENERATOR_GROUP, SOURCE_GROUP, Account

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
    rival: ObjectId | None = None  # another generator of the same artifact


Catalog = dict[ObjectId, Known]


def spec_of(known: Known | None) -> Body:
    return mapping_at(known.manifest.body, "spec") if known else {}


def catalog_of(
    objects: Iterable[Manifest],
    decrypted: Container[Manifest],
    masked: Container[Manifest],
    secrets: Redactor,
) -> Catalog:
    inputs = ((manifest.id, manifest) for manifest in objects if manifest.body["kind"] in _KINDS)
    catalog: Catalog = {}
    for object_id, manifest in inputs:
        if object_id.group == _KINDS[object_id.kind]:
            known = Known(manifest, manifest in decrypted or manifest in masked, secrets, manifest in masked)
            names = _made_by(manifest) if object_id.group == GENERATOR_GROUP else [object_id]
            extend(catalog, dict.fromkeys(names, known))
    return catalog


def extend(catalog: Catalog, additions: Catalog) -> None:
    """A later object replaces an earlier one, but two generators cannot settle a name that way."""
    for held, known in additions.items():
        earlier = catalog.get(held) if held.kind == "ExternalArtifact" else None
        if earlier and earlier.manifest.id.kind == known.manifest.id.kind:
            rival = earlier.rival if earlier.manifest.id == known.manifest.id else earlier.manifest.id
            known = known._replace(rival=rival or known.rival)
        catalog[held] = known


def _made_by(generator: Manifest) -> list[ObjectId]:
    """A generator stands for its ExternalArtifacts. A name with placeholders is held as NAME@GENERATOR."""
    _, _, namespace, own_name = generator.id
    artifacts = mapping_at(generator.body, "spec").get("artifacts")
    names = [str(mapping_at(one).get("name")) for one in artifacts] if isinstance(artifacts, list) else []
    names = [f"{name}@{own_name}" if "{" in name else name for name in names]
    return [ObjectId(SOURCE_GROUP, "ExternalArtifact", namespace, name) for name in names]
