"""The JSON Schema of the settings, for editors and for the reference."""

from typing import Any

import msgspec

from gitops.config.settings import API_VERSION, KIND, ReconcilerConfig

Schema = dict[str, Any]

_DURATION = r"^(?:[-+]?0|\+?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:ns|[u\u00b5\u03bc]s|ms|[smhd]))+)$"


def schema_of(record: type = ReconcilerConfig) -> Schema:
    """The schema as the types have it: a reference to the root, and every record under `$defs`."""
    return msgspec.json.schema(record)


def json_schema() -> Schema:
    """Accepts all that the loader does. Rules that compare values are left to the loader."""
    schema = schema_of()
    root = schema["$defs"][ReconcilerConfig.__name__]["properties"]
    root["apiVersion"]["const"], root["kind"]["const"] = API_VERSION, KIND
    for record in schema["$defs"].values():
        for name, field in record.get("properties", {}).items():
            if field.get("title") == "duration":
                field["pattern"] = _DURATION
            if name not in record["required"] and "const" not in field:
                record["properties"][name] = _may_be_empty(field)
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": KIND, **schema}


def schema_text() -> str:
    return msgspec.json.format(msgspec.json.encode(json_schema()), indent=2).decode() + "\n"


def _may_be_empty(field: Schema) -> Schema:
    """The loader takes a field that is left empty as absent."""
    if {"type": "null"} in field.get("anyOf", ()):
        return field
    notes: Schema = {name: field.pop(name) for name in ("description", "default") if name in field}
    return {**notes, "anyOf": [field, {"type": "null"}]}
