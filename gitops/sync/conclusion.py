"""What follows the applies: pruning, storing the state, and a report that accounts for every unit."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from gitops.manifest.redaction import Redactor
from gitops.manifest.tracing import span
from gitops.render.repository import Repository
from gitops.render.units.unit import Unit, UnitId
from gitops.sync.planning.survey import Survey
from gitops.sync.pruning.deletion import Deleter
from gitops.sync.pruning.pruner import Pruned, Pruner
from gitops.sync.pruning.verdicts import PruneRules
from gitops.sync.pruning.wishes import Wishes
from gitops.sync.reporting.report import Outcome, Report, UnitReport
from gitops.sync.state.inventory import Origin, Terms
from gitops.sync.walking.schedule import account_for_all
from gitops.sync.walking.walk import Parts, Walk


class Scope(NamedTuple):
    """What is synced: the root of a repository, or for a preview one unit, alone or with those below it."""

    repository: Repository
    top: Unit
    origin: Origin
    revision: str = ""
    is_partial: bool = False
    recursive: bool = True

    @property
    def tops(self) -> list[Unit]:
        """Where a survey starts. A unit that was found in the repository has the rest of it around it."""
        return [self.top, self.repository.root] if self.top.ancestors else [self.top]


class Conclusion:
    def __init__(self, scope: Scope, parts: Parts, walk: Walk, survey: Callable[[], Survey]) -> None:
        self._scope, self._parts, self._walk, self._make_survey = scope, parts, walk, survey
        self._inventory = parts.store.inventory
        self._rules = parts.gate.rules

    @cached_property
    def _survey(self) -> Survey:
        survey = self._make_survey()
        self._walk.secret_values |= survey.secret_values
        return survey

    def reach(self, deleter: Deleter) -> Report:
        walk = self._walk
        units = walk.schedule.units
        if not self._scope.is_partial and any(unit not in walk.applied for unit in units):
            # With those below units that were not applied, or a dependency on one would seem missing.
            units = self._survey.units | units
        reports = account_for_all(units, walk.schedule.refusals | walk.reports)
        self._inventory.adopt(walk.claimed)
        with span("prune"):
            pruned = self._prune(deleter, reports)
        if self._rules.writes:
            if self._rules.vital and (pruned.held or not self._rules.vital <= self._inventory.vital):
                self._inventory.protect(deleter.vital.objects)
            self._store(pruned, units)
        for unit_id in dict.fromkeys([*pruned.changes, *pruned.errors]):
            report = reports.setdefault(unit_id, UnitReport(str(unit_id), Outcome.REMOVED))
            report.changes += pruned.changes[unit_id]
            report.errors += pruned.errors[unit_id]
        secrets = Redactor(walk.secret_values)
        for unit_id, report in reports.items():
            record = self._inventory.units.get(unit_id)
            report.unit, report.revision = units.get(unit_id), record.revision if record else ""
            report.taken = report.unit is None or bool(report.errors) or self._rules.takes(report.unit)
            report.redact(secrets)
        return Report(self._scope.revision, list(reports.values()), self._rules.writes)

    def _prune(self, deleter: Deleter, reports: dict[UnitId, UnitReport]) -> Pruned:
        scope, walk, gate = self._scope, self._walk, self._parts.gate
        unclaimed = [address for address in self._inventory.objects if address not in walk.claimed]
        if not unclaimed:
            return Pruned()
        maybe_wanted = self._survey.behind_masks(unclaimed)
        unclaimed = [address for address in unclaimed if address not in maybe_wanted]
        # Until its new objects are healthy or given up on, a unit keeps its old ones.
        applied = {
            unit
            for unit in walk.applied
            if not (self._rules.writes and reports[unit].outcome is Outcome.PROGRESSING)
        }
        root = None if scope.is_partial else scope.top.id
        present = self._survey.units | walk.schedule.units
        empty = walk.empty | {unit.id for unit in self._survey.empty if self._rules.takes(unit)}
        rules = PruneRules(
            self._inventory, present, applied, empty, root, self._rules.prune_root, self._parts.flux.temper
        )
        wishes = Wishes(rules, self._survey, self._parts.targets)
        pruner = Pruner(rules, wishes, deleter, gate.control, deletes=self._rules.writes)
        # Stored first, so that a crash among the deletions does not lose what the applies have learnt.
        return pruner.prune(unclaimed, before_deleting=self._parts.store.save)

    def _store(self, pruned: Pruned, units: dict[UnitId, Unit]) -> None:
        inventory, control = self._inventory, self._parts.gate.control
        for unit in units.values():
            if unit.id not in self._walk.applied and not unit.problem:
                # A pause of the whole instance says nothing of what is to become of one unit.
                suspended = unit.spec.suspend or str(unit.id) in control.suspended_units
                inventory.amend(unit.id, Terms.of(unit, suspended=suspended))
        inventory.confirm(pruned.amended)
        inventory.forget(pruned.forgotten)
        inventory.hold(pruned.held)
        inventory.settle_units(units.keys())
        # After a crash during a move, an object's labels may name a unit that has no entries.
        if inventory.objects.keys() <= self._walk.claimed:
            inventory.forget_units(present=units)
        self._parts.store.save()
