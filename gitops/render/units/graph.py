"""The order of units, and what makes one impossible."""

from collections.abc import Iterator, Mapping
from graphlib import TopologicalSorter

from gitops.manifest.errors import GitopsError, did_you_mean
from gitops.render.units.unit import Unit, UnitId

# A hint compares the name with every other, and one broken parent can leave thousands missing.
MAX_HINTS = 10
MAX_CYCLE_NAMES = 20


def order(units: Mapping[UnitId, Unit]) -> tuple[list[UnitId], dict[UnitId, GitopsError]]:
    """Every unit, after its parent and its dependencies; and those whose `dependsOn` cannot be met."""
    problems = _missing_dependencies(units)
    needs = {
        unit.id: [need for need in (*unit.ancestors[-1:], *unit.dependencies) if need in units]
        for unit in units.values()
    }
    for cycle in _cycles(needs):
        names = list(map(str, cycle[:MAX_CYCLE_NAMES])) + ["..."] * (len(cycle) > MAX_CYCLE_NAMES)
        cause = "dependency cycle: " + " -> ".join([*names, names[0]])
        for member in cycle:
            problems[member] = GitopsError(cause, location=units[member].locate("dependsOn"))
            needs[member] = []
    return list(TopologicalSorter(needs).static_order()), problems


def _cycles(needs: Mapping[UnitId, list[UnitId]]) -> list[list[UnitId]]:
    """Cycles that share no unit, and without whose units there is none. It follows each need once."""
    cycles = []
    seen: set[UnitId] = set()
    trail: dict[UnitId, Iterator[UnitId]] = {}  # the way to the unit at hand, each with its untried needs
    starts = iter(needs)
    while (need := next(next(reversed(trail.values()), starts), None)) or trail:
        if need is None:
            trail.popitem()
        elif need in trail:
            cycle = []
            while need in trail:
                cycle.append(trail.popitem()[0])
            cycles.append(cycle[::-1])
        elif need not in seen:
            seen.add(need)
            trail[need] = iter(needs[need])
    return cycles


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
