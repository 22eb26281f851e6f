"""Finding a repository's root paths, and one unit in it, when the user names neither."""

import posixpath
import re
from collections.abc import Iterator

from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import mapping_at
from gitops.manifest.tree import Tree
from gitops.manifest.yaml import read_documents
from gitops.render.ignore import IgnoringTree
from gitops.render.inputs import Inputs
from gitops.render.repository import RenderCache, Repository
from gitops.render.scan import yaml_files
from gitops.render.unit import FLUX_SYSTEM, Unit, UnitId, is_unit, normal_path
from gitops.render.walk import walk

_DECLARES_UNIT = re.compile(rb"apiVersion\"?:\s*[\"']?kustomize\.toolkit\.fluxcd\.io/")


def declared_paths(content: bytes) -> Iterator[tuple[str, str]]:
    """The name and the path of each Flux Kustomization in a file, as written. A broken file has none."""
    try:
        documents = read_documents(content, "") if _DECLARES_UNIT.search(content) else []
    except GitopsError:
        return
    for body in (document.value for document in documents):
        if isinstance(body, dict) and is_unit(body):
            name, path = mapping_at(body, "metadata").get("name"), mapping_at(body, "spec").get("path")
            # A path in a generated artifact says nothing about the repository's folders.
            is_generated = mapping_at(body, "spec", "sourceRef").get("kind") == "ExternalArtifact"
            yield ("", ".") if is_generated else (str(name), normal_path(str(path or ".")))


def entry_points(tree: Tree, inputs: Inputs) -> list[Repository]:
    """One for each cluster: the folders whose Kustomizations no other Kustomization leads to."""
    # Outside any repository, the tree is the whole file system, which is no place to search.
    candidates = {} if tree.label(".") == "/" else _candidates(tree)
    caches = {path: RenderCache() for path in candidates}
    if len(candidates) > 1:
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


def _candidates(tree: Tree) -> dict[str, list[str]]:
    """Possible root paths, each with the files in it that declare Kustomizations."""
    declared = {
        file: units for file in yaml_files(IgnoringTree(tree), ".") if (units := _units_in(tree, file))
    }
    targets = {path for units in declared.values() for _, path in units} - {"."}
    bootstrapped = {
        path
        for file, units in declared.items()
        for name, path in units
        if path in _folders_above(file) and (path != "." or name == FLUX_SYSTEM)
    }
    loose = {posixpath.dirname(file) or "." for file in declared if targets.isdisjoint(_folders_above(file))}
    roots = bootstrapped | loose
    candidates: dict[str, list[str]] = {}
    for file in declared:
        if root := next((folder for folder in reversed(_folders_above(file)) if folder in roots), None):
            candidates.setdefault(root, []).append(file)
    return candidates


def _units_in(tree: Tree, file: str) -> list[tuple[str, str]]:
    try:
        return list(declared_paths(tree.read(file)))
    except GitopsError:
        return []


def _folders_above(file: str) -> list[str]:
    """From the file's own folder up to the root."""
    parts = file.split("/")
    return ["/".join(parts[:length]) or "." for length in range(len(parts) - 1, -1, -1)]
