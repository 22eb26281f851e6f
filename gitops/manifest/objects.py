"""Kubernetes objects as plain data, and what identifies them."""

import re
from collections import Counter
from collections.abc import Container, Iterable
from typing import Any, NamedTuple

from gitops.manifest.errors import Location

Body = dict[str, Any]
FieldPath = tuple[str | int, ...]

ABSENT: Any = object()  # the value of a field that is not there, as None is that of a null


class ObjectId(NamedTuple):
    """What makes two objects the same one. The API version is no part of it."""

    group: str
    kind: str
    namespace: str
    name: str

    def __str__(self) -> str:
        return "/".join(part for part in (self.kind, self.namespace, self.name) if part)

    def among(self, namesakes: Container[str]) -> str:
        """As text, with the group after a kind that is one of `namesakes`: `Gateway.example.io/web`."""
        is_ambiguous = self.group and self.kind in namesakes
        return str(self._replace(kind=f"{self.kind}.{self.group}") if is_ambiguous else self)


def namesakes_in(ids: Iterable[ObjectId]) -> frozenset[str]:
    """The kinds that occur in more than one API group."""
    groups = Counter(kind for _, kind in {one[:2] for one in ids})
    return frozenset(kind for kind, count in groups.items() if count > 1)


def split_api_version(api_version: str) -> tuple[str, str]:
    """The group and the version. The core group is the empty string."""
    group, _, version = api_version.rpartition("/")
    return group, version


def identify(body: Body) -> ObjectId:
    """The identity as written: a missing namespace is empty, and a stray one is kept."""
    metadata = body.get("metadata") or {}
    return ObjectId(
        split_api_version(str(body.get("apiVersion") or ""))[0],
        str(body.get("kind") or ""),
        str(metadata.get("namespace") or ""),
        str(metadata.get("name") or ""),
    )


def without_hash(name: str) -> str:
    """A name without the suffix that a generator gives it."""
    return re.sub(r"-[2456789bcdfghkmt]{10}$", "", name)


def path_text(path: FieldPath) -> str:
    """A path as messages show it: `spec.ports[0].name`."""
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).removeprefix(".")


def mapping_at(value: Any, *keys: str) -> dict[str, Any]:
    """The mapping under `keys`, or an empty one when something else, or nothing, is there."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def clone(value: Any) -> Any:
    """A deep copy of YAML data, several times as fast as `copy.deepcopy`."""
    if type(value) is dict:
        return {key: item if type(item) is str else clone(item) for key, item in value.items()}
    if type(value) is list:
        return [item if type(item) is str else clone(item) for item in value]
    return value


class Manifest:
    """An object, with the place that declared it: its document, or its generator."""

    __slots__ = ("body", "origin")

    def __init__(self, body: Body, origin: Location) -> None:
        self.body = body
        self.origin = origin

    @property
    def id(self) -> ObjectId:
        return identify(self.body)
