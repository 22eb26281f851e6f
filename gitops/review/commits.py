"""The working tree against a commit. Only units whose inputs differ are rendered twice."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from gitops.diff.objects import Pair, differences, not_compared
from gitops.diff.veil import Veil
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Manifest
from gitops.manifest.redaction import Redactor
from gitops.manifest.tree import Tree
from gitops.render.checkout import Checkout, git_top
from gitops.render.inputs import Inputs
from gitops.render.ownership import Address, addresses
from gitops.render.repository import RenderCache, Repository
from gitops.render.selecting import Request, UnknownUnitError, select
from gitops.render.sources import ForeignSourceError
from gitops.render.unit import Unit, UnitId
from gitops.render.variables import plain_secrets
from gitops.render.walk import Outcome, render_all, render_tree
from gitops.review.comparison import Comparison, uncertain_names
from gitops.source.commit import open_commit
from gitops.source.subtree import SubTree

if TYPE_CHECKING:
    from gitops.render.releases.expansion import Expander

Side = tuple[Repository | None, list[Outcome]]  # None where the tree lacks what is compared
Render = Callable[[Tree, Inputs], Side]


def compare_all(
    checkout: Checkout, base: str, inputs: Inputs, expander: "Expander | None" = None
) -> Comparison:
    renders = RenderCache()

    def render(tree: Tree, inputs: Inputs) -> Side:
        if not tree.find(checkout.path):
            return None, []
        repository = Repository(tree, checkout.path, inputs, cache=renders)
        return repository, render_all(repository)

    return _compare(checkout, base, inputs, render, expander)


def compare_unit(
    checkout: Checkout,
    base: str,
    inputs: Inputs,
    request: Request,
    expander: "Expander | None" = None,
    *,
    recursive: bool,
) -> Comparison:
    missing: list[UnknownUnitError] = []

    def render(tree: Tree, inputs: Inputs) -> Side:
        try:
            repository, unit = select(request, tree, inputs)
            return repository, render_tree(repository, unit, recursive=recursive)
        except UnknownUnitError as error:
            missing.append(error)
            return None, []

    comparison = _compare(checkout, base, inputs, render, expander)
    if len(missing) == 2:
        raise missing[0]
    return comparison


def _compare(
    checkout: Checkout, base: str, inputs: Inputs, render: Render, expander: "Expander | None"
) -> Comparison:
    committed = _committed(checkout, base)
    # Real values are compared, and hidden when they are shown.
    inputs = replace(inputs, reveal=True, tag_masks=True)
    (_, new), (_, old) = sides = render(checkout.tree, inputs), render(committed, inputs)
    if expander:
        later, earlier = (expander.releases(one, outcomes) if one else [] for one, outcomes in sides)
        before, after = expander.render_changed(earlier, later)
        old, new = old + before, new + after

    broken_new, broken_old = ({one.unit.id for one in side if one.rendered is None} for side in (new, old))
    pairs, unknown = [], []
    for pair, unit in _pairs(old, new):
        lineage = {unit.id, *unit.ancestors}
        if pair.before is None and lineage & broken_old:
            unknown.append(not_compared(pair, f"its unit does not build at {base}"))
        elif pair.after is not None or not lineage & broken_new:
            pairs.append(pair)
    found = differences(pairs, uncertain_names=uncertain_names(one.rendered for one in new if one.rendered))
    return Comparison(sorted([*found, *unknown], key=lambda one: one.unit), *_messages(old, new))


def _committed(checkout: Checkout, base: str) -> Tree:
    root = Path(checkout.tree.root)
    top = git_top(root)
    if top is None:
        raise GitopsError(f"--base needs a Git checkout, and {checkout.tree.label(checkout.path)} is in none")
    commit = open_commit(top, base)
    return commit if top == root else SubTree(commit, root.relative_to(top).as_posix())


def _pairs(old: list[Outcome], new: list[Outcome]) -> Iterator[tuple[Pair, Unit]]:
    before, after = _by_address(old), _by_address(new)
    sides = [{outcome.unit.id: outcome for outcome in side} for side in (old, new)]

    @cache
    def veil(*units: UnitId) -> Veil:
        """Only its own units' secrets can reach an object. Elsewhere the same text is a coincidence."""
        outcomes = [side[unit] for side in sides for unit in set(units) if unit in side]
        secrets = (_secrets_of(outcome) | plain_secrets(outcome.objects) for outcome in outcomes)
        return Veil(Redactor(chain.from_iterable(secrets)))

    for address, (unit, _) in (before | after).items():
        earlier, later = (side[address][1].body if address in side else None for side in (before, after))
        if earlier is not later:
            over = veil(*(side[address][0].id for side in (before, after) if address in side))
            yield Pair(address.id, over.secrets.clean(str(unit.id)), earlier, later, over), unit


def _secrets_of(outcome: Outcome) -> frozenset[str]:
    return (outcome.rendered or outcome.unit).secret_values


def _by_address(outcomes: list[Outcome]) -> dict[Address, tuple[Unit, Manifest]]:
    """An object that two units want belongs to the first."""
    found: dict[Address, tuple[Unit, Manifest]] = {}
    for address, unit, manifest in addresses([one.rendered for one in outcomes if one.rendered]):
        found.setdefault(address, (unit, manifest))
    return found


def _messages(old: list[Outcome], new: list[Outcome]) -> tuple[list[str], list[str]]:
    """Errors and warnings. Another repository is not what the change touches, so its units only warn."""
    errors: list[str] = []
    warnings: list[str] = []
    for outcome in new:
        warnings += [f"{outcome.unit.id}: {warning}" for warning in outcome.warnings]
        for error in outcome.errors:
            (warnings if isinstance(error, ForeignSourceError) else errors).append(
                f"{outcome.unit.id}: {error}"
            )
    built = {outcome.unit.id for outcome in new if outcome.rendered}
    warnings += [
        f"{one.unit.id}: {one.errors[0]}" for one in old if one.rendered is None and one.unit.id in built
    ]
    if not errors and not warnings:
        return [], []
    # A message can name objects of several units.
    clean = Redactor(value for outcome in (*old, *new) for value in _secrets_of(outcome)).clean
    return list(map(clean, errors)), list(map(clean, warnings))
