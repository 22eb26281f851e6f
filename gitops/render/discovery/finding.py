"""Finding a repository's root paths, and one unit in it, when the user names neither."""

from gitops.manifest.tree import Tree
from gitops.render.cache import RenderCache
from gitops.render.discovery.roots import possible_roots
from gitops.render.repository import Repository
from gitops.render.supply.inputs import Inputs
from gitops.render.units.unit import Unit, UnitId
from gitops.render.walk import walk


def entry_points(tree: Tree, inputs: Inputs) -> list[Repository]:
    """One for each cluster: the folders whose Kustomizations no other Kustomization leads to."""
    candidates = possible_roots(tree)
    caches = {path: RenderCache() for path in candidates}
    overlays = {path: caches.pop(path) for path, files in candidates.items() if not files}
    overlays = {
        path: cache
        for path, cache in overlays.items()
        if Repository(tree, path, inputs, cache=cache).root.manifest
    }
    # The bases and patches of such an overlay look like roots too.
    parts = {
        file for cache in overlays.values() for one in cache.current.values() for file in one.reads.versions
    }
    candidates = {path: files for path, files in candidates.items() if not parts.issuperset(files)}
    caches = overlays | {path: caches[path] for path in candidates}
    if candidates and len(caches) > 1:
        # A base that an overlay includes looks like a root, until it is seen in that overlay's output.
        reached_from: dict[str, set[str]] = {}
        for path, cache in caches.items():
            repository = Repository(tree, path, inputs, cache=cache)
            for outcome in walk(repository, repository.root):
                if origin := outcome.unit.origin:
                    reached_from.setdefault(origin.file, set()).add(path)
        for path, files in candidates.items():
            if all(reached_from.get(tree.label(file), set()) - {path} for file in files):
                del caches[path]
    return [Repository(tree, path, inputs, cache=cache) for path, cache in caches.items()]


def find_unit(repository: Repository, wanted: UnitId) -> Unit | None:
    """The unit as its parents leave it. Renders only until it, and what it reads, are known."""
    found = repository.root if repository.root.id == wanted else None
    for outcome in walk(repository, repository.root):
        children = outcome.rendered.children if outcome.rendered else []
        found = found or next((child for child in children if child.id == wanted), None)
        if found and not repository.unknown_inputs(found):
            break
    return found
