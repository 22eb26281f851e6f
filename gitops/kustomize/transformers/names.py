"""Prefixes and suffixes."""

from gitops.kustomize.resources.resource import Resource, retyped, text_or_empty
from gitops.kustomize.resources.resource_set import ResourceSet
from gitops.kustomize.running.step import Context, Progress, Step
from gitops.kustomize.tables.field_specs import FieldTable, Type, find_sites, require_scalar, type_of

# Their names mean something to Kubernetes.
_NEVER_RENAMED = (
    Type(kind="CustomResourceDefinition"),
    Type(kind="Namespace"),
    Type(group="apiregistration.k8s.io", kind="APIService"),
)


def rename(resources: ResourceSet, step: Step, context: Context) -> Progress:
    prefix, suffix = step.settings.get("prefix", ""), step.settings.get("suffix", "")
    context.growth.add(prefix + suffix, len(resources))
    for resource in resources:
        original = type_of(resource.api_version, resource.original.kind)
        if any(exempt.covers(original) for exempt in _NEVER_RENAMED):
            continue
        # Two passes, because the name between them is one that the object has had.
        if prefix:
            _wrap(resource, step.fields, prefix, "")
        if suffix:
            _wrap(resource, step.fields, "", suffix)
    resources.all_changed()
    yield step.place, resources


def _wrap(resource: Resource, fields: FieldTable, prefix: str, suffix: str) -> None:
    for spec in fields.select(resource.api_version, resource.original.kind):
        if spec.path == "metadata/name":
            resource.refresh()
            resource.remember()
            if prefix:
                resource.prefixes += (prefix,)
            else:
                resource.suffixes += (suffix,)
        if spec not in fields.select(resource.api_version, resource.kind):
            continue  # A patch has changed the kind.
        for holder, key in find_sites(resource, spec, str):
            old = require_scalar(resource, (holder, key))
            holder[key] = retyped(prefix + text_or_empty(old) + suffix, old)
