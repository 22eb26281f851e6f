"""Which unit has an object that several want. Equal copies are shared, and a differing one fails."""

from collections.abc import Callable
from functools import cached_property

from gitops.manifest.errors import GitopsError, Location
from gitops.manifest.objects import Manifest
from gitops.manifest.redaction import MASK
from gitops.render.units.ownership import unowned
from gitops.render.units.unit import Account, UnitId
from gitops.sync.planning.payload import with_owner
from gitops.sync.planning.step import Plan, Step
from gitops.sync.planning.survey import Survey
from gitops.sync.state.inventory import Address, Entry, Inventory
from gitops.sync.state.marks import Marks


class DifferingCopyError(GitopsError):
    """Another unit has the object, with other content."""


class Claims:
    """The unit that has applied an object keeps it while it wants it. A new object goes to the first."""

    def __init__(self, inventory: Inventory, marks: Marks, look_ahead: Callable[[], Survey]) -> None:
        self._inventory = inventory
        self._marks = marks
        self._look_ahead = look_ahead
        # What a tenant has only rendered binds no other account.
        self._first: dict[tuple[Address, Account | None], Step] = {}

    @cached_property
    def _survey(self) -> Survey:
        return self._look_ahead()

    def claim(self, step: Step, plan: Plan) -> Step:
        """The step as it is to be sent. A shared object keeps its owner's labels, or they would flap."""
        address, account = plan.address(step), plan.rendered.unit.account
        entry = self._inventory.objects.get(address)
        if entry and entry.uid:
            if entry.unit == step.owner:
                return step
            if MASK in str(step.owner):  # in a preview, which cannot tell that it is another unit
                return _owned_by(entry.unit, step)
            if shared := self._shared_with_owner(step, address, entry):
                return shared
        first = self._first.get((address, None)) or self._first.setdefault((address, account), step)
        if not _same(first.manifest, step.manifest):
            raise _differs(first.owner, first.manifest.origin)
        return step._replace(payload=first.payload, owner=first.owner)

    def _shared_with_owner(self, step: Step, address: Address, entry: Entry) -> Step | None:
        """None when the owner no longer wants the object, which then moves."""
        theirs = self._survey.want_of(entry.unit, address)
        if theirs is None and self._survey.unknown.keys().isdisjoint(self._inventory.lineage(entry.unit)):
            return None
        shared = _owned_by(entry.unit, step)
        if theirs is None:
            if self._marks.digest(shared.payload, shared.ignored) != entry.digest:
                raise _differs(entry.unit, None)
        elif not _same(theirs.manifest, step.manifest) and not _same(
            self._survey.pinned(theirs), step.manifest
        ):
            raise _differs(entry.unit, theirs.manifest.origin)
        return shared


def _owned_by(unit: UnitId, step: Step) -> Step:
    return step._replace(payload=with_owner(step.payload, unit), owner=unit)


def _same(one: Manifest, other: Manifest) -> bool:
    return one is other or unowned(one.body) == unowned(other.body)


def _differs(owner: UnitId, origin: Location | None) -> GitopsError:
    where = f"declared at {origin}" if origin else "which cannot be rendered to see if it still wants it"
    return DifferingCopyError(f"differs from the same object in unit {owner}, {where}")
