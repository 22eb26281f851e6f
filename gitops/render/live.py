"""Reading a render's inputs from a cluster."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from gitops.cluster.resources import CONFIG_MAPS, SECRETS
from gitops.manifest.objects import Body, ObjectId
from gitops.render.unit import KUSTOMIZE_GROUP, UnitId

if TYPE_CHECKING:
    from gitops.cluster.client import Client


class LiveInputs:
    """Connects when first asked, since most previews need nothing from the cluster."""

    def __init__(self, connect: Callable[[], "Client"]) -> None:
        self._connect = connect

    @cached_property
    def client(self) -> "Client":
        return self._connect()

    def variable_source(self, wanted: ObjectId) -> Body | None:
        resource = SECRETS if wanted.kind == SECRETS.kind else CONFIG_MAPS
        return self.client.get(resource, wanted.namespace, wanted.name)

    def kustomization(self, wanted: UnitId) -> Body | None:
        for version in ("v1", "v1beta2"):
            if resource := self.client.discovery.find(f"{KUSTOMIZE_GROUP}/{version}", "Kustomization"):
                return self.client.get(resource, *wanted)
        return None
