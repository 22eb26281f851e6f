"""The outline of a JSON file."""

import json
import re

from gitops.chart.config.outline import MAX_DEPTH, Entry, Section, UnfitError, carried

_SPACE = re.compile(r"[ \t\r\n\ufeff]*")
_DECODER = json.JSONDecoder()


def outline_json(text: str) -> Section:
    try:
        whole = json.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        raise UnfitError from None
    if not whole or type(whole) not in (dict, list):
        raise UnfitError
    start = _skip(text, 0)
    root, end = _section(text, start, 0)
    root.start, root.end = text[:start] + root.start, root.end + text[end:]
    return root


def _section(text: str, start: int, depth: int) -> tuple[Section, int]:
    """The object or array that opens at `start` and is not empty, and where it ends."""
    if depth > MAX_DEPTH:
        raise UnfitError
    keyed = text[start] == "{"
    entries: list[Entry] = []
    position = start + 1
    while True:
        key, at = str(len(entries)), _skip(text, position)
        lead = text[position:at]
        if keyed:
            key, at = _DECODER.raw_decode(text, at)
            at = _skip(text, _skip(text, at) + 1)
        entry = Entry(carried(key), text[position:at])
        entries.append(entry)
        if text[at] == "{" and text[_skip(text, at + 1)] != "}":
            entry.section, end = _section(text, at, depth + 1)
        else:
            value, end = _DECODER.raw_decode(text, at)
            entry.text, entry.default = text[at:end], carried(value)
        position = _skip(text, end) + 1
        if text[position - 1] != ",":
            empty = "{}" if keyed else "[]"
            return Section(entries, text[start], text[end:position], lead, empty, ",", keyed), position
        entry.tail = text[end : position - 1]


def _skip(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position
