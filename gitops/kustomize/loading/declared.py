"""Reading a kustomization file."""

from typing import Any, NamedTuple

from gitops.kustomize.settings.place import Locate, Place, place_in
from gitops.kustomize.settings.shape_check import conform
from gitops.kustomize.settings.shapes import KUSTOMIZATION
from gitops.manifest.errors import GitopsError, Location
from gitops.manifest.tree import Tree
from gitops.manifest.yaml import read_settings

KUSTOMIZATION_FILES = ("kustomization.yaml", "kustomization.yml", "Kustomization")

_API_VERSIONS = {
    "Kustomization": "kustomize.config.k8s.io/v1beta1",
    "Component": "kustomize.config.k8s.io/v1alpha1",
}


class Declared(NamedTuple):
    """A kustomization as written, with field names in their canonical case.

    `file` is its path in the tree, or None when it exists only in memory. `locate` says where a field
    such as `("patches", 2)` was written.
    """

    fields: dict[str, Any]
    file: str | None
    locate: Locate


def read_kustomization(tree: Tree, path: str) -> Declared | None:
    """The kustomization in the folder `path`; None when it has none."""
    candidates = (name if path == "." else f"{path}/{name}" for name in KUSTOMIZATION_FILES)
    files = [file for file in candidates if (entry := tree.find(file)) and not entry.is_folder]
    if not files:
        return None
    if len(files) > 1:
        raise GitopsError(
            "this folder has more than one kustomization file", location=Location(tree.label(path))
        )
    content, label = tree.read(files[0]), tree.label(files[0])
    place = place_in(content, label)
    return Declared(conform(read_settings(content, label), KUSTOMIZATION, place), files[0], place.locate)


def check_buildable(declared: Declared) -> None:
    """Refuse a kustomization that is well formed, but empty, of another kind, or outdated."""
    fields, place = declared.fields, Place(declared.locate)
    kind = fields.get("kind") or "Kustomization"
    if kind not in _API_VERSIONS:
        raise place.at("kind").error("kind must be Kustomization or Component")
    if fields.get("apiVersion", "") not in ("", _API_VERSIONS[kind]):
        raise place.at("apiVersion").error(f"the apiVersion of a {kind} must be {_API_VERSIONS[kind]}")
    if all(name in ("apiVersion", "kind") or value == "" for name, value in fields.items()):
        raise place.error(
            "the kustomization is empty", hint="to build nothing on purpose, write `resources: []`"
        )
    if fields.get("helmChartInflationGenerator"):
        raise place.at("helmChartInflationGenerator").error(
            "helmChartInflationGenerator is not supported", hint="use helmCharts, which has replaced it"
        )
