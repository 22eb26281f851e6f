"""Boils an OpenAPI 2 document down to the table that `schema` reads.

A table has `shapes`, a list whose entries refer to each other by position; `kinds`, which maps
"apiVersion kind" to a shape; and `namespaced`, which maps the same names to their scope.
"""

from collections.abc import Callable, Iterator
from typing import Any

Node = dict[str, Any]
Facts = Callable[[Node, str], Node]

TABLE_VERSION = 1
_KINDS = "x-kubernetes-group-version-kind"
_REFERENCE_PREFIX = "#/definitions/"


def declared_keys(node: Node) -> list[str]:
    """The fields that identify an entry of this list."""
    single = node.get("x-kubernetes-patch-merge-key")
    return [str(key) for key in node.get("x-kubernetes-list-map-keys") or ([single] if single else [])]


def merge_facts(node: Node, _definition: str) -> Node:
    """What a strategic merge needs: `keys` on each list that is merged instead of replaced."""
    merged = "merge" in node.get("x-kubernetes-patch-strategy", "").split(",")
    return {"keys": declared_keys(node)} if merged else {}


def tabulate(
    document: Node, facts: Facts = merge_facts, *, scope_methods: tuple[str, ...] = ("get",)
) -> Node:
    """The table for `document`. `facts` is given each schema and the name of its definition, if it is one."""
    definitions = document.get("definitions") or {}
    shapes: list[Node] = []
    positions: dict[int, int] = {}
    waiting: list[tuple[Node, Node]] = []

    def position(node: Node, name: str = "") -> int:
        node, name = _resolve(node, name, definitions)
        if id(node) not in positions:
            positions[id(node)] = len(shapes)
            shapes.append(facts(node, name))
            waiting.append((node, shapes[-1]))
        return positions[id(node)]

    kinds = {
        _kind_name(kind): position(node, name)
        for name, node in definitions.items()
        if isinstance(node.get(_KINDS), list)
        for kind in node[_KINDS]
    }
    while waiting:
        node, shape = waiting.pop()
        if properties := node.get("properties"):
            shape["fields"] = {name: position(child) for name, child in properties.items()}
        if isinstance(node.get("additionalProperties"), dict):
            shape["values"] = position(node["additionalProperties"])
        if node.get("type") in ("array", ["array"]) and isinstance(node.get("items"), dict):
            shape["items"] = position(node["items"])

    namespaced: dict[str, bool] = {}
    for kind, in_namespace in _routes(document, scope_methods):
        namespaced[kind] = namespaced.get(kind, False) or in_namespace
    return {"version": TABLE_VERSION, "kinds": kinds, "namespaced": namespaced, "shapes": shapes}


_UNKNOWN: Node = {}


def _resolve(node: Node, name: str, definitions: Node) -> tuple[Node, str]:
    """Follow `$ref`. As in kustomize, what stands beside a reference is ignored."""
    followed = set()
    while "$ref" in node:
        name = node["$ref"].removeprefix(_REFERENCE_PREFIX)
        node = _UNKNOWN if name in followed else definitions.get(name, _UNKNOWN)
        followed.add(name)
    return node, name


def _routes(document: Node, methods: tuple[str, ...]) -> Iterator[tuple[str, bool]]:
    for path, operations in (document.get("paths") or {}).items():
        for method in methods:
            if kind := (operations.get(method) or {}).get(_KINDS):
                yield _kind_name(kind), "namespaces/{namespace}" in path


def _kind_name(kind: Node) -> str:
    group = f"{kind['group']}/" if kind.get("group") else ""
    return f"{group}{kind['version']} {kind['kind']}"
