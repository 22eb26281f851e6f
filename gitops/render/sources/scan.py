"""Listing the manifests below a folder, as Flux does where there is no kustomization."""

from collections.abc import Iterator

from gitops.kustomize import KUSTOMIZATION_FILES
from gitops.manifest.errors import GitopsError
from gitops.manifest.tree import Entry, Tree

_SUFFIXES = (".yaml", ".yml")


def has_kustomization(tree: Tree, folder: str) -> bool:
    return any(name in KUSTOMIZATION_FILES for name in tree.names(folder))


def yaml_files(tree: Tree, folder: str, *, stop_at_kustomizations: bool = False) -> Iterator[str]:
    """The path of each YAML file, or of a folder whose kustomization stands for all that it holds."""
    for name in tree.names(folder):
        path = name if folder == "." else f"{folder}/{name}"
        if not is_real_folder(tree, path):
            if name.endswith(_SUFFIXES):
                yield path
        elif stop_at_kustomizations and has_kustomization(tree, path):
            yield path
        else:
            yield from yaml_files(tree, path, stop_at_kustomizations=stop_at_kustomizations)


def is_real_folder(tree: Tree, path: str) -> bool:
    """Flux does not follow a symlink to a folder, wherever it leads."""
    try:
        return tree.find(path) == Entry(path, is_folder=True)
    except GitopsError:
        return False
