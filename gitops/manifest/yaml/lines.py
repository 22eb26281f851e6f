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
    next_event = event_source(text)

    def fill(outline: Outline, start: Any, depth: int) -> None:
        if not isinstance(start, yaml.CollectionStartEvent):
            return
        if depth >= MAX_YAML_DEPTH:
            raise yaml.YAMLError
        while not isinstance(event := next_event(), yaml.CollectionEndEvent):
            part = Outline(first_line + event.start_mark.line, {})
            name = str(len(outline.parts))
            if type(start) is yaml.MappingStartEvent:
                fill(part, event, depth + 1)
                name, event = getattr(event, "value", ""), next_event()
            outline.parts[name] = part._replace(
                in_brackets=bool(getattr(event, "flow_style", False)),
                is_list=type(event) is yaml.SequenceStartEvent,
                text=getattr(event, "value", None),
                is_quoted=bool(getattr(event, "style", "")),
                text_line=first_line + event.start_mark.line + 1 if getattr(event, "style", "") == "|" else 0,
            )
            fill(part, event, depth + 1)

    documents = []
    with suppress(yaml.YAMLError):
        while event := next_event():
            if isinstance(event, yaml.CollectionStartEvent) or getattr(event, "value", None):
                root: Any = event
                documents.append(
                    Outline(first_line + root.start_mark.line, {}, bool(getattr(root, "flow_style", False)))
                )
                fill(documents[-1], root, 0)
    return documents


def index_scalars(document: Outline) -> dict[tuple[str | None, str], dict[tuple[str, ...], bool]]:
    """What `find_scalars` gives, for each key and text."""
    index: dict[tuple[str | None, str], dict[tuple[str, ...], bool]] = {}

    def visit(holder: Outline, way: tuple[str, ...]) -> None:
        for key, part in holder.parts.items():
            if part.text is None:
                visit(part, (*way, (holder.is_list and _name_of(part)) or key))
            else:
                index.setdefault((None if holder.is_list else key, part.text), {})[way] = part.is_quoted

    visit(document, ())
    return index


def written_index(written: Outline, items: list[Any], index: int) -> int | None:
    """Where an item stood before patches moved it, going by its `name`. None if a patch added it."""
    name, there = mapping_at(items[index]).get("name"), _name_of(written.parts.get(str(index)))
    if name is None or name == there:
        return index
    before = list(map(_name_of, written.parts.values()))
    if name in before:
        return before.index(name)
    is_renamed = there is None or all(mapping_at(item).get("name") != there for item in items)
    return index if is_renamed else None


def _name_of(item: Outline | None) -> str | None:
    return item.parts["name"].text if item and "name" in item.parts else None
