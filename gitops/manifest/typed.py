"""YAML data into typed records, with errors that name the line and the nearest known field."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, Literal, TypeVar, get_args, get_origin

import msgspec

from gitops.manifest.errors import GitopsError, Location, did_you_mean
from gitops.manifest.objects import FieldPath, path_text

T = TypeVar("T")

_TYPE_WORDS = {"str": "text", "int": "a whole number", "float": "a number", "bool": "true or false"}
_TYPE_WORDS |= {"array": "a list", "object": "a mapping", "null": "nothing"}


class Record(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename="camel"):
    """Immutable settings, written in camelCase, that refuse unknown fields."""


def decode(value: Any, record: type[T], locate: Callable[[Sequence[str | int]], Location]) -> T:
    """`value` as a `record`. A field left empty counts as absent, as it does in Kubernetes.

    `locate` says where a field was written. A `ValueError` from `__post_init__` is located too.
    """
    try:
        return msgspec.convert(_without_empty_fields(value, record), record)
    except msgspec.ValidationError as error:
        cause, _, where = str(error).partition(" - at ")
        path: FieldPath = tuple(name or int(index) for name, index in re.findall(r"\.(\w+)|\[(\d+)]", where))
        if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", cause, re.DOTALL):
            hint = _nearest_field(unknown[1], _field_types(_type_at(record, path)))
            path = (*path, unknown[1])
            raise GitopsError(f"unknown field {path_text(path)}", location=locate(path), hint=hint) from None
        cause = _in_plain_words(cause)
        needs_quotes = re.fullmatch("expected text, got (a whole number|a number|true or false)", cause)
        hint = "put the value in quotes" if needs_quotes else None
        if cause.startswith("unknown value") and (choices := _choices(_type_at(record, path))):
            hint = f"use one of: {', '.join(choices)}"
        raise GitopsError(
            f"{path_text(path)}: {cause}" if path else cause, location=locate(path), hint=hint
        ) from None


def _choices(annotation: Any) -> list[str]:
    """The values of a `Literal`, also as an option or a list."""
    if get_origin(annotation) is Literal:
        return [str(value) for value in get_args(annotation) if value != ""]
    return [choice for inner in get_args(annotation) for choice in _choices(inner)]


def _nearest_field(name: str, types: dict[str, Any]) -> str | None:
    """A hint for a field that is written one level too high, or else misspelt."""
    for parent, annotation in types.items():
        if name in _field_types(annotation):
            return f"did you mean '{parent}.{name}'?"
    return did_you_mean(name, types)


def _in_plain_words(cause: str) -> str:
    if cause.startswith("Expected"):
        cause = re.sub(r"`(\w+)( \| null)?`", lambda name: _TYPE_WORDS.get(name[1], name[1]), cause)
    cause = cause.replace("Object missing required", "missing the").replace("Invalid enum", "unknown")
    return cause[0].lower() + cause[1:]


def _without_empty_fields(value: Any, annotation: Any) -> Any:
    """Follows the record types, since a null inside free-form data, such as a patch, has a meaning."""
    if isinstance(value, list):
        return [_without_empty_fields(item, annotation) for item in value]
    if isinstance(value, dict) and (types := _field_types(annotation)):
        return {
            key: _without_empty_fields(item, types.get(key))
            for key, item in value.items()
            if item is not None or key not in types
        }
    return value


def _type_at(annotation: Any, path: FieldPath) -> Any:
    for step in path:
        if isinstance(step, str):
            annotation = _field_types(annotation).get(step)
    return annotation


@cache
def _field_types(annotation: Any) -> dict[str, Any]:
    """The fields of the record that `annotation` names, also as an option or a list. Else none."""
    if hasattr(annotation, "__struct_fields__") and not hasattr(annotation, "__metadata__"):
        return {field.encode_name: field.type for field in msgspec.structs.fields(annotation)}
    return next(filter(None, map(_field_types, getattr(annotation, "__args__", ()))), {})
