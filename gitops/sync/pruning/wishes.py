"""Whose wish keeps an object. A tenant's keeps only what its account could write itself."""

from collections.abc import Iterable

from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import ObjectId
from gitops.render.units.unit import Unit, UnitId
from gitops.sync.planning.survey import Survey, Want
from gitops.sync.pruning.verdicts import PruneRules
from gitops.sync.state.inventory import Access, Address
from gitops.sync.targets import Targets


class Wishes:
    def __init__(self, rules: PruneRules, survey: Survey, targets: Targets) -> None:
        self._rules, self._survey, self._targets = rules, survey, targets
        self._inventory = rules.inventory
        self._rights: dict[tuple[Access, Address], bool] = {}

    def keeping(self, address: Address) -> Want | None:
        """The wish of the object's own unit, if it has one, or else of any that counts."""
        owner = self._inventory.objects[address].unit
        wants = sorted(self._survey.wants(address), key=lambda want: want.unit.id != owner)
        return next(
            (
                want
                for want in wants
                # The API groups of a unit that was applied are real ones, and no slips.
                if (want.unit.id not in self._rules.applied or want.manifest.id.group == address.id.group)
                and (self._counts(want.unit, address) or self._may_be_renamed(owner, want.unit))
            ),
            None,
        )

    def doubt(self, address: Address) -> UnitId | None:
        """A unit that cannot be rendered, and to which the object may have moved."""
        return self._first_that_counts(self._survey.unknown.values(), address)

    def late_successor(self, address: Address) -> UnitId | None:
        """A unit that is to replace this generated object, and has not been applied."""
        units = (want.unit for want in self._survey.successors(address))
        late = (unit for unit in units if unit.id not in self._rules.applied)
        return self._first_that_counts(late, address)

    def inside(self, container: Address) -> ObjectId | None:
        """A wanted object in a namespace or of a kind."""
        for unit, manifest in self._survey.wants_inside(*container):
            if unit.account is None or self._may_write(unit, Address(container.cluster, manifest.id)):
                return manifest.id
        return None

    def _first_that_counts(self, units: Iterable[Unit], address: Address) -> UnitId | None:
        return next((unit.id for unit in units if self._counts(unit, address)), None)

    def _counts(self, unit: Unit, address: Address) -> bool:
        peers = (None, self._inventory.access_to(address).account)
        return (
            unit.id == self._inventory.objects[address].unit
            or unit.account in peers
            or self._may_write(unit, address)
        )

    def _may_be_renamed(self, owner: UnitId, unit: Unit) -> bool:
        """The platform has declared `unit` as `owner` left, and its account may not have its rights yet."""
        record, present = self._inventory.units.get(unit.id), self._rules.present
        above = (present[ancestor] for ancestor in unit.ancestors if ancestor in present)
        is_new = record is None or not record.completed
        return owner not in present and is_new and not any(ancestor.account for ancestor in above)

    def _may_write(self, unit: Unit, address: Address) -> bool:
        group, kind, namespace, name = address.id
        try:
            access = Access.of(unit)
            if (access, address) not in self._rights:
                target = self._targets.of(access)
                resource = target.client.discovery.find_any(group, kind)
                self._rights[access, address] = (
                    target.cluster == address.cluster
                    and resource is not None
                    and target.client.can("patch", resource, namespace, name)
                )
            return self._rights[access, address]
        except GitopsError:
            return True  # Deleting needs proof.
