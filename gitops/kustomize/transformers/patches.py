"""Strategic merge and JSON patches: telling one from the other, and aiming them."""

import re

from gitops.kustomize.edits.json_patch import apply_operations
from gitops.kustomize.edits.strategic_merge import merge
from gitops.kustomize.loading.documents import is_inline
from gitops.kustomize.loading.folder import File
from gitops.kustomize.resources.resource import Resource
from gitops.kustomize.resources.resource_set import ResourceSet
from gitops.kustomize.resources.selection import Target
from gitops.kustomize.running.step import Context, Progress, Step
from gitops.kustomize.scalars.notes import ScalarNotes
from gitops.kustomize.settings.error_chain import trace
from gitops.kustomize.settings.place import Place
from gitops.kustomize.transformers.patch_text import PatchText, patch_of
from gitops.manifest.errors import GitopsError, did_you_mean
from gitops.manifest.objects import Body, clone, mapping_at

# The first thing in a JSON patch, after any comments, is the start of a list.
_STARTS_AS_LIST = re.compile(rb"(?:\xef\xbb\xbf)?(?>(?:\s++|#[^\n]*+|---(?=\s))*)(?:\[|-(?:\s|$))")
_MARK = "internal.config.kubernetes.io/previousNames"


def patch(resources: ResourceSet, step: Step, context: Context) -> Progress:
    """An entry of `patches`, of either sort."""
    settings = step.settings
    text = patch_of(step, context, inline="patch", strip=True)
    if _STARTS_AS_LIST.match(text.file.content):
        if text.operations(context):
            yield step.place, _apply_json(text, resources, settings, context, remember=True)
        return
    options = settings.get("options", {})
    for one, fields in (patches := _merge_patches(text, step.place, context)):
        if "target" not in settings:
            targets = [_named_by(one, resources)]
        elif len(patches) == 1:
            targets = Target(settings["target"]).select(resources)
        else:
            raise GitopsError("with a target, a strategic merge patch must be a single document")
        if "target" in settings or any(options.values()):
            _flatten(one, "annotations", *(["labels"] if "target" in settings else []))
        context.growth.add(one.body, len(targets))
        for target in targets:
            _apply_merge(one, fields, target, resources, context, options, retarget="target" in settings)
        yield one.place, targets


def patch_json(resources: ResourceSet, step: Step, context: Context) -> Progress:
    """An entry of `patchesJson6902`."""
    settings = step.settings
    if not settings.get("target", {}).get("name"):
        raise GitopsError("this patch needs a target with a name")
    text = patch_of(step, context, inline="jsonOp")
    if not text.operations(context):
        raise GitopsError("the patch is empty")
    yield step.place, _apply_json(text, resources, settings, context, remember=False)


def patch_merge(resources: ResourceSet, step: Step, context: Context) -> Progress:
    """All of `patchesStrategicMerge`."""
    patches = []
    for index, entry in enumerate([*step.settings.get("paths", ()), step.settings.get("patches", "")]):
        place = step.place.at(index)
        try:
            file = File(entry.encode(), "") if is_inline(entry) else context.folder.read_sealed(entry)
            patches += _merge_patches(PatchText(file, place), place, context)
        except GitopsError as error:
            raise trace(error, place, "included by") from None
    if not patches:
        raise GitopsError("the patches are empty")
    for one, fields in patches:
        target = _named_by(one, resources)
        _flatten(one, "annotations", "labels")
        _apply_merge(one, fields, target, resources, context, {}, retarget=True)
        yield one.place, [target]


def _merge_patches(text: PatchText, entry: Place, context: Context) -> list[tuple[Resource, Place]]:
    """Each document, and what finds the lines of its fields."""
    documents = text.documents(context)
    context.growth.add([loaded.body for loaded in documents])
    return [
        (
            Resource(clone(body), location if text.file.label else entry, context.schema, written=written),
            text.place(location.line),
        )
        for body, location, written in documents
    ]


