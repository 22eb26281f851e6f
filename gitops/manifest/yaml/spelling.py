"""Scalars that remember how they were written.

kustomize works on text until it prints, so `1.10` stays `1.10` when it is copied into an annotation or
into the middle of a string, and is 1.1 only where it remains a number.
"""

from collections.abc import Iterator
from typing import Any

from gitops.manifest.yaml.scalars import Scalar, format_float, resolve_resource

CHARACTERS_A_VALUE = 64  # A long scalar counts as several values toward the limits on copies.


class Spelt:
    """A plain scalar whose `text` is not the usual spelling of its `value`. Never changed, so safe to share.

    | written     | value                    | text           | is_null |
    | ----------- | ------------------------ | -------------- | ------- |
    | `0755`      | 493                      | `"0755"`       | no      |
    | `2001-1-1`  | `"2001-01-01T00:00:00Z"` | `"2001-1-1"`   | no      |
    | `a: ~`      | None                     | `"~"`          | yes     |
    | `a:`        | None                     | `""`           | yes     |
    | `{a: }`     | `""`                     | `""`           | yes     |

    `a: null` is a bare None. A strategic merge drops the last two rows from the object that it patches,
    and keeps the nulls that have text. Quotes leave no trace: a quoted scalar is a bare string.
    """

    __slots__ = ("text", "value")

    def __init__(self, value: Scalar, text: str) -> None:
        self.value = value
        self.text = text

    @property
    def is_null(self) -> bool:
        """Whether kustomize takes it for null while it builds, whatever it prints in the end."""
        return self.value is None or not self.text

    def __eq__(self, other: object) -> bool:
        return type(other) is Spelt and (self.value, self.text) == (other.value, other.text)

    def __hash__(self) -> int:
        return hash(self.text)

    def __repr__(self) -> str:
        return f"Spelt({self.value!r}, {self.text!r})"


def source_text(scalar: Scalar | Spelt) -> str:
    """The text of a scalar as kustomize's nodes hold it. None is `null`."""
    if isinstance(scalar, str):
        return scalar
    if isinstance(scalar, Spelt):
        return scalar.text
    if isinstance(scalar, float):
        return format_float(scalar)
    return "null" if scalar is None else str(scalar).lower()


def texts_in(node: Any) -> Iterator[str]:
    """Every key and every value."""
    if isinstance(node, dict | list):
        for item in (*node, *node.values()) if isinstance(node, dict) else node:
            yield from texts_in(item)
    elif node is not None:
        yield source_text(node)


def spell(value: Scalar, text: str) -> Scalar | Spelt:
    """`value`, wrapped only if `text` could not be told from it."""
    return value if source_text(value) == text else Spelt(value, text)


def read_scalar(text: str, *, keep_spelling: bool = False) -> Any:
    """What unquoted `text` means in a resource."""
    value = resolve_resource(text)
    return spell(value, text) if keep_spelling else value


def settle(value: Any) -> Any:
    """Replace every `Spelt` by its value. Mappings and lists are changed in place."""
    kind = type(value)
    if kind is dict or kind is list:
        for key, item in value.items() if kind is dict else enumerate(value):
            if (inner := type(item)) is dict or inner is list:
                settle(item)
            elif inner is Spelt:
                value[key] = item.value
    return value.value if kind is Spelt else value
