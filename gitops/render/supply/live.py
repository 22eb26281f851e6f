"""Reading a render's inputs from a cluster."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from gitops.cluster.resources import CONFIG_MAPS, SECRETS, SERVICE_ACCOUNTS, Resource
from gitops.manifest.objects import Body, ObjectId
from gitops.render.units.unit import KUSTOMIZE_GROUP, Account, UnitId

if TYPE_CHECKING:
    from gitops.cluster.client import Client

_VERSIONS = ("v1", "v1beta2", "v2", "v2beta2", "v2beta1")
_CORE = {resource.kind: resource for resource in (SECRETS, SERVICE_ACCOUNTS)}
_EVERYTHING = Resource("*/*", "*", "*", namespaced=False)


class LiveInputs:
    """Connects when first asked, since most previews need nothing from the cluster."""

    def __init__(self, connect: Callable[[], "Client"]) -> None:
        self._connect = connect

    @cached_property
    def client(self) -> "Client":
        return self._connect()

    def variable_source(self, wanted: ObjectId) -> Body | None:
        """A ConfigMap, a Secret, a ServiceAccount, or one of Flux's objects."""
        resource = self._resource(wanted)
        return self.client.get(resource, wanted.namespace, wanted.name) if resource else None

    def kustomization(self, wanted: UnitId) -> Body | None:
        return self.variable_source(ObjectId(KUSTOMIZE_GROUP, "Kustomization", *wanted))

    def allows(self, account: Account, verb: str, target: ObjectId) -> bool:
        resource = self._resource(target)
        acting = self.client.acting_as(str(account))
        return resource is not None and acting.can(verb, resource, target.namespace, target.name)

    def allows_everything(self, account: Account) -> bool:
        return self.client.acting_as(str(account)).can("*", _EVERYTHING)

    def _resource(self, wanted: ObjectId) -> Resource | None:
        if not wanted.group:
            return _CORE.get(wanted.kind, CONFIG_MAPS)
        found = (
            self.client.discovery.find(f"{wanted.group}/{version}", wanted.kind) for version in _VERSIONS
        )
        return next(filter(None, found), None)
