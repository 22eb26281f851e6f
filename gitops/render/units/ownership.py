"""Objects that more than one unit wants."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gitops.manifest import schema
from gitops.manifest.objects import Body, Manifest, ObjectId, mapping_at, split_api_version
from gitops.manifest.redaction import MASK
from gitops.render.pipeline import Rendered
from gitops.render.units.unit import OWNER_NAME, OWNER_NAMESPACE, Unit


class Overlap(NamedTuple):
    newcomer: Unit
    manifest: Manifest
    owner: Unit
    owned: Manifest
    identical: bool


class Address(NamedTuple):
    """An object in a cluster. `cluster` is None for our own."""

    cluster: object
    id: ObjectId


def addresses(units: list[Rendered]) -> Iterator[tuple[Address, Unit, Manifest]]:
    cluster_wide = _cluster_wide_kinds(manifest for rendered in units for manifest in rendered.objects)
    for rendered in units:
        unit = rendered.unit
        cluster = unit.spec.kube_config and (unit.id.namespace, unit.spec.kube_config)
        for manifest in rendered.objects:
            object_id = manifest.id
            if object_id[:2] in cluster_wide:
                object_id = object_id._replace(namespace="")
            yield Address(cluster, object_id), unit, manifest


def overlaps(units: list[Rendered]) -> Iterator[Overlap]:
    """Each object that a unit wants although an earlier one of `units` has it."""
    owners: dict[Address, tuple[Unit, Manifest]] = {}
    for address, unit, manifest in addresses(units):
        owner, owned = owners.setdefault(address, (unit, manifest))
        # Two names that are masked alike need not be the same.
        if owned is not manifest and MASK not in str(address.id):
            yield Overlap(unit, manifest, owner, owned, unowned(owned.body) == unowned(manifest.body))


def unowned(body: Body) -> Body:
    """An object without what differs between two units' copies of it."""
    labels = mapping_at(body, "metadata", "labels")
    rest = {name: value for name, value in labels.items() if name not in (OWNER_NAME, OWNER_NAMESPACE)}
    return body | {"metadata": body["metadata"] | {"labels": rest, "namespace": ""}}


def _cluster_wide_kinds(manifests: Iterable[Manifest]) -> set[tuple[str, str]]:
    """Of the kinds at hand: a stray namespace on one of these does not make it another object."""
    kinds = set()
    defined = set()
    for manifest in manifests:
        kinds.add((str(manifest.body.get("apiVersion")), str(manifest.body["kind"])))
        if manifest.body["kind"] == "CustomResourceDefinition":
            spec = mapping_at(manifest.body, "spec")
            if spec.get("scope") == "Cluster":
                defined.add((str(spec.get("group")), str(mapping_at(spec, "names").get("kind"))))
    grouped = {(split_api_version(api_version)[0], kind) for api_version, kind in kinds}
    return defined | {kind for kind in grouped if schema.served_scope(*kind) is False}
