"""Writing YAML with Go template actions in it. All that is not an action stays text."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from gitops.manifest.objects import Body
from gitops.manifest.yaml import source_text
from gitops.manifest.yaml.strings import in_block, json_as_yaml, on_one_line

_LONGEST_SIMPLE_KEY = 200  # YAML allows 1,024 bytes, and a character has up to four.
_NO_VALUE = "<no value>"  # Helm deletes this from what it renders.


@dataclass(slots=True)
class Action:
    """A value that a pipeline prints, as YAML."""

    pipeline: str


@dataclass(slots=True)
class Guarded:
    """An entry or an item that is left out unless `condition` holds."""

    condition: str
    value: Any


@dataclass(slots=True)
class Repeated:
    """One line for each turn of a `range`. In a mapping, its own key is not written."""

    over: str
    line: str


# Given a string, its key and the mapping that holds that key, an action to write in its place.
Rewrite = Callable[[str, str, Body], Action | None]


def literal(text: str) -> str:
    """`text` in double quotes, which Go and YAML read alike."""
    return json_as_yaml(json.dumps(text, ensure_ascii=False))


def call(helper: str, *arguments: str) -> str:
    """A pipeline that calls one of `helpers.tpl`. With no arguments, it takes what is piped in."""
    given = [f"(list {' '.join(arguments)})"] if len(arguments) > 1 else arguments
    return " ".join([f'include "gitops.v1.{helper}"', *given])


def statement(action: str) -> str:
    """A line that prints nothing."""
    return f"{{{{- {action} }}}}\n"


def write_template(body: Body, rewrite: Rewrite | None) -> str:
    writer = _Writer(_template_string, rewrite)
    writer.mapping(body, "", "")
    return "".join(writer.lines)


def write_values(values: Body) -> str:
    writer = _Writer(_string, None)
    writer.mapping(values, "", "")
    return "".join(writer.lines)


class _Writer:
    """`lead` is what a node's first line starts with, and `margin` its other lines."""

    def __init__(self, string: Callable[[str, str | None], str], rewrite: Rewrite | None) -> None:
        self.lines: list[str] = []
        self._string = string
        self._rewrite = rewrite

    def mapping(self, mapping: Body, lead: str, margin: str) -> None:
        if lead != margin and type(next(iter(mapping.values()))) in (Guarded, Repeated):
            self.lines.append(lead.rstrip() + "\n")
            lead = margin
        for key, value in mapping.items():
            label = self._string(key, None)
            if len(label) > _LONGEST_SIMPLE_KEY:
                label = f"? {label}\n{margin}"
            self._node(value, f"{lead}{label}:", margin, key, mapping)
            lead = margin

    def _node(self, value: Any, head: str, margin: str, key: str, parent: Body) -> None:
        kind, add = type(value), self.lines.append
        if kind is str:
            if self._rewrite and (action := self._rewrite(value, key, parent)):
                self._node(action, head, margin, key, parent)
            else:
                add(f"{head} {self._string(value, margin)}\n")
        elif kind is dict and value:
            if head[-1] == "-":
                self.mapping(value, head + " ", margin + "  ")
            else:
                add(head + "\n")
                self.mapping(value, margin + "  ", margin + "  ")
        elif kind is list and value:
            add(head + "\n")
            inner = margin + "  " if head[-1] == "-" else margin
            for item in value:
                self._node(item, inner + "-", inner, key, parent)
        elif kind is Action:
            add(f"{head} {{{{ {value.pipeline} }}}}\n")
        elif kind is Guarded:
            add(margin + statement(f"if {value.condition}"))
            self._node(value.value, head, margin, key, parent)
            add(margin + "{{- end }}\n")
        elif kind is Repeated:
            add(f"{margin}{{{{- range {value.over} }}}}\n{margin}{value.line}\n{margin}{{{{- end }}}}\n")
        else:
            add(f"{head} {'{}' if kind is dict else '[]' if kind is list else source_text(value)}\n")


@cache
def _string(text: str, margin: str | None) -> str:
    """With no `margin`, on one line."""
    # Helm trims the space at the end of a document, and `{{-` that before an action.
    if text == "<<" or text.removesuffix("\n")[-1:].isspace() or text.isspace():
        return literal(text)
    return on_one_line(text) if margin is None or "\n" not in text else in_block(text, 0, margin + "  ")


@cache
def _template_string(text: str, margin: str | None) -> str:
    written = _string(text, margin)
    if _NO_VALUE in " ".join(written.split()):
        written = literal(text).replace(_NO_VALUE, "\\x3c" + _NO_VALUE[1:])
    return written.replace("{{", '{{ "{{" }}')
