"""From plain data to the bytes that `kustomize build` prints."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from gitops.manifest.yaml.key_order import sort_keys
from gitops.manifest.yaml.scalars import through_json
from gitops.manifest.yaml.spelling import Spelt, source_text
from gitops.manifest.yaml.strings import WIDTH, in_block, on_one_line

_LONGEST_SIMPLE_KEY = 128  # In bytes. A longer key is introduced by "? ".


def write_documents(values: Iterable[Any]) -> str:
    """The documents, with sorted keys, joined by `---` lines. A `Spelt` is written as its value."""
    writer = _Writer()
    for value in values:
        if writer.lines:
            writer.lines.append("---\n")
        writer.node(value, "", "" if value and type(value) in (dict, list) else "  ")
    return "".join(writer.lines)


class _Writer:
    """Collects lines. `lead` is what a node's first line starts with, and `margin` its other lines."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self._printed: dict[str, str] = {}  # Strings that are printed the same wherever they fit.

    def node(self, value: Any, lead: str, margin: str) -> None:
        if value and type(value) is dict:
            self._mapping(value, lead, margin)
        elif value and type(value) is list:
            inner = margin + "  "
            for item in value:
                self.node(item, lead + "- ", inner)
                lead = margin
        else:
            self.lines.append(f"{lead}{self._leaf(value, len(lead), margin)}\n")

    def _mapping(self, mapping: dict[str, Any], lead: str, margin: str) -> None:
        add, printed = self.lines.append, self._printed.get
        inner = margin + "  "
        room = WIDTH - len(inner) + 1
        for key, label in _labels(tuple(mapping)):
            value = mapping[key]
            kind = type(value)
            if not label:
                self.node(key, lead + "? ", inner)
                self.node(value, margin + ": ", inner)
            elif kind is str and (text := printed(value)) and len(label) + len(text) <= room:
                add(f"{lead}{label} {text}\n")
            elif kind is dict and value:
                add(f"{lead}{label}\n")
                self._mapping(value, inner, inner)
            elif kind is list and value:
                add(f"{lead}{label}\n")
                self.node(value, margin, margin)
            else:
                add(f"{lead}{label} {self._leaf(value, len(lead) + len(label) + 1, inner)}\n")
            lead = margin

    def _leaf(self, value: Any, column: int, margin: str) -> str:
        if isinstance(value, str):
            text = self._printed.get(value)
            if text is None or column + len(text) > WIDTH:
                text = in_block(value, column, margin)
                if "\n" not in text:
                    self._printed[value] = text
            return text
        kind = type(value)
        if kind is Spelt:
            return self._leaf(value.value, column, margin)
        if kind is dict or kind is list:
            return "{}" if kind is dict else "[]"
        if kind is float:
            return source_text(through_json(value))
        if kind is int or kind is bool or value is None:
            return source_text(value)
        raise TypeError(f"{kind.__name__} is not YAML data")


@lru_cache(maxsize=4096)
def _labels(keys: tuple[str, ...]) -> list[tuple[str, str]]:
    """The keys in order, each as printed with its colon, or with "" when it needs lines of its own."""
    return [(key, _label(key)) for key in sort_keys(keys)]


def _label(key: str) -> str:
    if "\n" in key or "\r" in key or len(key.encode(errors="replace")) > _LONGEST_SIMPLE_KEY:
        return ""
    return on_one_line(key) + ":"
