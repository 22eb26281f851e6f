"""The settings as a tree of keys, each with its type, default and meaning."""

import json
from typing import Any, NamedTuple

from gitops.config.schema import Schema, schema_of
from gitops.config.settings import ReconcilerConfig
from gitops.manifest.yaml import is_written_plain

_TYPE_WORDS = {"string": "text", "integer": "whole number", "number": "number", "boolean": "true or false"}


class Key(NamedTuple):
    """`default` is None when the key is absent by default. `parts` are a record's keys, or its items'."""

    name: str
    path: str
    type: str
    default: Any
    meaning: str
    required: bool
    is_list: bool
    parts: list["Key"]


def outline(record: type = ReconcilerConfig) -> list[Key]:
    schema = schema_of(record)
    return _Outliner(schema["$defs"]).keys(schema["$ref"], "", {})


def value_text(value: Any) -> str:
    """On one line of YAML."""
    return value if isinstance(value, str) and value and is_written_plain(value) else json.dumps(value)


class _Outliner:
    def __init__(self, records: dict[str, Schema]) -> None:
        self._records = {f"#/$defs/{name}": record for name, record in records.items()}
        self._first_uses: dict[str, str] = {}

    def keys(self, reference: str, path: str, defaults: dict[str, Any]) -> list[Key]:
        record = self._records[reference]
        self._first_uses.setdefault(reference, path)
        return [
            self._key(name, f"{path}.{name}".lstrip("."), field, name in record["required"], defaults)
            for name, field in record["properties"].items()
        ]

    def _key(self, name: str, path: str, field: Schema, required: bool, defaults: dict[str, Any]) -> Key:
        default = defaults.get(name, field.get("default"))
        reference, is_list = _record_in(field)
        meaning = field.get("description") or self._records.get(reference, {}).get("description", "")
        words, parts = self._words(field), []
        if reference in self._first_uses and self._holds(reference, reference, set()):
            words += f", as `{self._first_uses[reference]}`"
        elif reference:
            inherited = default if isinstance(default, dict) else {}
            parts = self.keys(reference, path + "[]" * is_list, inherited)
        return Key(name, path, words, default, " ".join(meaning.split()), required, is_list, parts)

    def _holds(self, outer: str, inner: str, seen: set[str]) -> bool:
        """A record that holds itself is spelt out only once."""
        held = {_record_in(field)[0] for field in self._records[outer]["properties"].values()} - {""} - seen
        seen |= held
        return inner in held or any(self._holds(one, inner, seen) for one in held)

    def _words(self, field: Schema) -> str:
        if "title" in field:
            return str(field["title"])
        if "enum" in field:
            return ", ".join(f"`{choice}`" for choice in field["enum"])
        if "anyOf" in field:
            return " or ".join(self._words(one) for one in field["anyOf"] if one.get("type") != "null")
        if field.get("type") == "array":
            return f"list of {self._words(field.get('items') or {})}"
        if "$ref" in field or field.get("type") == "object":
            return "mapping"
        words = _TYPE_WORDS.get(field.get("type", ""), "anything")
        if {"minimum", "maximum"} <= field.keys():
            return f"{words}, {field['minimum']} to {field['maximum']}"
        return words


def _record_in(field: Schema) -> tuple[str, bool]:
    """The reference to the record that a field holds, if any, and whether it holds a list of them."""
    if field.get("items"):
        return _record_in(field["items"])[0], True
    options = (found for found in map(_record_in, field.get("anyOf", ())) if found[0])
    return next(options, (field.get("$ref", ""), False))
