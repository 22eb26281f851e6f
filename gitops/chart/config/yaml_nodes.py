"""YAML documents as trees of the parser's events, which know their place in the text."""

from collections.abc import Callable, Iterator
from copy import copy
from typing import Any, NamedTuple

import yaml
from yaml.cyaml import CParser  # type: ignore[attr-defined]

from gitops.chart.config.outline import MAX_DEPTH, UnfitError

MAX_EXPANDED_BYTES = 1024 * 1024  # what a ConfigMap holds


class Node(NamedTuple):
    """A mapping's `children` are keys and values in turn. A scalar's `last` event is its `first`."""

    first: Any
    last: Any
    children: list["Node"]

    @property
    def is_mapping(self) -> bool:
        return type(self.first) is yaml.MappingStartEvent

    @property
    def is_scalar(self) -> bool:
        return self.first is self.last

    def pairs(self) -> Iterator[tuple["Node", "Node"]]:
        return zip(self.children[::2], self.children[1::2], strict=True)


def parse(text: str) -> tuple[list[Node], bool]:
    """The root of each document, and whether any has an alias."""
    parser = _Parser(CParser(text).get_event)
    try:
        return list(parser.documents()), parser.has_aliases
    except yaml.YAMLError:
        raise UnfitError from None


def without_aliases(documents: list[Node]) -> str:
    """Text with a copy for each alias, so that a change in one place shows in no other."""
    events: list[Any] = [yaml.StreamStartEvent()]
    allowance = MAX_EXPANDED_BYTES

    def add(node: Node, depth: int) -> None:
        nonlocal allowance
        allowance -= 4 + len(node.first.value if node.is_scalar else "")
        if allowance < 0 or depth > MAX_DEPTH:
            raise UnfitError
        events.append(copy(node.first))
        events[-1].anchor = None
        for child in node.children:
            add(child, depth + 1)
        if not node.is_scalar:
            events.append(node.last)

    for root in documents:
        events.append(yaml.DocumentStartEvent())
        add(root, 0)
        events.append(yaml.DocumentEndEvent())
    events.append(yaml.StreamEndEvent())
    return yaml.emit(events, Dumper=yaml.CDumper, allow_unicode=True, width=2**30)


class _Parser:
    def __init__(self, next_event: Callable[[], Any]) -> None:
        self.has_aliases = False
        self._next = next_event
        self._anchors: dict[str, Node] = {}
        self._merge_allowance = MAX_EXPANDED_BYTES

    def documents(self) -> Iterator[Node]:
        while event := self._next():
            if type(event) is yaml.DocumentStartEvent:
                yield self._node(self._next(), 0)

    def _node(self, event: Any, depth: int) -> Node:
        if type(event) is yaml.ScalarEvent:
            node = Node(event, event, [])
        elif type(event) is yaml.AliasEvent and event.anchor in self._anchors:
            self.has_aliases = True
            return self._anchors[event.anchor]
        elif type(event) is yaml.AliasEvent or depth > MAX_DEPTH:
            raise UnfitError
        else:
            children = []
            while not isinstance(inner := self._next(), yaml.CollectionEndEvent):
                children.append(self._node(inner, depth + 1))
            node = Node(event, inner, children)
            if node.is_mapping and not all(key.is_scalar for key in children[::2]):
                raise UnfitError
            if node.is_mapping and self.has_aliases:
                node = self._merged(node)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _merged(self, mapping: Node) -> Node:
        pairs: dict[str, tuple[Node, Node]] = {}
        for key, value in mapping.pairs():
            if key.first.value != "<<" or key.first.style:
                pairs[key.first.value] = key, value
                continue
            for source in [value] if value.is_mapping or value.is_scalar else value.children:
                self._merge_allowance -= len(source.children)
                if not source.is_mapping or self._merge_allowance < 0:
                    raise UnfitError
                for pair in source.pairs():
                    pairs.setdefault(pair[0].first.value, pair)
        return mapping._replace(children=[node for pair in pairs.values() for node in pair])
