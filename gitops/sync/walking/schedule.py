"""Which units may start. Units become known as their parents are applied."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable

from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import ObjectId
from gitops.render.units import graph
from gitops.render.units.unit import Unit, UnitId
from gitops.sync.reporting.report import Outcome, UnitReport
from gitops.sync.walking.ready_expression import is_satisfied

# What becomes of a unit that needs one with this outcome. The gravest comes first.
_PASSED_ON = {
    Outcome.FAILED: Outcome.BLOCKED,
    Outcome.UNHEALTHY: Outcome.BLOCKED,
    Outcome.BLOCKED: Outcome.BLOCKED,
    Outcome.PROGRESSING: Outcome.WAITING,
    Outcome.SUSPENDED: Outcome.WAITING,
    Outcome.WAITING: Outcome.WAITING,
    Outcome.SKIPPED: Outcome.SKIPPED,
}


class Schedule:
    """Flux lets units that leave out a `dependsOn` converge by retrying. One sync gets the same result in
    two ways: a unit whose inputs no applied unit holds goes after the others, and one that lacked a
    namespace, a kind or an input goes again once another unit has provided it.
    """

    def __init__(self, unknown_inputs: Callable[[Unit], list[ObjectId]], *, lenient: bool = False) -> None:
        """`lenient` is for a sync that cannot make a dependency healthy, and so does not wait for that."""
        self.units: dict[UnitId, Unit] = {}
        self.ready: deque[Unit] = deque()
        # The units that a `readyExpr` has kept from starting.
        self.refusals: dict[UnitId, UnitReport] = {}
        self._unknown_inputs = unknown_inputs
        self._lenient = lenient
        self._concluded: dict[UnitId, UnitReport] = {}
        self._dependants: dict[UnitId, list[Unit]] = defaultdict(list)
        self._unmet: dict[UnitId, int] = {}
        self._postponed: list[Unit] = []
        self._outside_inputs: set[ObjectId] = set()
        self._lacking: dict[UnitId, set[ObjectId]] = {}
        self._provided: set[ObjectId] = set()
        self._retried_for: dict[UnitId, set[ObjectId]] = defaultdict(set)

    def add(self, units: Iterable[Unit], *, alone: bool = False) -> None:
        """With `alone`, a unit does not wait for one that has not been added."""
        units = list(units)
        self.units.update((unit.id, unit) for unit in units)
        for unit in units:
            needs = {need for need in unit.dependencies if not alone or need in self.units}
            unmet = [need for need in needs if not self._is_met(unit, need)]
            self._unmet[unit.id] = len(unmet)
            for need in unmet:
                self._dependants[need].append(unit)
            if not unmet:
                self._release(unit)

    def conclude(self, unit: Unit, report: UnitReport) -> None:
        """Let those of its dependants start to whom this is enough. It may conclude again."""
        self._concluded[unit.id] = report
        for dependant in self._dependants.pop(unit.id, ()):
            if not self._is_met(dependant, unit.id):
                self._dependants[unit.id].append(dependant)
                continue
            self._unmet[dependant.id] -= 1
            if not self._unmet[dependant.id]:
                self._release(dependant)

    def _is_met(self, unit: Unit, need: UnitId) -> bool:
        if (report := self._concluded.get(need)) is None:
            return False
        if self._lenient and report.outcome in (Outcome.PROGRESSING, Outcome.UNHEALTHY):
            return True
        try:
            if is_satisfied(unit, self.units[need], report):
                return True
            if report.outcome is Outcome.APPLIED:
                error = GitopsError(f"its readyExpr for {need} is false", location=unit.locate("dependsOn"))
                self.refusals[unit.id] = UnitReport(str(unit.id), Outcome.WAITING, errors=[error])
        except GitopsError as error:
            self.refusals[unit.id] = UnitReport(str(unit.id), Outcome.FAILED, errors=[error])
        return False

    def retry_the_lacking(self) -> None:
        """A unit has become healthy, and its operator may have created what others lacked."""
        for unit in [unit for unit in self._lacking if self._concluded[unit].errors]:
            del self._lacking[unit]
            self.ready.append(self.units[unit])

    def provide(self, things: Iterable[ObjectId]) -> None:
        self._provided.update(things)

    def note_lack(self, unit: UnitId, things: Iterable[ObjectId]) -> None:
        if untried := set(things) - self._retried_for.get(unit, set()):
            self._lacking[unit] = untried

    def revive(self) -> bool:
        """Call when nothing is ready or running. False when no unit could get further now."""
        for unit, lacks in list(self._lacking.items()):
            if arrived := lacks & self._provided:
                self._retried_for[unit] |= arrived
                del self._lacking[unit]
                self.ready.append(self.units[unit])
        postponed, self._postponed = self._postponed, []
        for waiter in postponed:
            self._release(waiter)
        if not self.ready:
            self._outside_inputs.update(*map(self._unknown_inputs, self._postponed))
            self.ready.extend(self._postponed)
            self._postponed.clear()
        return bool(self.ready)

    def _release(self, unit: Unit) -> None:
        self.refusals.pop(unit.id, None)
        inputs_known = self._outside_inputs.issuperset(self._unknown_inputs(unit))
        (self.ready if inputs_known else self._postponed).append(unit)


def account_for_all(units: dict[UnitId, Unit], tried: dict[UnitId, UnitReport]) -> dict[UnitId, UnitReport]:
    """A report for every unit, in dependency order. Those that were not tried say what stopped them."""
    order, problems = graph.order(dict(sorted(units.items())))
    reports: dict[UnitId, UnitReport] = {}
    for unit_id in order:
        unit, name = units[unit_id], str(unit_id)
        if unit_id in tried:
            reports[unit_id] = tried[unit_id]
        elif unit.spec.suspend:
            reports[unit_id] = UnitReport(name, Outcome.SUSPENDED)
        elif problem := problems.get(unit_id):
            reports[unit_id] = UnitReport(
                name, Outcome.FAILED, errors=[problem.at(None, f"Kustomization/{name}")]
            )
        else:
            needs = [reports[need] for need in (*unit.ancestors[-1:], *unit.dependencies) if need in reports]
            reports[unit_id] = _stopped_by(name, needs)
    return reports


def _stopped_by(name: str, needs: list[UnitReport]) -> UnitReport:
    for outcome, passed_on in _PASSED_ON.items():
        if cause := next((need for need in needs if need.outcome is outcome), None):
            return UnitReport(name, passed_on, f"needs {cause.name} ({cause.outcome})")
    return UnitReport(
        name, Outcome.WAITING, "the variables that declare it came after its parent was applied"
    )
