"""Making what Flux has applied this instance's, so that it is changed and pruned as if we had applied it."""

from functools import cached_property, partial
from typing import NamedTuple

from gitops.cluster.protocol.wire import Metadata
from gitops.manifest.objects import ObjectId
from gitops.render.units.unit import Unit, UnitId
from gitops.sync.applying.drift import metadata_of
from gitops.sync.applying.stages import kind_of
from gitops.sync.directives import Directives
from gitops.sync.instance import INSTANCE_NAME, Instance
from gitops.sync.planning.step import Plan
from gitops.sync.reporting.report import Action
from gitops.sync.requests import Requests
from gitops.sync.state.inventory import Access, Address, Deletion, Entry, Inventory, Origin
from gitops.sync.takeover.kustomizations import (
    KUSTOMIZATION,
    Destination,
    LiveKustomization,
    by_object,
    destination_of,
    owner_of,
)


class _Candidate(NamedTuple):
    id: ObjectId
    api_version: str
    wanted: bool  # Git still has it.


class Adopter:
    """Serves one sync. Without `writes` it labels nothing, and the inventory must not be stored."""

    def __init__(
        self, live: dict[UnitId, LiveKustomization], inventory: Inventory, instance: Instance, *, writes: bool
    ) -> None:
        self._live, self._inventory, self._instance, self._writes = live, inventory, instance, writes
        self._other_origin: Origin | None = None

    @cached_property
    def _tracked(self) -> dict[tuple[Destination, ObjectId], LiveKustomization]:
        return by_object(self._live.values())

    def adopt(self, plan: Plan, counterpart: LiveKustomization | None, requests: Requests) -> list[str]:
        """Returns warnings. What fails is tried again, and does not stop a unit that may bring the cure."""
        unit, inventory = plan.rendered.unit, self._inventory
        if unit.parent is None:
            self._compare_roots(plan)
        if counterpart and counterpart.destination != destination_of(unit):
            counterpart = None
        edition = counterpart.edition if counterpart else ""
        candidates = self._left_git(plan, counterpart, edition) if counterpart else []
        # A preview reads these anyway.
        candidates += self._wanted(plan) if self._writes else []
        entries, failed, warnings = {}, [], []
        for one, found in requests.each(partial(self._take, plan), candidates):
            if isinstance(found, Entry):
                entries[Address(plan.target.cluster, one.id)] = found
            elif found and not one.wanted:
                failed.append(one.id)
                warnings.append(plan.secrets.clean(f"{one.id} is not taken over from Flux: {found.cause}"))
        inventory.confirm(entries)
        if self._other_origin:
            inventory.foreign.update(dict.fromkeys(entries, self._other_origin))
        if entries and not self._writes:
            inventory.intend(unit, Access.of(unit), {})
            inventory.unlabelled.update(entries)
        if counterpart and self._writes and inventory.from_flux.get(edition) != failed:
            inventory.from_flux[edition], inventory.dirty = failed, True
        return warnings

    def _compare_roots(self, plan: Plan) -> None:
        """Another cluster's folder has units of the same names. Its sync must not delete unasked."""
        root = plan.rendered.unit
        if (live := self._live.get(root.id)) is None:
            return
        names = {(manifest.id.kind, manifest.id.name) for manifest in plan.rendered.objects}
        is_related = root.manifest or any((one.kind, one.name) in names for one in live.objects)
        if live.path != root.path or (live.objects and not is_related):
            self._other_origin = Origin(f"Flux's {live.id}", live.path)

    def _left_git(self, plan: Plan, live: LiveKustomization, edition: str) -> list[_Candidate]:
        due = self._inventory.from_flux.get(edition)
        if due == []:
            return []
        in_git = {step.id for step in plan.steps}
        in_git.update(change.id for change in plan.changes if change.action is Action.SKIPPED)
        return [
            _Candidate(one, live.objects[one], wanted=False)
            for one in due or live.objects
            if one not in in_git
            and kind_of(one) != KUSTOMIZATION
            and Address(plan.target.cluster, one) not in self._inventory.objects
        ]

    def _wanted(self, plan: Plan) -> list[_Candidate]:
        """From any of Flux's inventories, as a unit may have been renamed or split."""
        unit = plan.rendered.unit
        return [
            _Candidate(step.id, step.resource.api_version, wanted=True)
            for step in plan.steps
            if plan.address(step) not in self._inventory.objects
            and step.owner == unit.id
            and (destination_of(unit), step.id) in self._tracked
        ]

    def _take(self, plan: Plan, one: _Candidate) -> Entry | None:
        """With the unit's own rights. None for an object that is gone, or is somebody else's."""
        client, unit = plan.target.client, plan.rendered.unit
        group, kind, namespace, name = one.id
        with plan.target.contained():
            resource = client.discovery.find(one.api_version, kind) or client.discovery.find_any(group, kind)
            # Any other spelling would give the object a second entry, which Git does not seem to want.
            if not resource or resource.namespaced != bool(namespace):
                return None
            body = client.get(resource, namespace, name)
            if body is None or not self._may_have(unit, one, live := metadata_of(body)):
                return None
            directives = Directives.of_live(live)
            stays_as_it_is = directives.hands_off if one.wanted else directives.never_pruned
            if self._writes and not stays_as_it_is and not self._instance.has_labelled(live):
                # A UID cannot be changed, so this fails on an object that has been created anew.
                identity = {"name": name, "namespace": namespace, "uid": live.uid}
                patch = {"metadata": {**identity, "labels": self._instance.labels}}
                client.merge(resource, patch, secret=True)
        # Nothing says which of its values Flux took from a Secret.
        secret = bool(unit.variable_sources or plan.is_secret) and not resource.is_secret
        deletion: Deletion = "never" if directives.never_pruned else ""
        return Entry(unit.id, resource.api_version, deletion, live.uid, secret=secret)

    def _may_have(self, unit: Unit, one: _Candidate, live: Metadata) -> bool:
        """A tenant's wish for an object is no claim to it."""
        labels = live.labels or {}
        if INSTANCE_NAME in labels and not self._instance.has_labelled(live):
            return False
        return owner_of(labels) == unit.id or (one.wanted and unit.account is None)
