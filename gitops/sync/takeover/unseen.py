"""For a user who may not list Flux's Kustomizations everywhere: what those out of sight might run."""

from collections.abc import Container
from typing import NamedTuple

from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import mapping_at
from gitops.render.units.unit import Unit, UnitId
from gitops.sync.applying.stages import CRD, NAMESPACE, kind_of
from gitops.sync.instance import INSTANCE_NAME
from gitops.sync.planning.step import Plan, Step
from gitops.sync.pruning.verdicts import Verdict
from gitops.sync.reporting.report import Action
from gitops.sync.requests import Requests
from gitops.sync.state.inventory import OWN_CLUSTER, Address, Inventory
from gitops.sync.takeover.kustomizations import owner_of

_HINT = "gitops must be able to list kustomizations.kustomize.toolkit.fluxcd.io in {}"


class Unseen(NamedTuple):
    cause: str
    seen: Container[str]  # the namespaces whose Kustomizations were listed

    def check_unit(self, unit: Unit) -> None:
        """A root that no Kustomization describes is judged by its objects alone."""
        if unit.manifest and unit.id.namespace not in self.seen:
            raise GitopsError(self.cause, hint=_HINT.format(unit.id.namespace))

    def check_objects(self, plan: Plan, inventory: Inventory, requests: Requests) -> None:
        """Flux labels all that it applies."""

        def flux_owner(step: Step) -> UnitId | None:
            with plan.target.contained():
                live = plan.target.client.get(step.resource, step.id.namespace, step.id.name)
            labels = mapping_at(live, "metadata", "labels")
            return owner if (owner := owner_of(labels)).name and INSTANCE_NAME not in labels else None

        new = [step for step in plan.steps if plan.address(step) not in inventory.objects]
        for step, owner in requests.each(flux_owner, new):
            if isinstance(owner, GitopsError):
                raise GitopsError(f"cannot tell whether Flux applies {step.id}: {owner.cause}")
            if owner and owner.namespace not in self.seen:
                cause = f"Flux may still apply {step.id}, as part of {owner}"
                raise GitopsError(cause, hint=_HINT.format(owner.namespace))

    def hold_container(self, address: Address, verdict: Verdict) -> Verdict:
        if address.cluster != OWN_CLUSTER or kind_of(address.id) not in (CRD, NAMESPACE):
            return verdict
        if verdict.action is Action.HELD or address.id.name in self.seen:
            return verdict
        return Verdict(Action.HELD, "deleting it may delete Flux's Kustomizations, which cannot be listed")
