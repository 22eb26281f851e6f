"""The order of units, and what makes one impossible."""

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter

from gitops.manifest.errors import GitopsError, did_you_mean
from gitops.render.unit import Unit, UnitId


def order(units: Mapping[UnitId, Unit]) -> tuple[list[UnitId], dict[UnitId, GitopsError]]:
    """Every unit, after its parent and its dependencies; and those whose `dependsOn` cannot be met."""
    problems = {unit.id: problem for unit in units.values() if (problem := _missing_dependency(unit, units))}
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


def _missing_dependency(unit: Unit, units: Mapping[UnitId, Unit]) -> GitopsError | None:
    for index, need in enumerate(unit.dependencies):
        if need not in units:
            return GitopsError(
                f"depends on {need}, which no rendered unit declares",
                location=unit.locate("dependsOn", index),
                hint=did_you_mean(str(need), map(str, units)),
            )
    return None
