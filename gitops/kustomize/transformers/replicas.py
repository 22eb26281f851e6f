"""Replica counts."""

from gitops.kustomize.resources.resource_set import ResourceSet, by_name
from gitops.kustomize.running.step import Context, Progress, Step
from gitops.kustomize.tables.field_specs import require_scalar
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
            resource.scalars.set_in_style(resource.body, holder, key, entry.get("count", 0))
    yield step.place, scaled
