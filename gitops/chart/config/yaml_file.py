"""The outline of a YAML file."""

import re
from typing import Any

from gitops.chart.config.outline import Entry, Section, UnfitError, carried
from gitops.chart.config.yaml_nodes import Node, parse, without_aliases
from gitops.manifest.yaml.scalars import resolve_setting

_BREAK = re.compile(r"\r?\n")
_ODD_CHARACTER = re.compile("[\x85\u2028\u2029\ufeff]|\r(?!\n)")  # Parsers disagree on these.
_BLANK = r"(?:\s|#[^\n]*)*+"
_COLON = re.compile(r"[ \t]*:")
_DASH = re.compile(_BLANK + "-")
_COMMA = re.compile(_BLANK + ",")
_REST_OF_LINE = re.compile(r"[^\r\n]*")


def outline_yaml(text: str) -> Section:
    """With aliases, the outline is that of an equal text that has none."""
    body = text.removeprefix("\ufeff")
    if _ODD_CHARACTER.search(body):
        raise UnfitError
    documents, has_aliases = parse(body)
    if has_aliases:
        return outline_yaml(without_aliases(documents))
    root = _Cutter(body).file([one for one in documents if not one.is_scalar or one.first.value])
    root.start = text[: len(text) - len(body)] + root.start
    return root


class _Cutter:
    """In block style, an entry starts with the line break before it, and so takes its comments along."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._lines = [0, *(match.end() for match in _BREAK.finditer(text)), len(text)]
        self._break = "\r\n" if "\r\n" in text else "\n"

    def file(self, documents: list[Node]) -> Section:
        if not documents or not all(one.children for one in documents):
            raise UnfitError
        entries = []
        position = 0
        for index, document in enumerate(documents):
            start = self._at(document.first.start_mark)
            section, end = self._section(document, start)
            entries.append(Entry(str(index), self._text[position:start], section=section))
            position = end
        if len(entries) > 1:
            return Section(entries, "", self._text[position:], f"{self._break}--- ", "", keyed=False)
        section.start = entries[0].head + section.start
        section.end += self._text[position:]
        return section

    def _section(self, node: Node, start: int) -> tuple[Section, int]:
        """The collection whose text, its tag included, begins at `start`, and where that text ends."""
        text, in_flow = self._text, node.first.flow_style
        opening = self._at(node.first.end_mark)
        # A block's first event ends at its first key, and at or just behind its first dash.
        column = node.first.end_mark.column
        if not in_flow and not node.is_mapping and text[opening - 1 : opening] == "-":
            opening, column = opening - 1, column - 1
        position = opening if in_flow else max(start, self._line_end_before(opening))
        empty = " {}" if node.is_mapping else " []"
        lead = " " if in_flow else self._break + " " * column + ("" if node.is_mapping else "- ")
        section = Section([], text[start:position], "", lead, empty, "," if in_flow else "", node.is_mapping)
        for index, value in enumerate(node.children[1::2] if node.is_mapping else node.children):
            key = node.children[2 * index] if node.is_mapping else None
            if in_flow and index:
                comma = self._past(_COMMA, position)
                section.entries[-1].tail, position = text[position : comma - 1], comma
            if key:
                at = self._past(_COLON, self._at(key.last.end_mark))
            else:
                at = position if in_flow else self._past(_DASH, position)
            entry = Entry(key.first.value if key else str(index), text[position:at], " ")
            position = self._fill(entry, value, at, in_flow)
            section.entries.append(entry)
        if in_flow:
            section.end, position = text[position : self._end(node)], self._end(node)
        return section, position

    def _fill(self, entry: Entry, value: Node, start: int, in_flow: bool) -> int:
        if value.is_mapping and value.children:
            entry.section, end = self._section(value, start)
        else:
            end = max(start, self._end(value))
            entry.text, entry.default = self._text[start:end], carried(_data(value))
        line_end = end if in_flow else self._past(_REST_OF_LINE, end)
        entry.tail = self._text[end:line_end]
        return line_end

    def _end(self, node: Node) -> int:
        while not node.is_scalar and not node.first.flow_style:
            node = node.children[-1]
        end = self._at(node.last.end_mark)
        is_block_scalar = node.is_scalar and node.first.style in ("|", ">")
        return self._line_end_before(end) if is_block_scalar and self._text[end - 1] == "\n" else end

    def _line_end_before(self, position: int) -> int:
        end = max(self._text.rfind("\n", 0, position), 0)
        return end - (self._text[end - 1 : end] == "\r")

    def _past(self, pattern: re.Pattern[str], position: int) -> int:
        if match := pattern.match(self._text, position):
            return match.end()
        raise UnfitError

    def _at(self, mark: Any) -> int:
        return int(self._lines[mark.line] + mark.column)


def _data(node: Node) -> Any:
    if node.is_scalar:
        return resolve_setting(node.first.value) if node.first.implicit[0] else node.first.value
    if node.is_mapping:
        return {key.first.value: _data(value) for key, value in node.pairs()}
    return [_data(item) for item in node.children]
