"""Which unit a command means, when it is given flux's NAME, --path and --kustomization-file."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from gitops.manifest.errors import GitopsError, Location, did_you_mean
from gitops.manifest.objects import Body, Manifest
from gitops.manifest.tree import Tree
from gitops.manifest.yaml import read_documents
from gitops.render.discovery.finding import entry_points, find_unit
from gitops.render.repository import Repository
from gitops.render.supply.inputs import Inputs
from gitops.render.units.unit import Unit, UnitId, declared_unit, is_unit
from gitops.render.walk import walk
from gitops.source.folder import FolderTree

_MAX_BROKEN_NAMED = 5


class UnknownUnitError(GitopsError):
    pass


class Request(NamedTuple):
    """`path` replaces the unit's own, and `entry` is the root path to search from.

    All are paths of the tree, except that a `file` outside it is absolute.
    """

    id: UnitId
    file: str | None = None
    path: str | None = None
    entry: str | None = None
    live: Callable[[UnitId], Body | None] | None = None


class Selection(NamedTuple):
    repository: Repository
    unit: Unit


def select(request: Request, tree: Tree, inputs: Inputs) -> Selection:
    """The Kustomization in the file, or else in the repository, or else in the cluster."""
    if request.file:
        selection = _standing_alone(_from_file(request.file, tree, request.id), request, tree, inputs)
    elif found := _in_repository(request, tree, inputs):
        selection = found
    elif request.live and (body := request.live(request.id)):
        manifest = Manifest(body, Location(f"Kustomization/{request.id} in the cluster"))
        unit = declared_unit(manifest, b"", namespace=request.id.namespace, ancestors=())
        selection = _standing_alone(unit, request, tree, inputs)
    else:
        raise _not_found(request, tree, inputs)
    repository, unit = selection
    return Selection(repository, repository.relocate(unit, request.path) if request.path else unit)


def _searched(request: Request, tree: Tree, inputs: Inputs) -> list[Repository]:
    return [Repository(tree, request.entry, inputs)] if request.entry else entry_points(tree, inputs)


def _not_found(request: Request, tree: Tree, inputs: Inputs) -> UnknownUnitError:
    outcomes = [outcome for one in _searched(request, tree, inputs) for outcome in walk(one, one.root)]
    outcomes = [outcome for outcome in outcomes if not outcome.unit.secret_values]
    where = tree.label(".") + (" or the cluster" if request.live else "")
    hint = _nearest(request, {outcome.unit.id for outcome in outcomes})
    error = UnknownUnitError(f"no Kustomization {request.id} in {where}", hint=hint)
    for unit, _, errors, _ in [outcome for outcome in outcomes if outcome.errors][:_MAX_BROKEN_NAMED]:
        error.via(f"{unit.id} may declare it, but does not build: {str(errors[0]).splitlines()[0]}")
    return error


def _nearest(request: Request, known: set[UnitId]) -> str:
    if namespaces := sorted(one.namespace for one in known if one.name == request.id.name):
        return f"it is in another namespace: give {' or '.join(f'-n {one}' for one in namespaces)}"
    return (
        did_you_mean(request.id.name, (one.name for one in known))
        or "give its namespace with -n, or its file with --kustomization-file"
    )


def _in_repository(request: Request, tree: Tree, inputs: Inputs) -> Selection | None:
    repositories = _searched(request, tree, inputs)
    found = [Selection(one, unit) for one in repositories if (unit := find_unit(one, request.id))]
    found = [selection for selection in found if selection.unit.path == request.path] or found
    if len(found) > 1:
        roots = ", ".join(tree.label(selection.repository.root.path) for selection in found)
        raise GitopsError(f"several root paths declare {request.id}: {roots}", hint="choose one with --from")
    return found[0] if found else None


def _standing_alone(unit: Unit, request: Request, tree: Tree, inputs: Inputs) -> Selection:
    """The rest of the repository is rendered only when it may hold the unit's variables."""
    repository = Repository(tree, ".", inputs)
    if unit.variable_sources:
        # When several clusters have the unit, it is not known whose variables are meant.
        with suppress(GitopsError):
            repository = (_in_repository(request, tree, inputs) or Selection(repository, unit)).repository
    repository.adopt(unit)
    return Selection(repository, unit)


def _from_file(path: str, tree: Tree, wanted: UnitId) -> Unit:
    tree = FolderTree("/") if path.startswith("/") else tree
    file, content = tree.label(path), tree.read(path) if tree.find(path) else b""
    for body, line in read_documents(content, file):
        if isinstance(body, dict) and is_unit(body) and isinstance(body.get("metadata"), dict):
            manifest = Manifest(body, Location(file, line))
            unit = declared_unit(manifest, content, namespace=wanted.namespace, ancestors=())
            if unit.id == wanted:
                return unit
    raise UnknownUnitError(
        f"holds no Kustomization {wanted}", location=Location(file), hint="give its namespace with -n"
    )
