"""A JSON or YAML document held in a string, such as a ConfigMap's file, that a replacement edits.

kustomize writes the whole document out again: JSON with sorted keys, and YAML with its order, quotes
and comments but with its own indentation.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from gitops.kustomize.edits.field_path import CREATED, Field
from gitops.kustomize.scalars.go_json import go_json
from gitops.kustomize.scalars.values import fits_type, is_scalar, scalar_type, text_of
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import clone
from gitops.manifest.yaml import read_documents, read_scalar

_TAGS = {bool: "bool", int: "int", float: "float", type(None): "null", str: "timestamp"}
_NO_FOLDING = 2**30


class _Text(NamedTuple):
    """New text for a scalar, which keeps its quotes and its type."""

    text: str


class EmbeddedDocument:
    """`value` is the data to find fields in. `write` changes one, and `text` gives the new string."""

    def __init__(self, source: str) -> None:
        try:
            documents = read_documents(source, "", keep_spelling=True)
        except GitopsError:
            raise GitopsError("the path goes on into a string that is neither JSON nor YAML") from None
        self.value = documents[0].value if documents else None
        self._original = clone(self.value)
        self._source = source

    def write(self, field: Field, value: Any) -> None:
        old = field.get()
        takes_text = is_scalar(value) if old is CREATED else is_scalar(old)
        field.set(_Text(text_of(value)) if takes_text else clone(value))

    def text(self) -> str:
        events = _first_document(self._source)
        stream = iter(events)
        edited = list(_edit(next(stream), stream, self._original, self.value))
        wrapped = [yaml.StreamStartEvent(), yaml.DocumentStartEvent(), *edited]
        wrapped += [yaml.DocumentEndEvent(), yaml.StreamEndEvent()]
        text = yaml.emit(wrapped, Dumper=yaml.CSafeDumper, allow_unicode=True, width=_NO_FOLDING)
        text = text.removesuffix("...\n") if text.endswith("\n...\n") else text
        if self._source.lstrip()[:1] in "{[":
            return self._as_json(text)
        return _with_comments(text, edited, _comments(self._source, events)).strip()

    def _as_json(self, text: str) -> str:
        try:
            value = read_documents(text, "")[0].value
        except GitopsError:
            return self._source  # Text that does not fit the field's type: kustomize leaves the string alone.
        return go_json(value, indented="\n" in self._source and "  " in self._source)


def _first_document(text: str) -> list[Any]:
    events = []
    for event in yaml.parse(text, Loader=yaml.CSafeLoader):
        if isinstance(event, yaml.DocumentEndEvent):
            break
        events.append(event)
    return events[2:]


def _edit(event: Any, stream: Iterator[Any], old: Any, new: Any) -> Iterator[Any]:
    """The events of the node that starts at `event`, changed from `old` to `new`."""
    if type(new) is _Text and isinstance(event, yaml.ScalarEvent):
        yield _retext(event, old, new.text)
    elif old == new:
        yield from _whole(event, stream)
    elif (
        isinstance(event, yaml.MappingStartEvent) and type(new) is dict and list(new)[: len(old)] == list(old)
    ):
        yield event
        while not isinstance(key := next(stream), yaml.MappingEndEvent):
            yield key
            name = getattr(key, "value", None)
            yield from _edit(next(stream), stream, old.get(name), new.get(name))
        for name in list(new)[len(old) :]:
            yield from (*_events(name), *_events(new[name]))
        yield key
    elif isinstance(event, yaml.SequenceStartEvent) and type(new) is list and len(new) >= len(old):
        yield event
        for before, after in zip(old, new, strict=False):
            yield from _edit(next(stream), stream, before, after)
        for added in new[len(old) :]:
            yield from _events(added)
        yield next(stream)
    else:
        list(_whole(event, stream))
        yield from _events(new)


def _whole(event: Any, stream: Iterator[Any]) -> Iterator[Any]:
    depth = 0
    while True:
        yield event
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if not depth:
            return
        event = next(stream)


def _retext(event: Any, old: Any, text: str) -> Any:
    if type(old) is str:
        event.style = event.style or _style(text)
    elif not fits_type(old, text):
        event.tag, event.implicit = f"tag:yaml.org,2002:{_TAGS[scalar_type(old)]}", (False, False)
    if not event.tag:
        event.implicit = (True, True)
    event.value = text
    return event


def _style(text: str) -> str | None:
    return "|" if "\n" in text else '"' if read_scalar(text) != text else None


def _events(value: Any) -> Iterator[Any]:
    if type(value) is dict:
        yield yaml.MappingStartEvent(None, None, True)
        for key, item in value.items():
            yield from (*_events(key), *_events(item))
        yield yaml.MappingEndEvent()
    elif type(value) is list:
        yield yaml.SequenceStartEvent(None, None, True)
        for item in value:
            yield from _events(item)
        yield yaml.SequenceEndEvent()
    else:
        text = value.text if type(value) is _Text else text_of(value)
        style = _style(text) if type(value) is str or "\n" in text else None
        yield yaml.ScalarEvent(None, None, (True, True), text, style=style)


class _Comments(NamedTuple):
    """Comments by the source line whose content they stand above or beside. Above line -1 is the end."""

    above: dict[int, list[str]]
    beside: dict[int, str]


def _is_content(event: Any) -> bool:
    return isinstance(event, yaml.ScalarEvent | yaml.AliasEvent)


def _comments(source: str, events: list[Any]) -> _Comments:
    lines = source.splitlines()
    free_from = [0] * (len(lines) + 1)
    starts = set()
    for event in filter(_is_content, events):
        start, end = event.start_mark, event.end_mark
        starts.add(start.line)
        free_from[start.line : end.line] = [len(source)] * (end.line - start.line)
        free_from[end.line] = end.column

    comments = _Comments({}, {})
    waiting: list[str] = []
    for number, line in enumerate(lines):
        _, mark, comment = line[free_from[number] :].partition("#")
        if number in starts:
            comments.above[number], comments.beside[number], waiting = waiting, mark + comment, []
        elif mark or (waiting and waiting[-1] and not line.strip()):
            waiting.append(mark + comment)
    comments.above[-1] = waiting
    return comments


def _with_comments(text: str, edited: list[Any], comments: _Comments) -> str:
    lines = text.splitlines()
    above: dict[int, list[str]] = defaultdict(list)
    printed = _first_document(text)
    # A comment goes after the closing quote, which kustomize does not indent when it stands alone.
    closes = {one.start_mark.line: one.end_mark.line for one in printed if getattr(one, "style", "") == "'"}
    for last in closes.values():
        if lines[last].strip() == "'":
            lines[last] = "'"
    for event, written in zip(edited, printed, strict=True):
        if _is_content(event) and event.start_mark:
            number = written.start_mark.line
            above[number] += comments.above.pop(event.start_mark.line, [])
            if beside := comments.beside.pop(event.start_mark.line, ""):
                lines[closes.get(number, number)] += f" {beside}"
    result = []
    for number, line in enumerate(lines):
        margin = line[: len(line) - len(line.lstrip())]
        result += [comment and margin + comment for comment in above[number]]
        result.append(line)
    return "\n".join(result + comments.above[-1])
