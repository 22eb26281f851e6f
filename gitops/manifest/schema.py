"""What Kubernetes' OpenAPI says about kinds: scopes, merge keys, and which fields hold text.

There are two tables, which `scripts/make_schema_tables.py` writes and which load on first use.
`kustomize.json` is the schema inside kustomize, from Kubernetes 1.21: a build must not know more than
that, so the lists of a later kind such as an `autoscaling/v2` HorizontalPodAutoscaler are replaced whole,
and a ValidatingAdmissionPolicy counts as namespaced. `served.json` is what a current API server serves.
"""

import os
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Any

from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import split_api_version

_Table = dict[str, Any]


class Shape:
    """The type of a value. A list's `keys` are empty for a set of scalars, and None if it does not merge."""

    __slots__ = ("fields", "is_text", "items", "keys", "values")

    fields: dict[str, "Shape"]
    values: "Shape | None"
    items: "Shape | None"
    keys: tuple[str, ...] | None
    is_text: bool

    def field(self, name: str) -> "Shape | None":
        return self.fields.get(name, self.values)


class Schema:
    """The shapes and scopes of a set of kinds."""

    def __init__(self, load: Callable[[], _Table], *, base: "Schema | None" = None) -> None:
        self._load = load
        self._base = base

    @staticmethod
    def from_openapi(document: Any, *, base: "Schema | None" = None) -> "Schema":
        """The kinds of a user's OpenAPI 2 document, and those of `base` that it does not define."""
        from gitops.manifest.openapi import tabulate

        try:
            table = tabulate(document)
        except (AttributeError, KeyError, TypeError):
            raise GitopsError("this is not a valid OpenAPI 2 document") from None
        return Schema(lambda: table, base=base)

    def shape(self, api_version: str, kind: str) -> Shape | None:
        """The shape of a whole object, or None for an unknown kind."""
        shape = self._shapes.get(f"{api_version} {kind}")
        return self._base.shape(api_version, kind) if shape is None and self._base else shape

    def is_cluster_scoped(self, api_version: str, kind: str) -> bool:
        """Whether kustomize is sure that the kind has no namespace. No document overrules a built-in kind."""
        name = f"{api_version} {kind}"
        return not BUILTIN.namespaced.get(name, self.namespaced.get(name, True))

    @cached_property
    def namespaced(self) -> dict[str, bool]:
        """The scope of each "apiVersion kind" that has a route."""
        return {**(self._base.namespaced if self._base else {}), **self._load()["namespaced"]}

    @cached_property
    def _shapes(self) -> dict[str, Shape]:
        table = self._load()
        shapes = [Shape() for _ in table["shapes"]]
        for shape, entry in zip(shapes, table["shapes"], strict=True):
            shape.fields = {name: shapes[position] for name, position in entry.get("fields", {}).items()}
            shape.values = shapes[entry["values"]] if "values" in entry else None
            shape.items = shapes[entry["items"]] if "items" in entry else None
            shape.keys = tuple(entry["keys"]) if "keys" in entry else None
            shape.is_text = "text" in entry
        return {kind: shapes[position] for kind, position in table["kinds"].items()}


@cache
def _read_table(name: str) -> _Table:
    import json

    with open(os.path.join(os.path.dirname(__file__), "tables", f"{name}.json"), "rb") as file:
        table: _Table = json.load(file)
    return table


BUILTIN = Schema(lambda: _read_table("kustomize"))
_SERVED = Schema(lambda: _read_table("served"))


def is_cluster_scoped(api_version: str, kind: str) -> bool:
    """Whether kustomize knows the kind, in this version, to have no namespace."""
    return BUILTIN.is_cluster_scoped(api_version, kind)


def served_scope(group: str, kind: str) -> bool | None:
    """True for a namespaced built-in kind, False for a cluster-scoped one, and None for any other kind."""
    return _scopes_by_group().get((group, kind))


def is_text_field(api_version: str, kind: str, path: Sequence[str | int]) -> bool:
    """Whether Kubernetes accepts only a string here. Quantities and int-or-string fields take numbers too."""
    shape = _served_shape(api_version, kind, path)
    return shape is not None and shape.is_text


def list_keys(api_version: str, kind: str, path: Sequence[str | int]) -> tuple[str, ...]:
    """The fields that identify the entries of the list at `path`, or nothing when only position does."""
    shape = _served_shape(api_version, kind, path)
    return (shape and shape.keys) or ()


@cache
def _scopes_by_group() -> dict[tuple[str, str], bool]:
    scopes = {}
    for name, namespaced in (BUILTIN.namespaced | _SERVED.namespaced).items():
        api_version, kind = name.split()
        scopes[split_api_version(api_version)[0], kind] = namespaced
    return scopes


def _served_shape(api_version: str, kind: str, path: Sequence[str | int]) -> Shape | None:
    # Every kind, custom ones too, has the same metadata as a ConfigMap.
    in_metadata = bool(path) and path[0] == "metadata"
    shape = _SERVED.shape("v1", "ConfigMap") if in_metadata else _SERVED.shape(api_version, kind)
    for step in path:
        if shape is None:
            break
        shape = shape.items if isinstance(step, int) else shape.field(step)
    return shape
