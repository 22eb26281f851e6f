"""Tables that say which fields a transformer touches, and the one walker that finds those fields."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from gitops.kustomize.resources.resource import Resource
from gitops.kustomize.scalars.values import is_null
from gitops.manifest.errors import GitopsError
from gitops.manifest.limits import MAX_YAML_DEPTH
from gitops.manifest.objects import Body, split_api_version

# A field, as the map that holds it and its key there.
Site = tuple[dict[str, Any], str]


class Type(NamedTuple):
    """A group, version and kind. As a pattern, an empty part stands for any."""

    group: str = ""
    version: str = ""
    kind: str = ""

    def covers(self, other: "Type") -> bool:
        return (
            self.kind in ("", other.kind)
            and self.group in ("", other.group)
            and self.version in ("", other.version)
        )


class FieldSpec(NamedTuple):
    """A field in objects of one type. In a table of name references, it names an object of type `target`."""

    path: str
    type: Type = Type()
    create: bool = False
    target: Type = Type()


class FieldTable:
    def __init__(self, specs: Iterable[FieldSpec] = ()) -> None:
        self.specs = tuple(specs)
        self._by_type: dict[tuple[str, str], list[FieldSpec]] = {}

    def select(self, api_version: str, kind: str) -> list[FieldSpec]:
        """The rows that apply to one type of object."""
        key = (api_version, kind)
        if key not in self._by_type:
            actual = type_of(api_version, kind)
            self._by_type[key] = [spec for spec in self.specs if spec.type.covers(actual)]
        return self._by_type[key]

    def sites(self, resource: Resource, blank: type | None = None) -> list[Site]:
        """The fields of all rows that apply to an object; see `find_sites`."""
        specs = self.select(resource.api_version, resource.kind)
        return [site for spec in specs for site in find_sites(resource, spec, blank)]

    def extended(self, more: Iterable[FieldSpec]) -> "FieldTable":
        """With further rows. As in kustomize, a row is left out when it covers one that is here already."""
        specs = list(self.specs)
        by_field: dict[tuple[str, Type], list[FieldSpec]] = {}
        for spec in specs:
            by_field.setdefault((spec.path, spec.target), []).append(spec)
        for spec in more:
            rivals = by_field.setdefault((spec.path, spec.target), [])
            rival = next((rival for rival in rivals if spec.type.covers(rival.type)), None)
            if rival is None:
                rivals.append(spec)
                specs.append(spec)
            elif rival.create != spec.create:
                raise GitopsError(f"two field specs for {spec.path} disagree about `create`")
        return self if len(specs) == len(self.specs) else FieldTable(specs)


@lru_cache(maxsize=4096)
def type_of(api_version: str, kind: str) -> Type:
    return Type(*split_api_version(api_version), kind)


def read_type(settings: Body) -> Type:
    return Type(settings.get("group", ""), settings.get("version", ""), settings.get("kind", ""))


def read_specs(rows: Iterable[Body]) -> list[FieldSpec]:
    """Field specs as users write them."""
    return [FieldSpec(row.get("path", ""), read_type(row), row.get("create", False)) for row in rows]


@lru_cache(maxsize=4096)
def split_spec_path(path: str) -> tuple[tuple[str, bool], ...]:
    r"""Each key of `a/b[]/c\/d`, and whether it is marked as a list. Nothing if a key is empty."""
    keys = [key.replace("\\/", "/") for key in re.split(r"(?<!\\)/", path.removeprefix("/"))]
    if len(keys) > MAX_YAML_DEPTH:
        raise GitopsError(f"a field spec has more than {MAX_YAML_DEPTH} steps")
    if any(key in ("", "[]") for key in keys):
        return ()
    return tuple((key.removesuffix("[]"), key.endswith("[]")) for key in keys)


def find_sites(resource: Resource, spec: FieldSpec, blank: type | None = None) -> list[Site]:
    """The fields at a spec's path, through every item of each list on the way.

    Given `blank`, a spec with `create` makes what is missing or null: maps on the way, and `blank()` at the
    end. It never makes a part that is marked as a list.
    """
    steps = split_spec_path(spec.path)
    if not steps:
        raise resource.error(f"the field spec {spec.path!r} applies here, and has an empty key")
    create = blank if spec.create else None
    holders = [resource.body]
    for key, is_list in steps[:-1]:
        inner: list[dict[str, Any]] = []
        for holder in holders:
            value = holder.get(key)
            if type(value) is dict:
                inner.append(value)
            elif value is not None and not is_null(value):
                _collect_maps(value, inner, resource, spec)
            elif is_list:
                if key in holder:
                    holder[key] = []
            elif create:
                holder[key] = {}
                inner.append(holder[key])
        if not inner:
            return []
        holders = inner
    key, is_list = steps[-1]
    for holder in holders if create or is_list else ():
        if is_null(holder.get(key)) and (key in holder or not is_list):
            holder[key] = [] if is_list or create is None else create()
    return [(holder, key) for holder in holders if key in holder]


def require_scalar(resource: Resource, site: Site) -> Any:
    value = site[0][site[1]]
    if type(value) in (dict, list):
        raise resource.error(f"the field {site[1]} must hold a single value, not a map or a list")
    return value


def _collect_maps(value: Any, maps: list[dict[str, Any]], resource: Resource, spec: FieldSpec) -> None:
    if type(value) is not list:
        raise resource.error(f"expected a map or a list on the way to {spec.path}")
    for item in value:
        if type(item) is dict:
            maps.append(item)
        elif not is_null(item):
            _collect_maps(item, maps, resource, spec)
