"""Finding the objects that a patch or a replacement aims at."""

from collections.abc import Iterable

from gitops.kustomize.resources.resource import Name, Resource
from gitops.kustomize.resources.resource_set import (
    Facet,
    ResourceSet,
    by_annotation,
    by_kind,
    by_label,
    by_name,
    by_namespace,
)
from gitops.manifest.objects import Body, split_api_version
from gitops.manifest.patterns import is_literal, matcher
from gitops.manifest.selectors import parse_selector

_PARTS = ("group", "version", "kind", "namespace", "name")


class Target:
    """A selector as users write it: patterns for an identity, and label and annotation selectors."""

    def __init__(self, settings: Body) -> None:
        self._settings = settings
        self._group, self._version, self._kind, self._namespace, self._name = (
            matcher(settings.get(part, "")) for part in _PARTS
        )
        self._selectors = [
            (field, parse_selector(text))
            for field, key in (("labels", "labelSelector"), ("annotations", "annotationSelector"))
            if (text := settings.get(key))
        ]

    def select(self, resources: ResourceSet) -> list[Resource]:
        """As a patch selects: the name and the namespace may each be the first or the present one."""
        return [
            resource
            for resource in self._candidates(resources)
            if self._has_type(resource.api_version, resource.kind)
            and (self._name(resource.name) or self._name(resource.original.name))
            and (self._namespace(resource.current.scope) or self._namespace(resource.original.scope))
            and self._has_pairs(resource)
        ]

    def select_by_any_name(self, resources: ResourceSet) -> list[Resource]:
        """As a replacement selects: one whole identity, present or past, must match."""
        return [
            found
            for found in self._candidates(resources)
            if self._has_had_name(found) and self._has_pairs(found)
        ]

    def rejects(self, resource: Resource) -> bool:
        """Under `reject`, the identity and the selectors each suffice."""
        if self._selectors and self._has_pairs(resource):
            return True
        return any(map(self._settings.get, _PARTS)) and self._has_had_name(resource)

    def _has_type(self, api_version: str, kind: str) -> bool:
        group, version = split_api_version(api_version)
        return bool(self._kind(kind) and self._group(group) and self._version(version))

    def _has_had_name(self, resource: Resource) -> bool:
        return any(
            self._name(name) and self._namespace(scope) and self._has_type(resource.api_version, kind)
            for kind, scope, name in (
                Name(resource.kind, resource.namespace, resource.name),
                *resource.former,
            )
        )

    def _has_pairs(self, resource: Resource) -> bool:
        return all(selector.matches(resource.texts(field)) for field, selector in self._selectors)

    def _candidates(self, resources: ResourceSet) -> Iterable[Resource]:
        """The shortest list that an index can give."""
        settings = self._settings
        keys: list[tuple[Facet, object]] = [
            (facet, settings[part])
            for facet, part in ((by_name, "name"), (by_kind, "kind"), (by_namespace, "namespace"))
            if is_literal(settings.get(part, ""))
        ]
        buckets = [resources.index(facet).get(key, set()) for facet, key in keys]
        for field, selector in self._selectors:
            index = resources.index(by_label if field == "labels" else by_annotation)
            for key, operator, values in selector.requirements:
                if operator == "in":
                    each = [index.get((key, value), set()) for value in values]
                    buckets.append(each[0] if len(each) == 1 else set().union(*each))
        if (name := settings.get("name")) and not is_literal(name):
            index = resources.index(by_name)
            buckets.append({found for key in filter(self._name, index) for found in index[key]})
        if not buckets:
            return resources
        shortest = min(buckets, key=len)
        return resources.in_order(shortest)
