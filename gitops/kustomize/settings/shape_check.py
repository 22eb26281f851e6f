"""Checks settings against a shape.

A shape is `str`, `bool`, `int`, `dict` (text by text), `object` (anything), a list of one shape, or a
`Record` of shapes.
"""

from typing import Any

from gitops.kustomize.settings.place import Place
from gitops.manifest.errors import GitopsError, did_you_mean
from gitops.manifest.yaml import source_text

_WORDS = {str: "a string", bool: "true or false", int: "a whole number", dict: "a map", list: "a list"}


class Record:
    """A map with known fields, whose names ignore case."""

    def __init__(self, **fields: Any) -> None:
        self.fields = fields
        self.spellings = {name.lower(): name for name in fields}

    def plus(self, **fields: Any) -> "Record":
        return Record(**self.fields, **fields)


def conform(
    value: Any, shape: Any, place: Place, *, skip_unknown: bool = False, any_scalar_is_text: bool = False
) -> Any:
    """A copy of `value` with field names in their canonical case and without null fields.

    Both options loosen the check as kustomize does for files other than the kustomization itself.
    """

    def check(value: Any, shape: Any, path: tuple[str | int, ...]) -> Any:
        expected = dict if type(shape) is Record else list if type(shape) is list else shape
        if expected is object:
            return value
        if value is None:
            return expected()
        actual = type(value)
        if actual is not expected:  # Exactly, since a boolean is no number here.
            if expected is str and any_scalar_is_text and not isinstance(value, dict | list):
                return source_text(value)
            raise _mistyped(place.at(*path), shape, expected, value)
        if expected is list:
            return [check(item, shape[0], (*path, index)) for index, item in enumerate(value)]
        if shape is dict:
            return {key: check(item, str, (*path, key)) for key, item in value.items()}
        return check_record(value, shape, path) if expected is dict else value

    def check_record(value: dict[str, Any], shape: Record, path: tuple[str | int, ...]) -> dict[str, Any]:
        result = {}
        for key, item in value.items():
            name = shape.spellings.get(key.lower())
            if name is None and not skip_unknown:
                raise place.at(*path, key).error(
                    f"unknown field {key!r}", hint=did_you_mean(key, shape.fields)
                )
            if name is not None and item is not None:
                result[name] = check(item, shape.fields[name], (*path, key))
        return result

    return check(value, shape, ())


def _mistyped(place: Place, shape: Any, expected: type, value: Any) -> GitopsError:
    hint = None
    if expected is str and not isinstance(value, dict | list):
        hint = "put the value in quotes"
    elif type(value) is str and type(shape) is Record and "patch" in shape.fields:
        hint = "write `- path: FILE` or `- patch: TEXT`"  # Before kustomize 5, a bare path would do.
    return place.error(f"{str(place) or 'the document'} must be {_WORDS[expected]}", hint=hint)
