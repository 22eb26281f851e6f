"""Field tables from the OpenAPI definitions that `crds` lists."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from gitops.kustomize.loading.folder import File
from gitops.kustomize.settings.place import place_in
from gitops.kustomize.settings.shape_check import Record, conform
from gitops.kustomize.tables.configuration import Configuration
from gitops.kustomize.tables.field_specs import FieldSpec, FieldTable, Type
from gitops.manifest.errors import GitopsError, Location
from gitops.manifest.limits import MAX_CRD_FIELDS
from gitops.manifest.objects import Body
from gitops.manifest.yaml import read_settings

_TABLES = {
    "x-kubernetes-annotation": "commonAnnotations",
    "x-kubernetes-label-selector": "commonLabels",
    "x-kubernetes-identity": "namePrefix",
}
_VERSION, _KIND, _NAME_KEY = (f"x-kubernetes-object-ref-{end}" for end in ("api-version", "kind", "name-key"))
_DEFINITION = Record(schema=Record(properties=object))


def read_crds(file: File) -> Configuration:
    definitions = _read_definitions(file)
    fields = list(islice(_fields(definitions), MAX_CRD_FIELDS + 1))
    if len(fields) > MAX_CRD_FIELDS:
        cause = f"these definitions expand to more than the limit of {MAX_CRD_FIELDS:,} fields"
        raise GitopsError(cause, location=Location(file.label))
    tables: dict[str, list[FieldSpec]] = {}
    for owner, path, marks in fields:
        for mark in _TABLES.keys() & marks.keys():
            tables.setdefault(_TABLES[mark], []).append(FieldSpec(path, owner))
        if _VERSION in marks and _KIND in marks:
            target = Type(version=marks[_VERSION], kind=marks[_KIND])
            spec = FieldSpec(f"{path}/{marks.get(_NAME_KEY, 'name')}", owner, target=target)
            tables.setdefault("nameReference", []).append(spec)
    return {name: FieldTable(specs) for name, specs in tables.items()}


def _read_definitions(file: File) -> dict[str, Body]:
    """The properties of each type."""
    place = place_in(file.content, file.label)
    document = read_settings(file.content, file.label)
    if type(document) is not dict:
        raise place.error("a file under crds must map names of types to OpenAPI definitions")
    definitions = {}
    for name, definition in document.items():
        schema = conform(definition, _DEFINITION, place.at(name), skip_unknown=True).get("schema", {})
        properties = schema.get("properties", {})
        if type(properties) is not dict or any(type(field) is not dict for field in properties.values()):
            raise place.at(name).error(f"the properties of {name} must be a map of maps")
        definitions[name] = properties
    return definitions


def _fields(definitions: dict[str, Body]) -> Iterator[tuple[Type, str, dict[str, Any]]]:
    """Every field of every kind: its path, and those of its settings that are text."""
    pending: list[tuple[Type, str, tuple[str, ...]]] = [
        (Type(kind=name.rpartition(".")[2]), "", (name,))
        for name, properties in definitions.items()
        if {"apiVersion", "kind", "metadata"} <= properties.keys()
    ]
    while pending:
        owner, prefix, types = pending.pop()
        for key, field in definitions[types[-1]].items():
            marks = {mark: value for mark, value in field.items() if type(value) is str}
            yield owner, prefix + key, marks
            if (inner := marks.get("$ref")) in definitions and inner not in types:
                pending.append((owner, f"{prefix}{key}/", (*types, marks["$ref"])))
