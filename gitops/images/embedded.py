"""YAML and JSON held in a string, read so that a value can be changed and every other byte stays."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from gitops.manifest.limits import MAX_YAML_DEPTH
from gitops.manifest.yaml import read_scalar

# JSON writes an emoji as two escapes, which YAML refuses.
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F][0-9a-fA-F]{2}")


class Scalar(str):
    """A value, and where it is written in the text that holds it. `start` is past any anchor or tag."""

    start: int
    end: int
    line: int  # from 0
    is_plain: bool


class Edit(NamedTuple):
    """New text for a span of a string, or of the last of `within`: scalars each inside the one before."""

    within: tuple[Scalar, ...]
    start: int
    end: int
    text: str


def read_embedded(text: str) -> list[Any]:
    """The documents, with a `Scalar` for each value. None of them if the text is not YAML.

    An alias of a mapping or a list is null: what it stands for is found at its anchor.
    """
    import yaml
    from yaml.cyaml import CParser  # type: ignore[attr-defined]

    offset = int(text.startswith("\ufeff"))
    anchors: dict[str | None, Scalar | None] = {}

    def node(event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return anchors.get(event.anchor)
        if isinstance(event, yaml.ScalarEvent):
            scalar = anchors[event.anchor] = _scalar(event, text, offset)
            return scalar
        if depth >= MAX_YAML_DEPTH:
            raise yaml.YAMLError
        anchors[event.anchor] = None
        items = []
        while not isinstance(inner := parser.get_event(), yaml.CollectionEndEvent):
            items.append(node(inner, depth + 1))
        if isinstance(event, yaml.SequenceStartEvent):
            return items
        return {str(key): value for key, value in zip(items[::2], items[1::2], strict=True)}

    documents = []
    try:
        parser: Any = CParser(_SURROGATE.sub(r"\\ufffd", text[offset:]))
        while event := parser.get_event():
            if isinstance(event, yaml.NodeEvent):
                documents.append(node(event, 0))
    except (yaml.YAMLError, UnicodeError):
        return []
    return documents


def _scalar(event: Any, text: str, offset: int) -> Scalar:
    scalar = Scalar(event.value)
    scalar.start, scalar.end = event.start_mark.index + offset, event.end_mark.index + offset
    scalar.line, scalar.is_plain = event.start_mark.line, not event.style
    if event.anchor or event.tag:
        properties = re.match(r"(?:[&!]\S*\s*)*", text[scalar.start : scalar.end])
        scalar.start += properties.end() if properties else 0
    return scalar


def edited(text: str, edits: Iterable[Edit]) -> str:
    return _spliced(text, _in_own_terms(text, edits))


def _spliced(text: str, edits: list[Edit]) -> str:
    parts: list[str] = []
    position = 0
    for edit in edits:
        parts += (text[position : edit.start], edit.text)
        position = edit.end
    return "".join(parts) + text[position:]


def _in_own_terms(text: str, edits: Iterable[Edit]) -> list[Edit]:
    """The edits as spans of `text` itself, in order. Through aliases, one span can be reached twice."""
    spans: dict[int, Edit] = {}
    by_scalar: dict[int, list[Edit]] = defaultdict(list)
    for edit in edits:
        if edit.within:
            by_scalar[edit.within[0].start].append(edit)
        else:
            spans.setdefault(edit.start, edit)
    for group in by_scalar.values():
        scalar = group[0].within[0]
        inner = _in_own_terms(scalar, (edit._replace(within=edit.within[1:]) for edit in group))
        spans |= {edit.start: edit for edit in _as_written(text, scalar, inner)}
    return [spans[start] for start in sorted(spans)]


def _as_written(text: str, scalar: Scalar, edits: list[Edit]) -> list[Edit]:
    """Each piece is replaced where it stands. If escapes hide one, the scalar is written anew in quotes."""
    written, value = text[scalar.start : scalar.end], _spliced(scalar, edits)
    anew = [Edit((), scalar.start, scalar.end, json.dumps(value, ensure_ascii=False))]
    if scalar.is_plain and (
        "[" in value or not all(type(read_scalar(one)) is str for one in (str(scalar), value))
    ):
        return anew
    places: dict[str, dict[int, int]] = {}
    placed = []
    for edit in edits:
        old = scalar[edit.start : edit.end]
        if old not in places:
            # Paired from the end, as the header of a block can have a comment.
            in_value, in_text = (_occurrences(old, one)[::-1] for one in (scalar, written))
            places[old] = dict(zip(in_value, in_text, strict=False)) if len(in_text) >= len(in_value) else {}
        if not old or edit.start not in places[old]:
            return anew
        start = scalar.start + places[old][edit.start]
        placed.append(Edit((), start, start + len(old), edit.text))
    return placed


def _occurrences(piece: str, text: str) -> list[int]:
    return [found.start() for found in re.finditer(re.escape(piece), text)]
