"""What is to become of an object that no unit wants. Decided from the inventory and the units alone."""

from collections.abc import Callable, Mapping, Set
from typing import NamedTuple

from gitops.render.units.unit import Unit, UnitId
from gitops.sync.applying.stages import CASCADES, kind_of
from gitops.sync.directives import Directives
from gitops.sync.reporting.report import Action
from gitops.sync.state.inventory import Address, Entry, Inventory


class Verdict(NamedTuple):
    action: Action  # DELETED, HELD, KEPT or RELEASED
    reason: str = ""
    doubtful: bool = False


class PruneRules(NamedTuple):
    """`present` are the units in Git. `root` is None when only a part of the repository was looked at."""

    inventory: Inventory
    present: Mapping[UnitId, Unit]
    applied: Set[UnitId]  # in full, by this sync
    empty: Set[UnitId]  # those of this instance that build nothing, applied or not
    root: UnitId | None
    prune_root: bool
    # What Flux, in the same cluster, adds to a verdict.
    temper: Callable[[Address, Verdict], Verdict] = lambda _, verdict: verdict

    def in_charge(self, entry: Entry) -> UnitId | None:
        """The entry's unit, or the nearest one above it that is still in Git."""
        return next((unit for unit in self.inventory.lineage(entry.unit) if unit in self.present), self.root)

    def empty_newcomer(self) -> UnitId | None:
        """A new unit that builds nothing, which may be a renamed one with the wrong path."""
        records = self.inventory.units
        newcomers = (unit for unit in self.empty if unit not in records or records[unit].newcomer)
        return min(newcomers, default=None)

    def judge(self, address: Address, entry: Entry, doubt: UnitId | None) -> Verdict | None:
        """None when this sync cannot decide. `doubt` cannot be rendered, and might want the object."""
        in_charge = self.in_charge(entry)
        if in_charge is None:
            return None
        unit = self.present[in_charge]
        if in_charge not in self.applied:
            return self._standing_hold(address, unit, doubt)
        if in_charge == self.root and not self.prune_root:
            return Verdict(Action.KEPT, "the root unit prunes only with --prune")
        if reason := self._reason_to_release(entry, unit):
            # Released for good, it could not be told any more whose it is when its new unit is mended.
            return None if doubt else Verdict(Action.RELEASED, reason)
        if doubt:
            return _doubted(doubt)
        if earlier := self.inventory.foreign.get(address):
            return Verdict(Action.HELD, f"it was applied from {earlier}")
        if entry.deletion == "allowed" or (
            unit.manifest and Directives.of(unit.manifest.body).allows_deleting(address.id)
        ):
            return Verdict(Action.DELETED)
        if in_charge in self.empty:
            return Verdict(Action.HELD, f"the build of unit {unit.id} is empty")
        if kind_of(address.id) in CASCADES:
            return Verdict(Action.HELD, "deleting it deletes what it holds")
        return Verdict(Action.DELETED)

    def _standing_hold(self, address: Address, in_charge: Unit, doubt: UnitId | None) -> Verdict | None:
        """A unit that is not applied starts no deletion, but one that was held still awaits its answer."""
        hold, entry = self.inventory.held.get(address), self.inventory.objects[address]
        if not hold or self.root is None or self._reason_to_release(entry, in_charge):
            return None
        return _doubted(doubt) if doubt else Verdict(Action.HELD, hold.reason, hold.doubtful)

    def _reason_to_release(self, entry: Entry, in_charge: Unit) -> str | None:
        if entry.deletion == "never":
            return "it is marked not to be pruned"
        for removed in self.inventory.lineage(entry.unit):
            if removed == in_charge.id:
                break
            record = self.inventory.units.get(removed)
            if record is None or (record.terms.parent and record.terms.when_removed == "orphan"):
                return f"unit {removed} orphans its objects"
        return (
            f"unit {in_charge.id} does not prune" if in_charge.manifest and not in_charge.spec.prune else None
        )


def _doubted(unit: UnitId) -> Verdict:
    return Verdict(Action.HELD, f"unit {unit} cannot be rendered, and it may have moved there", True)
