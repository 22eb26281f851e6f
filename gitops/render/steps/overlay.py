"""The kustomization that Flux would write for a unit, made in memory."""

import posixpath
from collections.abc import Sequence
from typing import Any

import msgspec

from gitops import kustomize
from gitops.manifest.errors import GitopsError, Location
from gitops.manifest.objects import FieldPath, clone
from gitops.manifest.tree import Tree
from gitops.render.sources.scan import has_kustomization, yaml_files
from gitops.render.units.unit import Unit

_SETTINGS = {"namespace": "targetNamespace", "namePrefix": "namePrefix", "nameSuffix": "nameSuffix"}


def overlay(unit: Unit, tree: Tree) -> kustomize.Declared:
    """The folder's own kustomization, or else one that lists its manifests, extended by the unit's spec."""
    folder = tree.find(unit.path)
    if folder is None or not folder.is_folder:
        raise GitopsError(f"no such folder: {tree.label(unit.path)}", location=unit.locate("path"))
    written = (
        kustomize.read_kustomization(tree, folder.path) if has_kustomization(tree, folder.path) else None
    )
    draft = _Draft(unit, written, Location(tree.label(folder.path)))
    if written is None:
        found = yaml_files(tree, folder.path, stop_at_kustomizations=True)
        draft.fields["resources"] = ["./" + path.removeprefix(f"{folder.path}/") for path in found]
        if not draft.fields["resources"]:
            draft.fields["namespace"] = "unused"  # kustomize refuses a kustomization with no field set
    elif not draft.fields.get("resources"):
        draft.fields["buildMetadata"] = ["originAnnotations"]  # Flux does this, and it shows in the output
    _extend(draft, unit, tree, folder.path)
    return kustomize.Declared(draft.fields, written.file if written else None, draft.locate)


class _Draft:
    """A kustomization's fields, each knowing whether the file or the unit's spec set it."""

    def __init__(self, unit: Unit, written: kustomize.Declared | None, folder: Location) -> None:
        self.fields: dict[str, Any] = clone(written.fields) if written else {}
        self._unit = unit
        self._written = written
        self._folder = folder
        self._from_spec: dict[FieldPath, FieldPath] = {}

    def set(self, field: str, value: Any, spec_field: str) -> None:
        self.fields[field] = value
        self._from_spec[(field,)] = (spec_field,)

    def entries(self, field: str) -> list[Any]:
        entries = self.fields[field] = self.fields.get(field) or []
        if not isinstance(entries, list):
            raise GitopsError(f"{field} must be a list", location=self.locate([field]))
        return entries

    def append(self, field: str, entry: Any, spec_index: int) -> None:
        entries = self.entries(field)
        self._from_spec[field, len(entries)] = (field, spec_index)
        entries.append(entry)

    def locate(self, path: Sequence[str | int]) -> Location:
        for length in (1, 2):
            if in_spec := self._from_spec.get(tuple(path[:length])):
                return self._unit.locate(*in_spec, *path[length:]) or self._folder
        return self._written.locate(path) if self._written else self._folder


def _extend(draft: _Draft, unit: Unit, tree: Tree, folder: str) -> None:
    spec = unit.spec
    values = (spec.target_namespace, spec.name_prefix, spec.name_suffix)
    for (field, spec_field), value in zip(_SETTINGS.items(), values, strict=True):
        if value:
            draft.set(field, value, spec_field)
    if spec.build_metadata:
        draft.set("buildMetadata", list(spec.build_metadata), "buildMetadata")
    for index, patch in enumerate(spec.patches):
        draft.append("patches", msgspec.to_builtins(patch), index)
    for index, merge_patch in enumerate(spec.patches_strategic_merge):
        draft.append("patchesStrategicMerge", _json(merge_patch), index)
    for index, json_patch in enumerate(spec.patches_json6902):
        entry = {"patch": _json(json_patch.patch), "target": msgspec.to_builtins(json_patch.target)}
        draft.append("patchesJson6902", entry, index)
    for index, component in enumerate(spec.components):
        if component.startswith(("/", "github.com/")) or ":" in component:
            raise GitopsError(
                "a component must be a relative path", location=unit.locate("components", index)
            )
        if not spec.ignore_missing_components or tree.find(posixpath.join(folder, component)):
            draft.append("components", component, index)
    for index, image in enumerate(spec.images):
        _override_image(draft, msgspec.to_builtins(image), index)


def _override_image(draft: _Draft, image: dict[str, str], spec_index: int) -> None:
    """An entry for the same image keeps what the spec does not set. Tag and digest count as one."""
    for entry in draft.entries("images"):
        if isinstance(entry, dict) and entry.get("name") == image["name"]:
            if "newTag" in image or "digest" in image:
                entry.pop("newTag", None)
                entry.pop("digest", None)
            entry.update(image)
            return
    draft.append("images", image, spec_index)


def _json(value: Any) -> str:
    return msgspec.json.encode(value).decode()
