"""Deleting tracked objects, each only on proof that it is ours."""

import time
from collections.abc import Container, Iterable, Set
from functools import partial
from http import HTTPStatus
from itertools import groupby
from typing import NamedTuple

from gitops.cluster.client import FIELD_MANAGER
from gitops.cluster.errors import ApiError
from gitops.cluster.resources import Resource
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Body, ObjectId
from gitops.render.units.unit import UnitId, is_unit
from gitops.sync.applying.drift import metadata_of
from gitops.sync.applying.stages import stage_of
from gitops.sync.directives import Directives
from gitops.sync.instance import Instance
from gitops.sync.pruning.vital import Vital
from gitops.sync.reporting.report import Action, Change
from gitops.sync.requests import Requests
from gitops.sync.state.inventory import OWN_CLUSTER, Access, Address, Inventory
from gitops.sync.state.store import neighbours
from gitops.sync.takeover.kustomizations import owner_of
from gitops.sync.targets import FATAL, Target, Targets

TERMINATION_POLL_SECONDS = 0.25


class Doomed(NamedTuple):
    """A live object that has passed every check."""

    address: Address
    target: Target
    resource: Resource
    body: Body
    borrowed: bool = False  # Its unit's account has lost its rights, so `target` has the instance's.


class Deleter:
    def __init__(
        self,
        inventory: Inventory,
        targets: Targets,
        requests: Requests,
        instance: Instance,
        vital: Set[ObjectId],
    ) -> None:
        self._inventory = inventory
        self._targets = targets
        self._requests = requests
        self._instance = instance
        self._client = targets.of(Access()).client
        self.vital = Vital(self._client, instance, vital, inventory.vital)

    def target_of(self, address: Address, *, borrowed: bool = False) -> Target:
        """As the object's unit acts, so that a tenant's objects go only by the tenant's rights."""
        access = self._inventory.access_to(address)
        if address.cluster == OWN_CLUSTER:
            access = access._replace(kubeconfig=None)
        return self._targets.of(access._replace(account=None) if borrowed else access)

    def other_trackers(self) -> dict[str, Instance]:
        """By UID, the neighbouring instances that have applied an object too."""
        return {
            entry.uid: other
            for other, inventory in neighbours(self._client, self._instance)
            for entry in inventory.objects.values()
        }

    def inspect(self, addresses: Iterable[Address]) -> dict[Address, Doomed | Change | GitopsError | None]:
        """None stands for an object that is gone, and a `Change` says why one is not to be deleted."""
        found: dict[Address, Doomed | Change | GitopsError | None] = {}
        reachable = []
        for address in addresses:
            try:
                reachable.append((address, self.target_of(address), self.target_of(address, borrowed=True)))
            except FATAL:
                raise
            except GitopsError as error:
                found[address] = error
        return found | {
            address: seen for (address, _, _), seen in self._requests.each(self._inspect, reachable)
        }

    def delete(
        self, doomed: Iterable[Doomed], awaited: Container[UnitId] = ()
    ) -> dict[Address, GitopsError | None]:
        """Tenants' objects first, while their accounts have rights; then in the reverse of the apply."""

        def rank(one: Doomed) -> tuple[bool, int]:
            return self._inventory.access_to(one.address) == Access(), -stage_of(one.address.id)

        delete = partial(self._delete, awaited)
        results: dict[Address, GitopsError | None] = {}
        for _, group in groupby(sorted(doomed, key=rank), key=rank):
            results |= {one.address: error for one, error in self._requests.each(delete, group)}
        return results

    def _inspect(self, place: tuple[Address, Target, Target]) -> Doomed | Change | None:
        address, target, unrestricted = place
        if target.cluster != address.cluster:
            return Change(address.id, Action.RELEASED, f"its unit no longer targets {address.cluster}")
        with target.contained():
            try:
                found = self._find(address, target)
            except ApiError as error:
                if error.code != HTTPStatus.FORBIDDEN:
                    raise
                seen = self._find_forbidden(address, unrestricted, error)
                if isinstance(seen, Change):
                    return seen
                found = seen
            if not found or found.body["metadata"].get("deletionTimestamp"):
                return None
            if reason := self._reason_to_spare(address, found.body):
                return Change(address.id, Action.RELEASED, reason)
        return found

    def _find_forbidden(
        self, address: Address, unrestricted: Target, refusal: ApiError
    ) -> Doomed | Change | None:
        """What its unit may not read must not fail every sync when it is gone, or was never created."""
        entry = self._inventory.objects[address]
        try:
            found = self._find(address, unrestricted)
        except ApiError as error:
            if entry.uid or error.code != HTTPStatus.FORBIDDEN:
                raise
            return Change(address.id, Action.RELEASED, "it was never seen to be applied, and may not be read")
        if not found or (not entry.uid and owner_of(metadata_of(found.body).labels or {}) != entry.unit):
            return None
        # A tenant's rights leave Git with it, while the deletion of its claims is still held.
        if address in self._inventory.held:
            return found._replace(borrowed=True)
        refusal.hint = "give the unit's account its rights back, or delete the object yourself"
        raise refusal

    def _find(self, address: Address, target: Target) -> Doomed | None:
        (group, kind, namespace, name), discovery = address.id, target.client.discovery
        known = discovery.find(self._inventory.objects[address].api_version, kind)
        if known and (body := target.client.get(known, namespace, name)):
            return Doomed(address, target, known, body)
        # A version that is no longer served answers 404 too.
        if known and "." in group:
            discovery.forget(known)
        other = discovery.find_any(group, kind)
        if other and other != known and (body := target.client.get(other, namespace, name)):
            return Doomed(address, target, other, body)
        return None

    def _reason_to_spare(self, address: Address, body: Body) -> str | None:
        live, entry = metadata_of(body), self._inventory.objects[address]
        is_labelled = self._instance.has_labelled(live) or address in self._inventory.unlabelled
        if not is_labelled or owner_of(live.labels or {}) not in self._inventory.units:
            return "its labels say that it is not this instance's"
        # An operator may copy our labels to an object of its own, but not our name as a field manager.
        if live.uid != entry.uid and not any(
            one.manager == FIELD_MANAGER for one in live.managed_fields or ()
        ):
            return "somebody else has created it"
        if Directives.of_live(live).never_pruned:
            return "the live object is marked not to be pruned"
        if is_unit(body):
            return "Flux would prune all that this Kustomization has applied"
        return "this instance needs it to run" if self.vital.includes(address, body) else None

    def _delete(self, awaited: Container[UnitId], doomed: Doomed) -> None:
        address, target, resource, body, _ = doomed
        unit = self._inventory.objects[address].unit
        terms = self._inventory.units[unit].terms
        live, deadline = metadata_of(body), time.monotonic() + terms.timeout
        with target.contained():
            target.client.delete_as_seen(resource, live, partial(self._recheck, address))
            while unit in awaited and terms.when_removed == "wait" and time.monotonic() < deadline:
                left = target.client.get(resource, live.namespace, live.name)
                if left is None or left["metadata"]["uid"] != live.uid:
                    break
                self._requests.pause(TERMINATION_POLL_SECONDS)

    def _recheck(self, address: Address, changed: Body) -> None:
        if reason := self._reason_to_spare(address, changed):
            raise GitopsError(f"it has just changed: {reason}")
