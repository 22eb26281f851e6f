"""Replica counts."""

from gitops.kustomize.field_specs import require_scalar
from gitops.kustomize.resource_set import ResourceSet, by_name
from gitops.kustomize.step import Context, Progress, Step
from gitops.kustomize.transformers.patches import was_quoted
from gitops.manifest.errors import GitopsError, did_you_mean


def set_replicas(resources: ResourceSet, step: Step, context: Context) -> Progress:
    entry = step.settings.get("replica", {})
    name = entry.get("name", "")
    scaled = [
        resource
        for resource in resources.in_order(resources.index(by_name).get(name, ()))
        if any(
            had.name == name and step.fields.select(resource.api_version, had.kind) for had in resource.names
        )
    ]
    if not scaled:
        scalable = (found.name for found in resources if step.fields.select(found.api_version, found.kind))
        raise GitopsError(f"no object that has replicas is named {name!r}", hint=did_you_mean(name, scalable))
    for resource in scaled:
        for holder, key in step.fields.sites(resource, int):
            require_scalar(resource, (holder, key))
            old, count = holder[key], entry.get("count", 0)
            # A merge patch leaves the field in the style that the object's own document gave it.
            keeps_quotes = type(old) is str and was_quoted(resource, context, str(key), old, in_patches=False)
            holder[key] = str(count) if keeps_quotes else count
    yield step.place, scaled
