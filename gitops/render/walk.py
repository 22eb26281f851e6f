"""Rendering a whole repository without applying it."""

from collections import defaultdict, deque
from typing import NamedTuple

from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import ObjectId
from gitops.render import graph
from gitops.render.pipeline import Rendered
from gitops.render.repository import Repository
from gitops.render.unit import Unit, UnitId


class Outcome(NamedTuple):
    """`rendered` is None when the unit could not be built. It can be built and still have errors."""

    unit: Unit
    rendered: Rendered | None
    errors: list[GitopsError]


def render_all(repository: Repository) -> list[Outcome]:
    """Every unit, in dependency order. A broken unit does not stop the others."""
    outcomes = render_below(repository, repository.root)
    ordered, problems = graph.order({unit_id: outcome.unit for unit_id, outcome in outcomes.items()})
    for unit_id, problem in problems.items():
        outcomes[unit_id].errors.append(problem)
    return [outcomes[unit_id] for unit_id in ordered]


def render_below(repository: Repository, top: Unit) -> dict[UnitId, Outcome]:
    """`top` and its descendants, each rendered after the units that supply its variables."""
    outcomes: dict[UnitId, Outcome] = {}
    # Each unit is tried once the sources that it names are known, or else when nothing more can be learnt.
    ready = deque([top])
    waiting: dict[UnitId, Unit] = {}
    awaited: defaultdict[ObjectId, list[UnitId]] = defaultdict(list)
    while ready or waiting:
        if ready:
            unit = ready.popleft()
            if missing := repository.unknown_inputs(unit):
                waiting[unit.id] = unit
                awaited[missing[0]].append(unit.id)
                continue
        else:
            unit = waiting.pop(_most_independent(waiting))
        try:
            rendered = repository.render(unit)
            ready.extend(repository.accept(rendered))
        except GitopsError as error:
            outcomes[unit.id] = Outcome(unit, None, [error])
            continue
        outcomes[unit.id] = Outcome(unit, rendered, [])
        for supplied in rendered.catalog:
            ready.extend(waiting.pop(waiter) for waiter in awaited.pop(supplied, ()) if waiter in waiting)
    return outcomes


def _most_independent(waiting: dict[UnitId, Unit]) -> UnitId:
    """The first waiting unit, or the one that it depends on, which may be what supplies it."""
    unit = next(iter(waiting.values()))
    visited = {unit.id}
    while need := next((need for need in unit.dependencies if need in waiting and need not in visited), None):
        unit = waiting[need]
        visited.add(need)
    return unit.id
