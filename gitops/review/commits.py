"""The working tree against a commit. Only units whose inputs differ are rendered twice."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from gitops.diff.objects import Pair, differences, not_compared, told_apart
from gitops.diff.veil import Veil
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Manifest, ObjectId
from gitops.manifest.redaction import Redactor
from gitops.manifest.tree import Tree
from gitops.render.cache import RenderCache
from gitops.render.discovery.checkout import Checkout, git_top
from gitops.render.discovery.selecting import Request, UnknownUnitError, select
from gitops.render.repository import Repository
from gitops.render.steps.variables import plain_secrets
from gitops.render.supply.inputs import Inputs
from gitops.render.units.ownership import Address, addresses
from gitops.render.units.unit import Unit, UnitId
from gitops.render.walk import Outcome, render_all, render_tree, walk
from gitops.review.comparison import Comparison, uncertain_names
from gitops.review.problems import errors_and_warnings
from gitops.source.folder import FolderTree
from gitops.source.git.commit import open_commit
from gitops.source.subtree import SubTree

if TYPE_CHECKING:
    from gitops.render.releases.expansion import Expander


class Side(NamedTuple):
    """The working tree or the commit. `repository` is None where it lacks what is compared."""

    tree: Tree
    inputs: Inputs
    repository: Repository | None = None
    outcomes: Sequence[Outcome] = ()


def compare_all(
    checkout: Checkout, base: str, inputs: Inputs, expander: "Expander | None" = None
) -> Comparison:
    renders = RenderCache()

    def render(tree: Tree, inputs: Inputs) -> Side:
        if not tree.find(checkout.path):
            return Side(tree, inputs)
        repository = Repository(tree, checkout.path, inputs, cache=renders)
        return Side(tree, inputs, repository, render_all(repository))

    return _compare(*_sides(checkout, base, inputs, render), base, expander)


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
        except UnknownUnitError as error:
            missing.append(error)
            return Side(tree, inputs)
        return Side(tree, inputs, repository, render_tree(repository, unit, recursive=recursive))

    working, committed = _sides(checkout, base, inputs, render)
    if len(missing) == 2:
        raise missing[0]
    if not request.file:
        working, committed = _or_its_ancestors(working, committed), _or_its_ancestors(committed, working)
    return _compare(working, committed, base, expander)


def _sides(
    checkout: Checkout, base: str, inputs: Inputs, render: Callable[[Tree, Inputs], Side]
) -> tuple[Side, Side]:
    # Real values are compared, and hidden when they are shown.
    inputs = replace(inputs, reveal=True, tag_masks=True)
    with ThreadPoolExecutor(1) as pool:
        opening = pool.submit(_committed, checkout, base, inputs.sources)  # Git lists it meanwhile.
        working = render(checkout.tree, inputs)
    committed, sources = opening.result()
    return working, render(committed, replace(inputs, sources=sources))


def _or_its_ancestors(side: Side, other: Side) -> Side:
    """Behind an ancestor that does not build, a unit seems to be absent, or to have another root."""
    if other.repository is None or not other.outcomes[0].unit.ancestors:
        return side
    root = other.repository.root.path
    if not side.tree.find(root) or (side.repository and side.repository.root.path == root):
        return side
    repository = Repository(side.tree, root, side.inputs)
    ancestors = {repository.root.id, *other.outcomes[0].unit.ancestors}
    broken = [
        one for one in walk(repository, repository.root) if one.unit.id in ancestors and not one.rendered
    ]
    return Side(side.tree, side.inputs, None, broken) if broken else side


def _compare(working: Side, committed: Side, base: str, expander: "Expander | None") -> Comparison:
    new, old = list(working.outcomes), list(committed.outcomes)
    if expander:
        later, earlier = (
            expander.releases(side.repository, outcomes) if side.repository else []
            for side, outcomes in ((working, new), (committed, old))
        )
        before, after = expander.render_changed(earlier, later)
        old, new = old + before, new + after

    unknown_now, unknown_before = _behind_broken(new), _behind_broken(old)
    pairs, unknown = [], []
    for pair, unit in _pairs(old, new):
        if pair.before is None and unknown_before(unit):
            unknown.append(not_compared(pair, f"its unit does not build at {base}"))
        elif pair.after is not None or not unknown_now(unit):
            pairs.append(pair)
    found = differences(pairs, uncertain_names=uncertain_names(one.rendered for one in new if one.rendered))
    found = told_apart([*found, *unknown], (one.id for outcome in new for one in outcome.objects))
    return Comparison(sorted(found, key=lambda one: one.unit), *errors_and_warnings(old, new))


def _behind_broken(outcomes: list[Outcome]) -> Callable[[Unit], bool]:
    """Tells of a unit of the other side whether it, or an ancestor, does not build on this one."""
    broken = {one.unit.id: one.unit for one in outcomes if one.rendered is None}
    if any(not unit.ancestors for unit in broken.values()):
        return lambda _: True  # A root that does not build is not even known by its name.
    return lambda unit: not broken.keys().isdisjoint((unit.id, *unit.ancestors))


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
        secrets = (outcome.secret_values | plain_secrets(outcome.objects) for outcome in outcomes)
        return Veil(Redactor(chain.from_iterable(secrets)))

    for address, (unit, _) in (before | after).items():
        earlier, later = (side[address][1].body if address in side else None for side in (before, after))
        if earlier is not later:
            over = veil(*(side[address][0].id for side in (before, after) if address in side))
            yield Pair(address.id, over.secrets.clean(str(unit.id)), earlier, later, over), unit


def _by_address(outcomes: list[Outcome]) -> dict[Address, tuple[Unit, Manifest]]:
    """An object that two units want belongs to the first."""
    found: dict[Address, tuple[Unit, Manifest]] = {}
    for address, unit, manifest in addresses([one.rendered for one in outcomes if one.rendered]):
        found.setdefault(address, (unit, manifest))
    return found
