"""Flux's Kustomizations as the cluster holds them."""

import hashlib
from collections.abc import Iterable
from functools import cached_property
from http import HTTPStatus

from gitops.cluster.client import Client
from gitops.cluster.errors import ApiError
from gitops.manifest.objects import Body, ObjectId, mapping_at
from gitops.render.units.unit import KUSTOMIZE_GROUP, OWNER_NAME, OWNER_NAMESPACE, Unit, UnitId, normal_path

KUSTOMIZATION = (KUSTOMIZE_GROUP, "Kustomization")

# The namespace and name of a kubeconfig. None for the cluster that holds the Kustomization.
Destination = tuple[str, str] | None


class LiveKustomization:
    def __init__(self, body: Body) -> None:
        self._metadata, spec = body["metadata"], mapping_at(body, "spec")
        self._entries: list[Body] = mapping_at(body, "status", "inventory").get("entries") or []
        self.id = UnitId(self._metadata["namespace"], self._metadata["name"])
        self.parent = owner_of(mapping_at(self._metadata, "labels"))
        self.suspended = spec.get("suspend") is True
        self.path = normal_path(spec.get("path", ""))
        self.destination: Destination = None
        if remote := mapping_at(spec, "kubeConfig"):
            self.destination = (self.id.namespace, mapping_at(remote, "secretRef").get("name", ""))

    @property
    def suspend_command(self) -> str:
        return f"flux suspend kustomization {self.id.name} -n {self.id.namespace}"

    @property
    def suspended_by_kubectl(self) -> bool:
        """Flux undoes what kubectl has done to an object that it applies."""
        managers = [
            entry.get("manager", "")
            for entry in self._metadata.get("managedFields") or ()
            if "f:suspend" in mapping_at(entry, "fieldsV1", "f:spec")
        ]
        return bool(managers) and all(manager.startswith("kubectl") for manager in managers)

    @cached_property
    def objects(self) -> dict[ObjectId, str]:
        """What its inventory lists, each with its API version."""
        parsed = ((parse_id(entry["id"]), entry["v"]) for entry in self._entries)
        # The format has the version alone, but some writers put the group before it.
        return {one: f"{one.group}/{version.split('/')[-1]}".lstrip("/") for one, version in parsed if one}

    @property
    def edition(self) -> str:
        """Stays the same until Flux, having been resumed, tracks other objects."""
        facts = [self._metadata["uid"], *sorted(entry["id"] for entry in self._entries)]
        return hashlib.blake2b("\n".join(facts).encode(), digest_size=8).hexdigest()


def parse_id(text: str) -> ObjectId | None:
    """From `namespace_name_group_kind`, in which two underscores stand for a colon of the name."""
    namespace, _, rest = text.partition("_")
    parts = rest.rsplit("_", 2)
    if len(parts) != 3 or not parts[0] or not parts[2]:
        return None
    name, group, kind = parts
    return ObjectId(group, kind, namespace, name.replace("__", ":"))


def owner_of(labels: dict[str, str]) -> UnitId:
    return UnitId(labels.get(OWNER_NAMESPACE, ""), labels.get(OWNER_NAME, ""))


def destination_of(unit: Unit) -> Destination:
    remote = unit.spec.kube_config
    return (
        None if remote is None else (unit.id.namespace, remote.secret_ref.name if remote.secret_ref else "")
    )


def list_kustomizations(client: Client, namespace: str = "") -> dict[UnitId, LiveKustomization] | None:
    """None where the kind is not served. Raises when that cannot be told."""
    resource = client.discovery.find_any(*KUSTOMIZATION)
    if resource is None:
        return None
    try:
        return {live.id: live for live in map(LiveKustomization, client.list_objects(resource, namespace))}
    except ApiError as error:
        if error.code != HTTPStatus.NOT_FOUND:
            raise
        client.discovery.forget(resource)
        if client.discovery.find_any(*KUSTOMIZATION):
            raise
        return None


def by_object(
    kustomizations: Iterable[LiveKustomization],
) -> dict[tuple[Destination, ObjectId], LiveKustomization]:
    return {(live.destination, target): live for live in kustomizations for target in live.objects}