def _named_by(patch: Resource, resources: ResourceSet) -> Resource:
    found = resources.known_as(patch.api_version, patch.current)
    if len(found) > 1:
        raise patch.error(f"this patch fits both {found[0]} and {found[1]}")
    if not found:
        raise patch.error("no object matches this patch", hint=_nearest(patch, resources))
    return found[0]


def _nearest(patch: Resource, resources: ResourceSet) -> str | None:
    for resource in resources:
        if any((had.kind, had.name) == (patch.kind, patch.name) for had in resource.names):
            return f"apiVersion and namespace must match too: there is {resource} in {resource.api_version}"
    known = {f"{had.kind}/{had.name}" for resource in resources for had in resource.names}
    return did_you_mean(f"{patch.kind}/{patch.name}", known)


def _flatten(patch: Resource, *fields: str) -> None:
    """kustomize copies these maps of some patches as text, so that a null in them deletes nothing."""
    for field in fields:
        patch.set_texts(field, patch.texts(field))


def _apply_merge(
    patch: Resource,
    fields: Place,
    target: Resource,
    resources: ResourceSet,
    context: Context,
    options: Body,
    *,
    retarget: bool,
) -> None:
    kind, metadata = target.body.get("kind"), dict(target.body["metadata"])
    if any(options.values()):
        target.remember()
    _mark_notes(target)
    given = patch.body | {"apiVersion": target.api_version} if retarget else patch.body
    try:
        body = merge(target.body, given, context.schema, target.scalars, patch.scalars.origins.own, fields)
    except GitopsError as error:
        raise error.at(None, str(target)) from None
    if not body:
        resources.remove(target)
        return
    if _lost_notes(target, body):
        target.forget()
    if retarget and body.get("apiVersion") == "":
        body["apiVersion"] = None
    if not options.get("allowKindChange"):
        body["kind"] = kind
    merged = body["metadata"] = mapping_at(body, "metadata")
    if not options.get("allowNameChange") and "name" in metadata:
        merged["name"] = metadata["name"]
    merged.pop("namespace", None)
    if target.namespace:
        merged["namespace"] = metadata["namespace"]
    target.body = body
    resources.changed(target)


def _has_notes(resource: Resource) -> bool:
    return bool(resource.former or resource.needs_hash or resource.source)


def _mark_notes(resource: Resource) -> None:
    """kustomize keeps an object's past among its annotations, and loses it to a patch that replaces them."""
    if _has_notes(resource):
        resource.open_annotations()
        resource.body["metadata"]["annotations"][_MARK] = ""


def _lost_notes(resource: Resource, patched: Body) -> bool:
    """Take the mark out again, and say whether the patch had done so."""
    return _has_notes(resource) and mapping_at(patched, "metadata", "annotations").pop(_MARK, None) is None


def _apply_json(
    text: PatchText, resources: ResourceSet, settings: Body, context: Context, *, remember: bool
) -> list[Resource]:
    if "target" not in settings:
        raise GitopsError("a JSON patch needs a target", hint="add `target:` with the kind and name to patch")
    targets = Target(settings["target"]).select(resources)
    operations = text.operations(context)
    context.growth.add(operations, len(targets) or 1)
    for target in targets:
        target.scalars.refuse_misfits(target.body)
        if remember:
            target.remember()
        _mark_notes(target)
        try:
            target.body = apply_operations(target.body, operations, context.growth, text.place())
        except GitopsError as error:
            raise error.at(None, str(target)) from None
        if _lost_notes(target, target.body):
            target.forget_provenance()  # the rest is restored after a JSON patch
        target.scalars = ScalarNotes()
        target.scalars.origins.note_reprinted(target.body)
        resources.changed(target)
        target.set_texts("annotations", target.texts("annotations"))
        if _has_notes(target):
            target.open_annotations()
    return targets
