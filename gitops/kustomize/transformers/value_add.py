"""ValueAddTransformer: one value, by default the name of the folder, written into fields or paths."""

import posixpath

from gitops.kustomize.edits.field_path import CREATED, find_fields
from gitops.kustomize.resources.resource import Resource, retyped, text_or_empty
from gitops.kustomize.resources.resource_set import ResourceSet
from gitops.kustomize.resources.selection import Target
from gitops.kustomize.running.step import Context, Progress, Step
from gitops.kustomize.scalars.values import is_scalar
from gitops.kustomize.settings.place import place_in
from gitops.kustomize.settings.shape_check import conform
from gitops.kustomize.settings.shapes import VALUE_TARGETS
from gitops.kustomize.tables.field_specs import FieldTable, split_spec_path
from gitops.kustomize.transformers.namespace import move
from gitops.manifest.errors import GitopsError
from gitops.manifest.yaml import read_settings


def add_value(resources: ResourceSet, step: Step, context: Context) -> Progress:
    value = step.settings.get("value", "").strip() or posixpath.basename(context.folder.path)
    targets = step.settings.get("targets", [])
    if name := step.settings.get("targetFilePath"):
        content, label = context.folder.read(name)
        listed = conform(
            read_settings(content, label), VALUE_TARGETS, place_in(content, label), skip_unknown=True
        )
        targets = targets + listed.get("targets", [])
    if not targets:
        raise GitopsError("at least one target is needed")
    for target in targets:
        path, position = target.get("fieldPath", ""), target.get("filePathPosition", 0)
        if not split_spec_path(path) or position < 0:
            raise GitopsError("each target needs a fieldPath, and its filePathPosition cannot be negative")
        selected = Target(target.get("selector", {})).select(resources)
        context.growth.add(value, len(selected))
        for resource in selected:
            _write(resource, path, value, position)
            resources.changed(resource)
        yield step.place, selected


def _write(resource: Resource, path: str, value: str, position: int) -> None:
    if path == "metadata/namespace":
        move(resource, value, FieldTable())
        return
    for field in find_fields(resource.body, [key for key, _ in split_spec_path(path)], create=True):
        old = None if field.get() is CREATED else field.get()
        if field.rest or not is_scalar(old):
            raise resource.error(f"{path} must hold a single value")
        field.set(retyped(_inserted(text_or_empty(old), value, position) if position else value, old))


def _inserted(path: str, part: str, position: int) -> str:
    """`path` with `part` as its part number `position`, counted from 1."""
    parts = [name for name in path.split("/") if name]
    parts.insert(position - 1, part)
    return posixpath.normpath("/" * path.startswith("/") + "/".join(parts))
