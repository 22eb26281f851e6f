"""The order of units, and what makes one impossible."""

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter

from gitops.manifest.errors import GitopsError, did_you_mean
from gitops.render.units.unit import Unit, UnitId

# A hint compares the name with every other, and one broken parent can leave thousands missing.
MAX_HINTS = 10


def order(units: Mapping[UnitId, Unit]) -> tuple[list[UnitId], dict[UnitId, GitopsError]]:
    """Every unit, after its parent and its dependencies; and those whose `dependsOn` cannot be met."""
    problems = _missing_dependencies(units)
    needs = {
        unit.id: [need for need in (*unit.ancestors[-1:], *unit.dependencies) if need in units]
        for unit in units.values()
    }
    while True:
        try:
            return list(TopologicalSorter(needs).static_order()), problems
        except CycleError as error:
            cycle = error.args[1][::-1]
            cause = "dependency cycle: " + " -> ".join(map(str, cycle))
            for member in cycle:
                problems[member] = GitopsError(cause, location=units[member].locate("dependsOn"))
                needs[member] = []


def _missing_dependencies(units: Mapping[UnitId, Unit]) -> dict[UnitId, GitopsError]:
    problems = {}
    hints: dict[UnitId, str | None] = {}
    for unit in units.values():
        for index, need in enumerate(unit.dependencies):
            if need in units:
                continue
            if need not in hints and len(hints) < MAX_HINTS:
                hints[need] = did_you_mean(str(need), map(str, units))
            problems[unit.id] = GitopsError(
                f"depends on {need}, which no rendered unit declares",
                location=unit.locate("dependsOn", index),
                hint=hints.get(need),
            )
            break
    return problems
