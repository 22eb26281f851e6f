"""Where in the values each object's own go."""

from collections.abc import Iterator, Sequence
from itertools import count, takewhile
from typing import Any

from gitops.chart.choices import Selection
from gitops.chart.schemas import DEFINITIONS, closed
from gitops.chart.values import Values, camel
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Body, ObjectId, without_hash

Path = tuple[str, ...]

_CLAIMS = "pvc"


class Layout:
    """Objects of one name, such as a Deployment and its Service, share a key while their fields differ."""

    def __init__(self, ids: Sequence[ObjectId], keys: Sequence[Selection], open_keys: Sequence[str]) -> None:
        """`open_keys` are top-level keys that are not ours, and may hold anything."""
        self.defaults: Body = {}
        self._properties: Body = {key: {} for key in open_keys}
        self._keys = keys
        self._owners: dict[Path, tuple[str, str]] = {}
        self._groups: dict[Path, tuple[Body, Body]] = {(): (self.defaults, self._properties)}
        self._reserved = {(_CLAIMS,), *(key.path[:1] for key in keys)}
        self._prefix = _shared_prefix({one.name for one in ids})
        self._numbers: dict[str, Iterator[int]] = {}

    def switch(self, path: Path, default: bool) -> None:
        values = Values()
        values.add(path[-1], default, "boolean")
        self._put(path[:-1], values)

    def place(self, object_id: ObjectId, values: Values) -> Path:
        path = next((key.path for key in self._keys if key.matches(object_id)), None)
        path = path or next(
            path for path in self._candidates(object_id) if self._admits(path, object_id, values)
        )
        self._owners[path] = (object_id.namespace, without_hash(object_id.name))
        self._put(path, values)
        return path

    def schema(self) -> Body:
        draft = {"$schema": "http://json-schema.org/draft-07/schema#"}
        return {**draft, **closed(self._properties), "definitions": DEFINITIONS}

    def _candidates(self, object_id: ObjectId) -> Iterator[Path]:
        name = without_hash(object_id.name).removeprefix(self._prefix)
        top = (_CLAIMS,) if object_id.kind == "PersistentVolumeClaim" else ()
        yield (*top, camel(name))
        yield (*top, camel(f"{name}-{object_id.kind}"))
        longest = camel(f"{name}-{object_id.kind}-{object_id.namespace}")
        yield (*top, longest)
        for number in self._numbers.setdefault(longest, count(2)):
            yield (*top, f"{longest}{number}")

    def _admits(self, path: Path, object_id: ObjectId, values: Values) -> bool:
        if path not in self._groups:
            return path not in self._reserved and (len(path) > 1 or path[0] not in self._properties)
        owner = (object_id.namespace, without_hash(object_id.name))
        return self._owners.get(path, owner) == owner and self._groups[path][1].keys().isdisjoint(
            values.defaults
        )

    def _put(self, path: Path, values: Values) -> None:
        defaults, properties = self._group(path)
        for name in values.defaults.keys() & properties.keys():
            raise _taken((*path, name))
        defaults.update(values.defaults)
        properties.update(values.properties)

    def _group(self, path: Path) -> tuple[Body, Body]:
        if path not in self._groups:
            defaults, properties = self._group(path[:-1])
            if path[-1] in properties:
                raise _taken(path)
            inner: tuple[Any, Any] = ({}, {})
            defaults[path[-1]], properties[path[-1]] = inner[0], closed(inner[1])
            self._groups[path] = inner
        return self._groups[path]


def _shared_prefix(names: set[str]) -> str:
    """The words that all names start with, such as the `namePrefix` of a kustomization."""
    columns = zip(*(name.split("-") for name in names), strict=False)
    return "".join(f"{words[0]}-" for words in takewhile(lambda words: len(set(words)) == 1, columns))


def _taken(path: Path) -> GitopsError:
    return GitopsError(f"the value {'.'.join(path)} has two uses", hint="change the --key or the --optional")
