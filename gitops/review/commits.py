"""The working tree against a commit. Only units whose inputs differ are rendered twice."""

import re
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from gitops.diff.objects import Pair, differences, not_compared
from gitops.diff.veil import Veil
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Manifest, ObjectId
from gitops.manifest.redaction import Redactor
from gitops.manifest.tree import Tree
from gitops.render.cache import RenderCache
from gitops.render.discovery.checkout import Checkout, git_top
from gitops.render.discovery.selecting import Request, UnknownUnitError, select
from gitops.render.repository import Repository
from gitops.render.sources.resolver import ForeignSourceError
from gitops.render.steps.variables import plain_secrets
from gitops.render.supply.inputs import Inputs
from gitops.render.units.ownership import Address, addresses
from gitops.render.units.unit import Unit, UnitId
from gitops.render.walk import Outcome, render_all, render_tree
from gitops.review.comparison import Comparison, uncertain_names
from gitops.source.folder import FolderTree
from gitops.source.git.commit import open_commit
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
    # Real values are compared, and hidden when they are shown.
    inputs = replace(inputs, reveal=True, tag_masks=True)
    with ThreadPoolExecutor(1) as pool:
        opening = pool.submit(_committed, checkout, base, inputs.sources)  # Git lists it meanwhile.
        working = render(checkout.tree, inputs)
    committed, sources = opening.result()
    sides = working, render(committed, replace(inputs, sources=sources))
    (_, new), (_, old) = sides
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


def _committed(
    checkout: Checkout, base: str, sources: Mapping[ObjectId, Tree]
) -> tuple[Tree, dict[ObjectId, Tree]]:
    """The checkout at `base`, and with it those local sources that are folders of the same commit."""
    root = Path(checkout.tree.root)
    top = git_top(root)
    if top is None:
        raise GitopsError(f"--base needs a Git checkout, and {checkout.tree.label(checkout.path)} is in none")
    commit = open_commit(top, base)
    commit.working_tree = FolderTree(top)

    def at_base(folder: Path) -> Tree:
        return commit if folder == top else SubTree(commit, folder.relative_to(top).as_posix())

    earlier = dict(sources)
    for source, tree in sources.items():
        if isinstance(tree, FolderTree) and git_top(folder := Path(tree.root)) == top:
            # A folder that Git does not track, such as an unpacked artifact, is the same on both sides.
            entry = commit.find(folder.relative_to(top).as_posix())
            earlier[source] = at_base(folder) if entry and entry.is_folder else tree
    return at_base(root), earlier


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
    earlier = {outcome.unit.id: outcome for outcome in old}
    for outcome in new:
        warnings += [f"{outcome.unit.id}: {warning}" for warning in outcome.warnings]
        for error in outcome.errors:
            if _is_inherited(error, outcome, earlier.get(outcome.unit.id)):
                warnings.append(f"{outcome.unit.id}: as at the base: {error}")
            else:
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


def _is_inherited(error: GitopsError, later: Outcome, earlier: Outcome | None) -> bool:
    """Whether the unit builds, and the base has the same fault, such as an object with two owners.

    That must not fail every change until it is mended, unless the change touches the object at fault.
    """
    if earlier is None or earlier.rendered is None or later.rendered is None:
        return False
    before, after = (
        [one.body for one in side.objects if str(one.id) == error.subject] for side in (earlier, later)
    )
    return before == after and _fault(error) in map(_fault, earlier.errors)


def _fault(error: GitopsError) -> tuple[str | None, str]:
    """Without the other place that its cause may name, which can move."""
    return error.subject, re.sub(r" \(.*\)", "", error.cause)
