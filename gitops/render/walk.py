"""Rendering a whole repository without applying it."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Manifest
from gitops.render.pipeline import Rendered
from gitops.render.repository import Repository
from gitops.render.units import graph
from gitops.render.units.ownership import Overlap, overlaps
from gitops.render.units.unit import Unit, UnitId
from gitops.render.waiting import Waiting


class Outcome(NamedTuple):
    """`rendered` is None when the unit could not be built. It can be built and still have errors."""

    unit: Unit
    rendered: Rendered | None
    errors: list[GitopsError]
    warnings: list[str]

    @property
    def objects(self) -> list[Manifest]:
        return self.rendered.objects if self.rendered else []

    @property
    def secret_values(self) -> frozenset[str]:
        return (self.rendered or self.unit).secret_values


def render_all(repository: Repository, *, pin: bool = True) -> list[Outcome]:
    """Every unit, in dependency order. A broken unit does not stop the others."""
    outcomes = {outcome.unit.id: outcome for outcome in walk(repository, repository.root)}
    ordered, problems = graph.order({unit_id: outcome.unit for unit_id, outcome in outcomes.items()})
    for unit_id, problem in problems.items():
        outcomes[unit_id].errors.append(problem)
    _report(overlaps([rendered for unit_id in ordered if (rendered := outcomes[unit_id].rendered)]), outcomes)
    in_order = [outcomes[unit_id] for unit_id in ordered]
    return _pinned(repository, in_order) if pin else in_order


def render_tree(repository: Repository, top: Unit, *, recursive: bool) -> list[Outcome]:
    """`top`, and if asked its descendants in flux's order: depth first."""
    if not recursive:
        return _pinned(repository, [render_one(repository, top)])
    repository.start_over()
    outcomes = {outcome.unit.id: outcome for outcome in walk(repository, top)}
    children: defaultdict[UnitId | None, list[UnitId]] = defaultdict(list)
    for unit, rendered, _, _ in outcomes.values():
        children[unit.id] += [child.id for child in rendered.children] if rendered else []
        children[unit.parent].append(unit.id)  # A masked name may have been given a number since.
    ordered, pending = [], [top.id]
    while pending:
        if outcome := outcomes.pop(pending.pop(), None):
            ordered.append(outcome)
            pending += reversed(children[outcome.unit.id])
    return _pinned(repository, ordered)


def prefetch_images(
    repository: Repository, top: Unit, *, takes: Callable[[Unit], bool], stops_at: Callable[[Unit], bool]
) -> None:
    """Look ahead from `top`, so that a sync need not resolve images unit after unit."""
    ahead = repository.fork()
    outcomes = walk(ahead, top, stops_at)
    ahead.prefetch_images([one.rendered for one in outcomes if one.rendered and takes(one.unit)])


def render_one(repository: Repository, unit: Unit) -> Outcome:
    try:
        rendered = repository.render(unit)
    except GitopsError as error:
        return Outcome(unit, None, [error], [])
    return Outcome(unit, rendered, [], list(rendered.warnings))


def walk(
    repository: Repository, top: Unit, stops_at: Callable[[Unit], bool] = lambda _: False
) -> Iterator[Outcome]:
    """`top` and its descendants, each rendered after the units that supply its variables."""
    # Each unit is tried once the sources that it names are known, or else when nothing more can be learnt.
    ready = deque([top])
    waiting = Waiting(repository)
    while ready or waiting:
        if ready:
            if stops_at(unit := ready.popleft()) or waiting.takes(unit):
                continue
        else:
            unit = waiting.give_up_on_one()
        outcome = render_one(repository, unit)
        if outcome.rendered:
            ready.extend(repository.accept(outcome.rendered))
            ready.extend(waiting.woken_by(outcome.rendered.catalog))
        yield outcome


def _pinned(repository: Repository, outcomes: list[Outcome]) -> list[Outcome]:
    repository.prefetch_images(outcome.rendered for outcome in outcomes if outcome.rendered)
    return [_pin(repository, outcome) for outcome in outcomes]


def _pin(repository: Repository, outcome: Outcome) -> Outcome:
    unit, rendered, errors, warnings = outcome
    if rendered is None:
        return outcome
    try:
        pinned = repository.pin(rendered)
    except GitopsError as error:
        return Outcome(unit, None, [*errors, error], warnings)
    return Outcome(unit, pinned, errors, [*warnings, *pinned.warnings[len(rendered.warnings) :]])


def _report(found: Iterable[Overlap], outcomes: dict[UnitId, Outcome]) -> None:
    """An error for each conflict, and one warning for all that two units want alike."""
    shared: defaultdict[tuple[UnitId, UnitId], list[Overlap]] = defaultdict(list)
    for overlap in found:
        newcomer, manifest, owner, owned, identical = overlap
        if identical:
            shared[newcomer.id, owner.id].append(overlap)
        else:
            cause = f"is also owned by {owner.id} ({owned.origin}), with other content"
            error = GitopsError(cause, location=manifest.origin, subject=str(manifest.id))
            outcomes[newcomer.id].errors.append(error)
    for (newcomer_id, owner_id), (first, *rest) in shared.items():
        what = f"{first.manifest.id} and {len(rest)} more are" if rest else f"{first.manifest.id} is"
        outcomes[newcomer_id].warnings.append(f"{what} shared with {owner_id} ({first.owned.origin})")
