"""The namespace of objects, and of what they point at."""

from collections.abc import Iterator

from gitops.kustomize.resources.resource import CLUSTER, Resource, text_or_empty
from gitops.kustomize.resources.resource_set import ResourceSet
from gitops.kustomize.running.step import Context, Progress, Step
from gitops.kustomize.scalars.values import is_null
from gitops.kustomize.tables.field_specs import FieldSpec, FieldTable, Site, find_sites, require_scalar
from gitops.manifest.errors import GitopsError

_BINDINGS = ("RoleBinding", "ClusterRoleBinding")
# Which subjects of a binding move along: those with this field and value.
_SUBJECTS = {
    "defaultOnly": ("name", "default"),
    "allServiceAccounts": ("kind", "ServiceAccount"),
    "none": None,
}


def set_namespace(resources: ResourceSet, step: Step, context: Context) -> Progress:
    subjects = step.settings.get("setRoleBindingSubjects") or "defaultOnly"
    if subjects not in _SUBJECTS:
        raise GitopsError(f"setRoleBindingSubjects must be one of {', '.join(_SUBJECTS)}")
    namespace = step.settings.get("metadata", {}).get("namespace")
    if not namespace:
        return
    context.growth.add(namespace, len(resources))
    for resource in resources:
        if resource.from_helm:  # helm was told the namespace
            continue
        resource.remember()
        move(
            resource,
            namespace,
            step.fields,
            subjects=subjects,
            unset_only=step.settings.get("unsetOnly", False),
        )
    resources.all_changed()
    resources.require_unique()
    yield step.place, resources


def move(
    resource: Resource,
    namespace: str,
    fields: FieldTable,
    *,
    subjects: str = "defaultOnly",
    unset_only: bool = False,
) -> None:
    for holder, key in _sites(resource, fields, _SUBJECTS[subjects]):
        old = require_scalar(resource, (holder, key)) if key in holder else None
        if not (unset_only and text_or_empty(old)):
            holder[key] = namespace


def _sites(resource: Resource, fields: FieldTable, subject: tuple[str, str] | None) -> Iterator[Site]:
    if resource.current.scope != CLUSTER:
        yield resource.body["metadata"], "namespace"
    if subject and resource.kind in _BINDINGS and not is_null(entries := resource.body.get("subjects")):
        if type(entries) is not list or not all(type(entry) is dict or is_null(entry) for entry in entries):
            raise resource.error("subjects must be a list of maps")
        key, value = subject
        yield from (
            (entry, "namespace") for entry in entries if type(entry) is dict and entry.get(key) == value
        )
    for spec in fields.select(resource.api_version, resource.kind):
        if not _is_settled(spec, resource):
            yield from find_sites(resource, spec, str)


def _is_settled(spec: FieldSpec, resource: Resource) -> bool:
    """Whether a field has a rule of its own, which a field spec does not override."""
    if spec.path == "metadata/name":
        return resource.api_version != "v1"
    return spec.path == "metadata/namespace" or (
        spec.path == "subjects/namespace" and spec.type.kind in _BINDINGS
    )
