"""The syntax of `${...}`. It looks like bash's, but is Flux's."""

import re
from itertools import chain
from typing import NamedTuple

from gitops.manifest.errors import GitopsError
from gitops.manifest.limits import MAX_SUBSTITUTION_DEPTH


class Reference(NamedTuple):
    """One `${name operator arguments}`, and its `text` as written."""

    name: str
    operator: str
    arguments: tuple["Template", ...]
    text: str


Template = tuple[str | Reference, ...]

LENGTH = "length"
DEFAULTS = frozenset({"=", ":=", ":-", ":?", ":+"})

_MARK = re.compile(r"\$[${]")
_OPENING = re.compile(
    r"\$\{(?:#(?P<measured>\w+)|(?P<name>\w+)(?P<op>:[-=?+]?|=|\^\^?|,,?|/[/#%]?|##?|%%?)?)"
)
_UNTIL_BRACE = re.compile(r"(?:(?!\$\{)[^}])+")
_UNTIL_COLON = re.compile(r"(?:(?!\$\{)[^}:])+")
_ESCAPED_UNTIL_SLASH = re.compile(r"(?:\\[/\\]|\$\$|(?!\$\{)[^/])+")
_ESCAPED_UNTIL_BRACE = re.compile(r"(?:\\[/\\]|\$\$|(?!\$\{)[^}])+")
_ESCAPE = re.compile(r"\\([/\\])|\$(\$)")
_COLONS = re.compile(":+")
_SLASHES = re.compile("/+")
_CLOSING = re.compile("}")


def parse(text: str) -> Template:
    """Split `text` into literal parts and references. `$$` is one dollar; a bare `$name` is literal."""
    parts: list[str | Reference] = []
    reader = _Reader(text)
    while mark := _MARK.search(text, reader.position):
        parts.append(text[reader.position : mark.start()])
        if mark[0] == "$$":
            parts.append("$")
            reader.position = mark.end()
        else:
            reader.position = mark.start()
            parts.append(reader.reference(depth=1))
    return (*parts, text[reader.position :])


def variable_names(text: str) -> list[str]:
    """The variables that `text` refers to, each once."""

    def names(template: Template) -> list[str]:
        references = [part for part in template if isinstance(part, Reference)]
        return [name for one in references for name in (one.name, *chain(*map(names, one.arguments)))]

    return list(dict.fromkeys(names(parse(text))))


class _Reader:
    def __init__(self, text: str) -> None:
        self.text = text
        self.position = 0

    def reference(self, depth: int) -> Reference:
        if depth > MAX_SUBSTITUTION_DEPTH:
            raise GitopsError(f"variables are nested more than {MAX_SUBSTITUTION_DEPTH} deep")
        start = self.position
        opening = self._take(_OPENING)
        if opening is None:
            raise _malformed("a `${` is not followed by a variable's name")
        name = opening["name"] or opening["measured"]
        operator = LENGTH if opening["measured"] else opening["op"] or ""
        arguments = self._arguments(operator, depth)
        if not self._take(_CLOSING):
            raise _malformed(f"`${{{name}` is not closed, or uses a form that Flux does not have")
        return Reference(name, operator, arguments, self.text[start : self.position])

    def _arguments(self, operator: str, depth: int) -> tuple[Template, ...]:
        if operator == ":":
            offset = self._argument(_UNTIL_COLON, depth)
            return (offset, self._argument(_UNTIL_BRACE, depth)) if self._take(_COLONS) else (offset,)
        if operator.startswith("/"):
            old = self._argument(_ESCAPED_UNTIL_SLASH, depth, escapes=True)
            if not self._take(_SLASHES):
                raise _malformed("a replacement needs the form `${name/old/new}`")
            new = self._argument(_ESCAPED_UNTIL_BRACE, depth, escapes=True)
            return (old, new) if new else (old,)
        if operator in DEFAULTS or operator.startswith(("#", "%")):
            return (self._argument(_UNTIL_BRACE, depth),)
        return ()

    def _argument(self, literal: re.Pattern[str], depth: int, *, escapes: bool = False) -> Template:
        parts: list[str | Reference] = []
        while True:
            if self.text.startswith("${", self.position):
                parts.append(self.reference(depth + 1))
            elif found := self._take(literal):
                parts.append(_ESCAPE.sub(r"\1\2", found[0]) if escapes else found[0])
            else:
                return tuple(parts)

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        found = pattern.match(self.text, self.position)
        if found:
            self.position = found.end()
        return found


def _malformed(cause: str) -> GitopsError:
    return GitopsError(cause, hint="write `$${` for a literal `${`")
