"""Replacements: a value from one object, copied into fields of others."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from gitops.kustomize.edits.field_path import split_path
from gitops.kustomize.edits.replacement_value import literal_source, read_source, write_target
from gitops.kustomize.options import Copy
from gitops.kustomize.resources.resource import Name, Resource
from gitops.kustomize.resources.resource_set import ResourceSet, by_kind, by_name
from gitops.kustomize.resources.selection import Target
from gitops.kustomize.running.step import Context, Progress, Step
from gitops.kustomize.settings.error_chain import tracing
from gitops.kustomize.settings.place import Place, place_in
from gitops.kustomize.settings.shape_check import conform
from gitops.kustomize.settings.shapes import REPLACEMENT
from gitops.kustomize.tables.field_specs import read_type, type_of
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Body
from gitops.manifest.yaml import read_settings

_DEFAULT_FIELD = "metadata.name"


def replace(resources: ResourceSet, step: Step, context: Context) -> Progress:
    for index, entry in enumerate(step.settings.get("replacements", ())):
        trace_to = partial(tracing, context.deferred, verb=lambda: "while applying the replacement at")
        with trace_to(step.place.at(index)):
            replacements = list(_expanded(entry, step.place.at(index), context))
        for replacement, place in replacements:
            with trace_to(place):
                changed = _apply(replacement, resources, context)
            yield place, changed


def _expanded(entry: Body, place: Place, context: Context) -> Iterator[tuple[Body, Place]]:
    """The entry itself, or the replacements in the file that it names."""
    if not entry.get("path"):
        yield entry, place
        return
    if "source" in entry or entry.get("targets"):
        raise GitopsError("a replacement has either a path, or a source and targets")
    content, label = context.folder.read(entry["path"])
    if ("replacements", content) not in context.parsed:
        context.parsed["replacements", content] = read_settings(content, label)
    document, top = context.parsed["replacements", content], place_in(content, label)
    listed = (
        [(one, top.at(index)) for index, one in enumerate(document)]
        if type(document) is list
        else [(document, top)]
    )
    for one, where in listed:
        yield conform(one, REPLACEMENT, where, skip_unknown=True, any_scalar_is_text=True), where


def _apply(replacement: Body, resources: ResourceSet, context: Context) -> list[Resource]:
    if ("source" in replacement) == ("sourceValue" in replacement) or not replacement.get("targets"):
        raise GitopsError("a replacement needs either a source or a sourceValue, and at least one target")
    value, source, source_path = _source(replacement, resources)
    changed = []
    for target in replacement["targets"]:
        if "select" not in target:
            raise GitopsError("each target of a replacement needs `select`")
        options = {key: one for key, one in target.get("options", {}).items() if key != "encoding"}
        rejections = [Target(one) for one in target.get("reject", ())]
        for resource in Target(target["select"]).select_by_any_name(resources):
            if any(rejection.rejects(resource) for rejection in rejections):
                continue
            try:
                for path in target.get("fieldPaths") or [_DEFAULT_FIELD]:
                    if context.vet_copy and source:
                        context.vet_copy(
                            Copy(value(), source, split_path(source_path), resource, split_path(path))
                        )
                    misfits = write_target(
                        resource.body,
                        path,
                        value,
                        context.growth,
                        resource.scalars,
                        on_copy=partial(_keep_style, source, resource),
                        **options,
                    )
                    context.deferred.extend(misfit.at(None, str(resource)) for misfit in misfits)
            except GitopsError as error:
                raise error.at(None, str(resource)) from None
            resources.changed(resource)
            changed.append(resource)
    return changed


def _keep_style(source: Resource | None, target: Resource, copy: Any, original: Any) -> None:
    if source:
        target.scalars.origins.note_copy(copy, original, source.scalars.origins, source.body)


def _source(replacement: Body, resources: ResourceSet) -> tuple[Callable[[], Any], Resource | None, str]:
    """What gives the value, and the object and the field that hold it."""
    if "sourceValue" in replacement:
        return partial(literal_source, replacement["sourceValue"]), None, ""
    source = replacement["source"]
    resource = _find_source(source, resources)
    options = source.get("options", {})
    path = source.get("fieldPath") or _DEFAULT_FIELD
    try:
        value = read_source(
            resource.body, path, delimiter=options.get("delimiter", ""), index=options.get("index", 0)
        )
    except GitopsError as error:
        raise error.at(None, str(resource)) from None
    return value, resource, path


def _find_source(source: Body, resources: ResourceSet) -> Resource:
    """A source is named exactly, with no patterns, by a present or a former name."""
    wanted, name, namespace = read_type(source), source.get("name", ""), source.get("namespace", "")
    facet, key = (by_name, name) if name else (by_kind, wanted.kind)
    found = [
        resource
        for resource in (resources.in_order(resources.index(facet).get(key, ())) if key else resources)
        if any(
            name in ("", had.name)
            and namespace in ("", had.scope)
            and wanted.covers(type_of(resource.api_version, had.kind))
            for had in (Name(resource.kind, resource.namespace or "default", resource.name), *resource.former)
        )
    ]
    if len(found) > 1:
        raise GitopsError(f"the source of this replacement fits both {found[0]} and {found[1]}")
    if not found:
        hint = resources.nearest_name(name)
        raise GitopsError("no object matches the source of this replacement", hint=hint)
    return found[0]
