"""Fields that name another object follow it when it is renamed or moved."""

from collections.abc import Iterable
from typing import Any

from gitops.kustomize.references.referents import Referents, Wanted
from gitops.kustomize.resources.resource import Resource, text_or_empty
from gitops.kustomize.resources.resource_set import ResourceSet
from gitops.kustomize.scalars.values import is_null
from gitops.kustomize.tables.field_specs import FieldSpec, FieldTable, Type, find_sites


def follow_renames(resources: ResourceSet, fields: FieldTable) -> Iterable[Resource]:
    """Bring every reference up to date. Returns the objects that hold one."""
    referents = Referents(resources)
    referrers: dict[Resource, None] = {}
    for resource in resources:
        for spec in fields.select(resource.api_version, resource.original.kind):
            for holder, key in find_sites(resource, spec):
                value = holder[key]
                if type(value) is list:
                    holder[key] = [_updated(item, resource, spec, referents) for item in value]
                else:
                    holder[key] = _updated(value, resource, spec, referents)
                referrers[resource] = None
    for resource in referrers:
        resource.refresh()
    return referrers


def _updated(reference: Any, referrer: Resource, spec: FieldSpec, referents: Referents) -> Any:
    """A reference is a name, or a map with a name and perhaps a namespace."""
    if is_null(reference):
        return reference
    if type(reference) is list or (type(reference) is dict and "name" not in reference):
        raise referrer.error(f"{spec.path} must hold a name, or a map that has one")
    types = (spec.target, *_role_type(referrer, spec))
    if type(reference) is not dict:
        name = text_or_empty(reference)
        found = referents.find(Wanted(name, types), referrer, same_namespace=False)
        return found.name if found and found.name != name else reference
    namespace = text_or_empty(reference["namespace"]) if "namespace" in reference else None
    found = referents.find(
        Wanted(text_or_empty(reference["name"]), types, namespace), referrer, same_namespace=True
    )
    if found:
        if found.name != text_or_empty(reference["name"]):
            reference["name"] = found.name
        if found.namespace:
            reference["namespace"] = found.namespace
    return reference


def _role_type(referrer: Resource, spec: FieldSpec) -> tuple[Type, ...]:
    """A roleRef says itself whether it means a Role or a ClusterRole."""
    role = referrer.body.get("roleRef")
    if spec.path.endswith("roleRef/name") and type(role) is dict and "apiGroup" in role and "kind" in role:
        return (Type(group=text_or_empty(role["apiGroup"]), kind=text_or_empty(role["kind"])),)
    return ()
