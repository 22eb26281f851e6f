"""The folders that look like a cluster's root path, judged by the files as they are written."""

import posixpath
import re
from collections.abc import Iterator

from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import mapping_at
from gitops.manifest.tree import Tree
from gitops.manifest.yaml import read_documents
from gitops.render.sources.ignore import IgnoringTree
from gitops.render.sources.scan import has_kustomization, yaml_files
from gitops.render.units.unit import FLUX_SYSTEM, is_unit, normal_path

_MAX_LISTED = 8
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


def suggest_roots(tree: Tree, path: str) -> str | None:
    """A hint for a folder that does not build, and may only be too far up."""
    try:
        roots = [] if has_kustomization(tree, path) else list(possible_roots(tree))
    except GitopsError:
        return None
    below = [root for root in roots if path in _folders_above(root)]
    if not below or path in roots:
        return None
    return f"the cluster's root path may be further down: {listed(tree, without_idle_apps(tree, below))}"


def without_idle_apps(tree: Tree, roots: list[str]) -> list[str]:
    """An app that no cluster includes looks like a root too, but its paths stay below its own folder."""

    def reaches_out(root: str) -> bool:
        units = [unit for file in yaml_files(tree, root) for unit in _units_in(tree, file)]
        return not units or any(name and not path.startswith(f"{root}/") for name, path in units)

    return list(filter(reaches_out, roots)) or roots


def listed(tree: Tree, roots: list[str]) -> str:
    more = f" and {len(roots) - _MAX_LISTED} more" if len(roots) > _MAX_LISTED else ""
    return ", ".join(map(tree.label, roots[:_MAX_LISTED])) + more


def possible_roots(tree: Tree) -> dict[str, list[str]]:
    """Possible root paths, each with the files in it that declare Kustomizations.

    One without files is an overlay that a `flux-system` Kustomization points at from elsewhere.
    """
    if tree.label(".") == "/":
        return {}  # Outside any repository, the tree is the whole file system, which is no place to search.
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
    named = {path for units in declared.values() for name, path in units if name == FLUX_SYSTEM} - roots
    candidates: dict[str, list[str]] = {path: [] for path in sorted(named) if _is_overlay(tree, path)}
    for file in declared:
        if root := next((folder for folder in reversed(_folders_above(file)) if folder in roots), None):
            candidates.setdefault(root, []).append(file)
    return candidates


def _is_overlay(tree: Tree, path: str) -> bool:
    try:
        return path != "." and has_kustomization(tree, path)
    except GitopsError:
        return False


def _units_in(tree: Tree, file: str) -> list[tuple[str, str]]:
    try:
        return list(declared_paths(tree.read(file)))
    except GitopsError:
        return []


def _folders_above(file: str) -> list[str]:
    """From the file's own folder up to the root."""
    parts = file.split("/")
    return ["/".join(parts[:length]) or "." for length in range(len(parts) - 1, -1, -1)]
