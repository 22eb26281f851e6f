"""Values as kustomize sees them in the middle of a build, when they are still text."""

from typing import Any

from gitops.manifest.yaml import Spelt, source_text


def is_null(value: Any) -> bool:
    return value is None or (type(value) is Spelt and value.is_null)


def is_scalar(value: Any) -> bool:
    return type(value) is not dict and type(value) is not list


def text_of(value: Any) -> str:
    """The text of a scalar. A mapping or a list has none."""
    if type(value) is str:
        return value
    return source_text(value) if is_scalar(value) else ""


def describe(value: Any) -> str:
    """What sort of value this is, for a message that must not show it."""
    return "a mapping" if type(value) is dict else "a list" if type(value) is list else "a scalar"
