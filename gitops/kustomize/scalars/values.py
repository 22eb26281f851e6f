"""Values as kustomize sees them in the middle of a build, when they are still text."""

from typing import Any

from gitops.manifest.yaml import Spelt, read_scalar, source_text


def is_null(value: Any) -> bool:
    return value is None or (type(value) is Spelt and value.is_null)


def is_scalar(value: Any) -> bool:
    return type(value) is not dict and type(value) is not list


def text_of(value: Any) -> str:
    """The text of a scalar. A mapping or a list has none."""
    if type(value) is str:
        return value
    return source_text(value) if is_scalar(value) else ""


def scalar_type(scalar: Any) -> type:
    """The type by spelling: `1.0` is a float, though it prints as 1."""
    if is_null(scalar):
        return type(None)
    if type(scalar) is not Spelt:
        return type(scalar)
    text = scalar.text.lower()
    is_float = type(scalar.value) is int and "x" not in text and ("." in text or "e" in text)
    return float if is_float else type(scalar.value)


def fits_type(scalar: Any, text: str) -> bool:
    """Whether unquoted `text` is of the type of `scalar`, which is not a string."""
    new = read_scalar(text, keep_spelling=True)
    wanted, found = scalar_type(scalar), scalar_type(new)
    return type(new) is not str and (found is wanted or (found, wanted) == (int, float))


def describe(value: Any) -> str:
    """What sort of value this is, for a message that must not show it."""
    return "a mapping" if type(value) is dict else "a list" if type(value) is list else "a scalar"
