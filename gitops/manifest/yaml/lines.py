"""The lines on which a document's keys and items stand, and the styles in which they are written."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from contextlib import suppress
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

import yaml

from gitops.manifest.limits import MAX_YAML_DEPTH
from gitops.manifest.objects import mapping_at
from gitops.manifest.yaml.events import event_source


class Outline(NamedTuple):
    """A document, a key or an item. The `parts` of a list are named "0", "1" and so on."""

    line: int
    parts: dict[str, "Outline"]
    in_brackets: bool = False
    is_list: bool = False
    text: str | None = None  # The value, if that is a scalar.
    is_quoted: bool = False
    text_line: int = 0  # Where its text begins, if that is a `|` block, whose lines are the file's.
    anchored: "Outline | None" = None  # What it stands for, if it is an alias.

    @property
    def resolved(self) -> "Outline":
        return self.anchored or self

    @property
    def name(self) -> str | None:
        """The value of its key `name`."""
        return self.parts["name"].text if "name" in self.parts else None


class FileOutline:
    """`pieces` are the texts between separators, with their first lines. Each is parsed on demand."""

    def __init__(self, pieces: Iterable[tuple[str, int]]) -> None:
        self._pieces = list(pieces)
        self._parsed: dict[int, list[Outline]] = {}

    def first_from(self, line: int) -> list[Outline]:
        """The first document that begins on `line` or later, if there is one."""
        holder = max(bisect_right(self._pieces, line, key=itemgetter(1)) - 1, 0)
        for piece in range(holder, len(self._pieces)):
            if piece not in self._parsed:
                self._parsed[piece] = outline_documents(*self._pieces[piece])
            documents = self._parsed[piece]
            index = bisect_left(documents, line, key=attrgetter("line"))
            if index < len(documents):
                return [documents[index]]
        return []


def outline_documents(text: str, first_line: int) -> list[Outline]:
    """The documents that are not blank, as far as the YAML is sound. An alias has no parts."""
    outliner = _Outliner(text, first_line)
    with suppress(yaml.YAMLError):
        outliner.read()
    return outliner.documents


class _Outliner:
    def __init__(self, text: str, first_line: int) -> None:
        self.documents: list[Outline] = []
        self._next = event_source(text)
        self._first_line = first_line
        self._anchors: dict[str, Outline] = {}

    def read(self) -> None:
        while event := self._next():
            if isinstance(event, yaml.CollectionStartEvent) or getattr(event, "value", None):
                self.documents.append(self._outline(event, event))
                self._fill(self.documents[-1], event, 0)

    def _outline(self, key: Any, value: Any) -> Outline:
        """Still without its parts. The key of an item or a document is its value."""
        style = getattr(value, "style", "")
        return Outline(
            self._first_line + key.start_mark.line,
            {},
            in_brackets=bool(getattr(value, "flow_style", False)),
            is_list=type(value) is yaml.SequenceStartEvent,
            text=getattr(value, "value", None),
            is_quoted=bool(style),
            text_line=self._first_line + value.start_mark.line + 1 if style == "|" else 0,
            anchored=self._anchors.get(str(value.anchor)) if type(value) is yaml.AliasEvent else None,
        )

    def _fill(self, outline: Outline, start: Any, depth: int) -> None:
        if isinstance(start, yaml.CollectionStartEvent):
            if depth >= MAX_YAML_DEPTH:
                raise yaml.YAMLError
            while not isinstance(key := self._next(), yaml.CollectionEndEvent):
                name, value = str(len(outline.parts)), key
                if not outline.is_list:
                    self._fill(self._outline(key, key), key, depth + 1)
                    name, value = getattr(key, "value", ""), self._next()
                outline.parts[name] = self._outline(key, value)
                self._fill(outline.parts[name], value, depth + 1)
        if start.anchor and type(start) is not yaml.AliasEvent:
            self._anchors[start.anchor] = outline


def written_index(written: Outline, items: list[Any], index: int) -> int | None:
    """Where an item stood before patches moved it, going by its `name`. None if a patch added it."""
    item = written.parts.get(str(index))
    name, there = mapping_at(items[index]).get("name"), item.name if item else None
    if name is None or name == there:
        return index
    before = [part.name for part in written.parts.values()]
    if name in before:
        return before.index(name)
    is_renamed = there is None or all(mapping_at(other).get("name") != there for other in items)
    return index if is_renamed else None
