"""Where in its text a document holds a field."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import count
from typing import Any

import yaml
from yaml.cyaml import CParser  # type: ignore[attr-defined]

from gitops.manifest.limits import MAX_YAML_DEPTH

_NextEvent = Callable[[], Any]


def line_of(text: str, path: Sequence[str | int], *, first_line: int, document_line: int) -> int | None:
    """The line of the deepest part of `path` that exists. An alias or a merge key is not followed.

    None when no document of `text` starts at `document_line` or later.
    """
    next_event: _NextEvent = CParser(text).get_event
    line = None
    with suppress(yaml.YAMLError):
        while line is None and (event := next_event()):
            if type(event) is yaml.DocumentStartEvent:
                node = next_event()
                if first_line + node.start_mark.line >= document_line and getattr(node, "value", 1) != "":
                    line = first_line + node.start_mark.line
        for part in path if line else ():
            if not (child := _descend(next_event, node, part)):
                break
            start, node = child
            line = first_line + start.start_mark.line
    return line


def _descend(next_event: _NextEvent, parent: Any, part: str | int) -> tuple[Any, Any] | None:
    """The first events of the entry that `part` names and of its value; in a list they are the same."""
    if not isinstance(parent, yaml.CollectionStartEvent):
        return None
    for index in count():
        start = value = next_event()
        if isinstance(start, yaml.CollectionEndEvent):
            break
        name: object = index
        if type(parent) is yaml.MappingStartEvent:
            _skip(next_event, start)
            name, value = getattr(start, "value", None), next_event()
        if str(name) == str(part):
            return start, value
        _skip(next_event, value)
    return None


def _skip(next_event: _NextEvent, start: Any) -> None:
    depth = int(isinstance(start, yaml.CollectionStartEvent))
    while depth:
        event = next_event()
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_YAML_DEPTH:
            raise yaml.YAMLError
