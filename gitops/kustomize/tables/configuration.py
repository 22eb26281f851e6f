"""The field tables in force: the defaults, with what `configurations` and `crds` add."""

from collections.abc import Iterable, Mapping
from functools import lru_cache

from gitops.kustomize.loading.folder import File
from gitops.kustomize.running.ordering import type_order
from gitops.kustomize.settings.place import place_in
from gitops.kustomize.settings.shape_check import conform
from gitops.kustomize.settings.shapes import CONFIGURATION
from gitops.kustomize.tables.default_fields import DEFAULT_FIELDS
from gitops.kustomize.tables.field_specs import FieldSpec, FieldTable, read_specs, read_type
from gitops.manifest.yaml import read_settings

Configuration = Mapping[str, FieldTable]

_NO_ROWS = FieldTable()


def merged(first: Configuration, second: Configuration) -> Configuration:
    """The rows of both."""
    if second is DEFAULT_FIELDS and (first is second or not first):
        return second
    return {
        **first,
        **{name: _merged_table(first.get(name, _NO_ROWS), table) for name, table in second.items()},
    }


def read_configuration(file: File) -> Configuration:
    settings = conform(
        read_settings(file.content, file.label),
        CONFIGURATION,
        place_in(file.content, file.label),
        any_scalar_is_text=True,
    )
    references = [
        spec._replace(target=read_type(entry))
        for entry in settings.pop("nameReference", [])
        for spec in read_specs(entry.get("fieldSpecs", []))
    ]
    tables = {name: read_specs(rows) for name, rows in settings.items()} | {"nameReference": references}
    return {name: _sorted_table(specs) for name, specs in tables.items()}


@lru_cache(maxsize=256)
def _merged_table(first: FieldTable, second: FieldTable) -> FieldTable:
    if first is second:
        return first
    # References to a kind that is new here are taken whole, even where one row covers another.
    known = {spec.target for spec in first.specs}
    fresh = [spec for spec in second.specs if any(spec.target) and spec.target not in known]
    table = FieldTable([*first.specs, *fresh]).extended(second.specs)
    if table.specs == first.specs:
        return first
    return second if table.specs == second.specs else _sorted_table(table.specs)


def _sorted_table(specs: Iterable[FieldSpec]) -> FieldTable:
    return FieldTable(sorted(specs, key=lambda spec: (type_order(spec.target), type_order(spec.type))))
