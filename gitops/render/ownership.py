"""Objects that more than one unit wants."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gitops.manifest import schema
from gitops.manifest.objects import Body, Manifest, ObjectId, mapping_at
from gitops.render.pipeline import Rendered
from gitops.render.unit import OWNER_NAME, OWNER_NAMESPACE, Unit


class Overlap(NamedTuple):
    newcomer: Unit
    manifest: Manifest
    owner: Unit
    owned: Manifest
    identical: bool


def overlaps(units: list[Rendered]) -> Iterator[Overlap]:
    """Each object that a unit wants although an earlier one of `units` has it."""
    cluster_wide = _cluster_wide_kinds(manifest for rendered in units for manifest in rendered.objects)
    owners: dict[tuple[object, ObjectId], tuple[Unit, Manifest]] = {}
    for rendered in units:
        unit = rendered.unit
        cluster = unit.spec.kube_config and (unit.id.namespace, unit.spec.kube_config)
        for manifest in rendered.objects:
            object_id = manifest.id
            if object_id[:2] in cluster_wide:
                object_id = object_id._replace(namespace="")
            owner, owned = owners.setdefault((cluster, object_id), (unit, manifest))
            if owned is not manifest:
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
        kinds.add(manifest.id[:2])
        if manifest.body["kind"] == "CustomResourceDefinition":
            spec = mapping_at(manifest.body, "spec")
            if spec.get("scope") == "Cluster":
                defined.add((str(spec.get("group")), str(mapping_at(spec, "names").get("kind"))))
    return defined | {kind for kind in kinds if schema.served_scope(*kind) is False}
