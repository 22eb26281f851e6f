"""Flux, as one sync meets it."""

from gitops.cluster.client import Client
from gitops.manifest.errors import GitopsError
from gitops.render.pipeline import Rendered
from gitops.render.units.unit import UnitId
from gitops.sync.instance import Instance
from gitops.sync.planning.step import Plan
from gitops.sync.pruning.verdicts import Verdict
from gitops.sync.reporting.report import Action, Report
from gitops.sync.requests import Requests
from gitops.sync.rules import Mode, Rules
from gitops.sync.state.inventory import Address, Inventory
from gitops.sync.takeover.adoption import Adopter
from gitops.sync.takeover.guard import Guard
from gitops.sync.takeover.kustomizations import LiveKustomization, list_kustomizations
from gitops.sync.takeover.notices import left_behind, silenced
from gitops.sync.takeover.unseen import Unseen
from gitops.sync.targets import FATAL


class Flux:
    """Call `begin` at the start of each sync."""

    def __init__(self, client: Client, instance: Instance, default_namespace: str) -> None:
        self._client, self._instance, self._default_namespace = client, instance, default_namespace
        self._silenced: dict[str, list[str]] = {}  # for the last revision

    def begin(self, inventory: Inventory, rules: Rules) -> None:
        self._inventory = inventory
        # A dry run shows what a sync would do. `diff` and observing are for the time before the switch too.
        self._refuses = rules.mode is not Mode.OBSERVE and not rules.allow_masks
        self._warnings: dict[UnitId, list[str]] = {}
        self._unseen: Unseen | None = None
        found = self._list("")
        if isinstance(found, GitopsError):
            lists = {name: self._list(name) for name in {self._instance.namespace, self._default_namespace}}
            seen = {name: live for name, live in lists.items() if isinstance(live, dict)}
            self._unseen = Unseen(f"cannot tell what Flux runs in this cluster: {found.cause}", seen)
            found = {unit: one for live in seen.values() for unit, one in live.items()}
        self._is_installed, self._live = found is not None, found or {}
        self._guard = Guard(self._live, self._default_namespace)
        self._adopter = Adopter(self._live, inventory, self._instance, writes=rules.writes)

    def check(self, rendered: Rendered) -> None:
        """Raises unless the unit may be applied."""
        if not self._refuses:
            return
        if self._unseen:
            self._unseen.check_unit(rendered.unit)
        self._guard.check(rendered)

    def adopt(self, plan: Plan, requests: Requests) -> None:
        """Raises, as `check` does, for what only the live objects show."""
        if self._unseen and self._refuses:
            self._unseen.check_objects(plan, self._inventory, requests)
        if self._live:
            unit = plan.rendered.unit
            self._warnings[unit.id] = self._adopter.adopt(plan, self._guard.counterpart(unit), requests)

    def temper(self, address: Address, verdict: Verdict) -> Verdict:
        """The verdict on an object that has left Git, with what Flux adds to it."""
        if not self._is_installed or verdict.action not in (Action.DELETED, Action.HELD):
            return verdict
        if self._unseen:
            verdict = self._unseen.hold_container(address, verdict)
        verdict = self._guard.hold_container(address, verdict)
        if not self._refuses:
            return verdict
        remote = self._inventory.units[self._inventory.objects[address].unit].access.kubeconfig
        return self._guard.spare_tracked(address, remote[:2] if remote else None, verdict)

    def add_warnings(self, report: Report, *, is_partial: bool) -> None:
        for one in report.units:
            one.warnings += self._warnings.get(one.unit.id, ()) if one.unit else ()
        general = report.units[0].warnings
        if self._unseen:
            general.append(self._unseen.cause)
        elif self._is_installed and not is_partial:
            if report.revision not in self._silenced:
                self._silenced = {report.revision: list(silenced(self._client))}
            general += [*left_behind(self._live, report), *self._silenced[report.revision]]

    def _list(self, namespace: str) -> dict[UnitId, LiveKustomization] | GitopsError | None:
        try:
            return list_kustomizations(self._client, namespace)
        except FATAL:
            raise
        except GitopsError as error:
            return error
