"""A file as nested sections, whose pieces join to its text again. `helpers.tpl` does the joining."""

import math
import re
from typing import Any

import msgspec

from gitops.chart.schemas import LARGEST_EXACT_INTEGER

MAX_DEPTH = 32  # A deeper file stays one string.

_SURROGATE = re.compile("[\ud800-\udfff]")


class UnfitError(ValueError):
    """The text cannot be nested values, so it stays one string."""


class Entry(msgspec.Struct):
    """`head + text + tail`, with the `section` in place of `text` if there is one.

    A new value replaces `text`, behind `gap`.
    """

    key: str
    head: str
    gap: str = ""
    text: str = ""
    tail: str = ""
    default: Any = None
    section: "Section | None" = None


class Section(msgspec.Struct):
    """`start + separator.join(entries) + end`, or `empty` when no entry is left.

    A new entry starts with `lead`. Lists and documents are not `keyed`: their keys are positions.
    """

    entries: list[Entry]
    start: str
    end: str
    lead: str
    empty: str
    separator: str = ""
    keyed: bool = True

    def defaults(self) -> dict[str, Any]:
        found = {one.key: one.section.defaults() if one.section else one.default for one in self.entries}
        if len(found) < len(self.entries):
            raise UnfitError
        return found

    def text(self) -> str:
        parts = (
            one.head + (one.section.text() if one.section else one.text) + one.tail for one in self.entries
        )
        return self.start + self.separator.join(parts) + self.end


def carried(value: Any, depth: int = 0) -> Any:
    """`value` as a values file can hold it. A number that Helm would alter is shown as text."""
    kind = type(value)
    if depth > MAX_DEPTH or (kind is str and _SURROGATE.search(value)):
        raise UnfitError
    if kind is dict:
        return {carried(key): carried(item, depth + 1) for key, item in value.items()}
    if kind is list:
        return [carried(item, depth + 1) for item in value]
    if kind in (int, float) and (abs(value) > LARGEST_EXACT_INTEGER or math.isnan(value)):
        return str(value)
    return int(value) if kind is float and value.is_integer() else value
