import random

import pytest

from gitops.render.units.spec import Dependency, SourceRef, Spec
from gitops.render.units.unit import Unit, UnitId
from gitops.sync.reporting.report import Outcome, UnitReport
from gitops.sync.walking.schedule import Schedule, account_for_all


def random_units(rng):
    names = [f"u{n}" for n in range(12)]
    units = []
    for index, name in enumerate(names):
        choices = names if rng.random() < 0.1 else names[:index]
        needs = rng.sample(
            [*choices, "missing"] if rng.random() < 0.1 else choices, k=min(index, rng.randrange(3))
        )
        spec = Spec(SourceRef("GitRepository", "own"), depends_on=tuple(map(Dependency, needs)))
        units.append(Unit(UnitId("ns", name), spec))
    rng.shuffle(units)
    return units


@pytest.mark.parametrize("seed", range(100))
def test_a_unit_starts_exactly_when_all_it_needs_is_applied(seed):
    rng = random.Random(seed)
    units = random_units(rng)
    schedule = Schedule(lambda unit: [unit.source] if unit.id.name.endswith("1") else [])
    schedule.add(units)
    tried, applied = {}, set()
    while schedule.ready or schedule.revive():
        unit = schedule.ready.popleft()
        assert unit.id not in tried
        assert applied.issuperset(unit.dependencies)
        tried[unit.id] = UnitReport(str(unit.id), Outcome.FAILED if rng.random() < 0.15 else Outcome.APPLIED)
        if tried[unit.id].outcome is Outcome.APPLIED:
            applied.add(unit.id)
        schedule.conclude(unit, tried[unit.id])

    reports = {report.name: report for report in account_for_all(schedule.units, tried).values()}
    for unit in units:
        assert (unit.id in tried) == applied.issuperset(unit.dependencies)
        if unit.id not in tried:
            report = reports[str(unit.id)]
            assert report.errors or (report.outcome is Outcome.BLOCKED and report.reason)
