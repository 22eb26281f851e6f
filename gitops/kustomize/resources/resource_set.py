"""The objects of a kustomization, in order, with indexes that spare every search a scan."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any

from gitops.kustomize.resources.resource import Name, Resource
from gitops.manifest.errors import GitopsError, did_you_mean

# Gives the keys under which an index files an object.
Facet = Callable[[Resource], Iterable[Hashable]]
Index = dict[Any, set[Resource]]


def by_identity(resource: Resource) -> Iterable[Hashable]:
    return [(resource.api_version, name) for name in resource.names]


def by_name(resource: Resource) -> Iterable[Hashable]:
    return {name.name for name in resource.names}


def by_kind(resource: Resource) -> Iterable[Hashable]:
    return {name.kind for name in resource.names}


def by_namespace(resource: Resource) -> Iterable[Hashable]:
    return {resource.namespace or "default", *(name.scope for name in resource.names)}


def by_label(resource: Resource) -> Iterable[Hashable]:
    return resource.texts("labels").items()


def by_annotation(resource: Resource) -> Iterable[Hashable]:
    return resource.texts("annotations").items()


class ResourceSet:
    """An index is built at its first use and only ever grows, so it gives candidates, to be checked."""

    def __init__(self) -> None:
        self._positions: dict[Resource, int] = {}
        self._next_position = 0
        self._indexes: dict[Facet, Index] = {}

    def __iter__(self) -> Iterator[Resource]:
        return iter(self._positions)

    def __len__(self) -> int:
        return len(self._positions)

    def add(self, resource: Resource) -> None:
        """Append an object, whose identity must be new."""
        if (resource.api_version, resource.current) in self.index(by_identity):
            for other in self.known_as(resource.api_version, resource.current):
                if other.current == resource.current:
                    raise _duplicate(resource, other)
        self._positions[resource] = self._next_position
        self._next_position += 1
        self._file(resource)

    def remove(self, resource: Resource) -> None:
        del self._positions[resource]

    def changed(self, resource: Resource) -> None:
        """Take note that anything in one object may have changed."""
        resource.refresh()
        self._file(resource)

    def all_changed(self) -> None:
        """Take note that anything in any object may have changed."""
        for resource in self._positions:
            resource.refresh()
        self._indexes.clear()

    def drop_indexes(self, *facets: Facet) -> None:
        for facet in facets:
            self._indexes.pop(facet, None)

    def index(self, facet: Facet) -> Index:
        if facet not in self._indexes:
            index: Index = {}
            for resource in self._positions:
                for key in facet(resource):
                    index.setdefault(key, set()).add(resource)
            self._indexes[facet] = index
        return self._indexes[facet]

    def in_order(self, candidates: Iterable[Resource]) -> list[Resource]:
        """Those of `candidates` that are still here, each once."""
        return sorted(filter(self._positions.__contains__, set(candidates)), key=self._positions.__getitem__)

    def known_as(self, api_version: str, name: Name) -> list[Resource]:
        """The objects that have this identity or once had it."""
        candidates = self.in_order(self.index(by_identity).get((api_version, name), ()))
        return [found for found in candidates if found.api_version == api_version and name in found.names]

    def nearest_name(self, name: str) -> str | None:
        """A hint for a name that found nothing."""
        return did_you_mean(name, self.index(by_name).keys() - {name})

    def require_unique(self) -> None:
        seen: dict[tuple[str, Name], Resource] = {}
        for resource in self._positions:
            first = seen.setdefault((resource.api_version, resource.current), resource)
            if first is not resource:
                raise _duplicate(resource, first)

    def _file(self, resource: Resource) -> None:
        for facet, index in self._indexes.items():
            for key in facet(resource):
                index.setdefault(key, set()).add(resource)


def _duplicate(resource: Resource, first: Resource) -> GitopsError:
    if first.origin != resource.origin:
        return resource.error(f"this name is already taken by the object at {first.origin}")
    error = resource.error("this object is included twice under one name")
    if first.route != resource.route:  # Or else it is twice in one List.
        for when, one in (("first", first), ("again", resource)):
            error.via(f"{when} through {' > '.join(str(entry.location()) for entry in one.route)}")
    return error
