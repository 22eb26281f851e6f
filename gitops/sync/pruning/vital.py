"""The objects that an instance must never delete: its state, and what it runs on."""

import threading
from collections.abc import Set
from functools import cached_property
from typing import Any

from gitops.cluster.client import Client
from gitops.cluster.resources import Resource
from gitops.manifest.objects import Body, ObjectId, mapping_at
from gitops.sync.applying.stages import NAMESPACE, RBAC, kind_of
from gitops.sync.instance import Instance
from gitops.sync.state.inventory import OWN_CLUSTER, Address

# The manifests that install an instance carry this label, with the instance's name.
PART_OF = "sync.gitops/part-of"

_STATE_PREFIXES = tuple(f"gitops-{part}." for part in ("state", "part", "key", "status", "control", "lock"))
_ACCOUNT = ("", "ServiceAccount")
_PREFIX = "system:serviceaccount:"
_BINDINGS = (
    Resource(f"{RBAC}/v1", "ClusterRoleBinding", "clusterrolebindings", namespaced=False),
    Resource(f"{RBAC}/v1", "RoleBinding", "rolebindings", namespaced=True),
)


class Vital:
    def __init__(
        self,
        client: Client,
        instance: Instance,
        named: Set[ObjectId] = frozenset(),
        recorded: Set[ObjectId] = frozenset(),
    ) -> None:
        self._client = client
        self._instance = instance
        self._named = named
        self._recorded = recorded
        self._roles: dict[str, set[tuple[str, str]]] = {}  # the kinds and names of ours, by namespace
        self._roles_lock = threading.Lock()

    @cached_property
    def objects(self) -> frozenset[ObjectId]:
        """For the state to keep, so that a person's command spares what the running instance needs."""
        own = (
            {ObjectId(*_ACCOUNT, *self._user.split(":", 3)[2:])} if self._user.startswith(_PREFIX) else set()
        )
        # New settings replace the Secrets of the old. They do not say as whom the instance runs.
        kept = (one for one in self._recorded if not (self._named and one.kind == "Secret"))
        return frozenset({*self._named, *kept, *own})

    def includes(self, address: Address, live: Body) -> bool:
        target = address.id
        if address.cluster != OWN_CLUSTER:
            return False
        if (
            target in self.objects
            or mapping_at(live, "metadata", "labels").get(PART_OF) == self._instance.name
        ):
            return True
        if target.namespace == self._instance.namespace and target.name.startswith(_STATE_PREFIXES):
            return True
        if target == ("", "ConfigMap", self._instance.namespace, self._instance.name):
            return "config.yaml" in mapping_at(live, "data")
        if kind_of(target) == NAMESPACE:
            return target.name in {self._instance.namespace, *(one.namespace for one in self.objects)}
        if target.group == RBAC:
            return self._binds_us(live) or (target.kind.endswith("Role") and self._is_our_role(target))
        pod = mapping_at(live, "spec", "template", "spec")
        return bool(pod) and self._is_our_account(
            target.namespace, pod.get("serviceAccountName") or "default"
        )

    @cached_property
    def _user(self) -> str:
        return self._client.whoami()

    def _is_our_account(self, namespace: str, name: object) -> bool:
        return ObjectId(*_ACCOUNT, namespace, str(name)) in self.objects

    def _binds_us(self, binding: Body) -> bool:
        def is_us(subject: dict[str, Any]) -> bool:
            namespace = subject.get("namespace") or binding["metadata"].get("namespace")
            if subject["kind"] == "ServiceAccount":
                return self._is_our_account(namespace, subject["name"])
            return bool(subject["kind"] == "User" and subject["name"] == self._user)

        return any(map(is_us, binding.get("subjects") or ()))

    def _is_our_role(self, role: ObjectId) -> bool:
        with self._roles_lock:
            if role.namespace not in self._roles:
                self._roles[role.namespace] = {
                    (binding["roleRef"]["kind"], binding["roleRef"]["name"])
                    for resource in (_BINDINGS[1:] if role.namespace else _BINDINGS)
                    for binding in self._client.list_objects(resource, role.namespace)
                    if self._binds_us(binding)
                }
        return (role.kind, role.name) in self._roles[role.namespace]
