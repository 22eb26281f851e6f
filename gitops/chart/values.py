"""The values of one object: their defaults, their schema, and how a template reads them."""

import re
from collections.abc import Container, Iterable
from functools import cache
from itertools import count
from typing import Any, NamedTuple

from gitops.chart.schemas import DEFINITIONS, REFERENCES, closed, fits, survives
from gitops.chart.template import Action, Guarded, call
from gitops.manifest.objects import Body

# An object's place in the values is chosen last, when all its fields are known. This stands in for it.
KEY_MARK = "\0"

_WORDS = re.compile(r"[A-Z]+(?![a-z])[0-9]*|[A-Z]?[a-z0-9]+")
_PRINTERS = {
    "scalar": "string",
    "stringList": "stringList",
    "stringMap": "stringMap",
    "tolerations": "valuedList",
}


class Field(NamedTuple):
    """A field that becomes a value. `unset` is the default where the object lacks it, and is not written."""

    name: str
    definition: str
    unset: Any = None
    value_name: str = ""


class Values:
    """A mapping in the values. `path` leads to it from the object's own."""

    def __init__(self, path: tuple[str, ...] = ()) -> None:
        self.path = path
        self.defaults: Body = {}
        self.properties: Body = {}

    def group(self, name: str) -> "Values":
        inner = Values((*self.path, self.free(name)))
        self.defaults[inner.path[-1]] = inner.defaults
        self.properties[inner.path[-1]] = closed(inner.properties)
        return inner

    def free(self, name: str) -> str:
        return first_free([name], self.defaults)

    def add(self, name: str, default: Any, definition: str) -> str:
        """Returns the expression that reads the value."""
        self.defaults[name] = default
        self.properties[name] = REFERENCES[definition]
        return lookup("$values", (*self.path, name))

    def label(self, name: str) -> str:
        """The value's full name, in quotes, for a message."""
        return '"' + ".".join((KEY_MARK, *self.path, name)) + '"'

    def expose(self, holder: Body, fields: Iterable[Field]) -> None:
        """Replaces the fields of `holder` by actions. One that Helm would alter stays as it is."""
        for field, definition, unset, value_name in fields:
            name = value_name or field
            if field not in holder:
                read = self.add(name, unset, definition)
                condition = is_set(read) if unset is None else read
                if unset:
                    condition = f'and {read} (ne {read} "{unset}")'
            elif survives(default := holder[field]):
                if not fits(default, DEFINITIONS[definition]):
                    definition = "any"
                read = self.add(name, default, definition)
                condition = is_set(read)
            else:
                continue
            holder[field] = Guarded(condition, Action(call(_PRINTERS.get(definition, "json"), read)))


@cache
def lookup(root: str, path: tuple[str, ...]) -> str:
    """The brackets give nil, not an error, when a mapping on the way is unset."""
    expression = f"{root}.{path[0]}"
    for name in path[1:]:
        expression = f"({expression}).{name}"
    return expression


def is_set(expression: str) -> str:
    return f'not (kindIs "invalid" {expression})'


@cache
def camel(text: str) -> str:
    """`LOG_LEVEL` and `log-level` are both `logLevel`. The result is a name that a template can read."""
    words: list[str] = _WORDS.findall(text)
    first, *rest = words or ["value"]
    return "_" * first[0].isdigit() + first.lower() + "".join(word.capitalize() for word in rest)


def first_free(names: list[str], taken: Container[str]) -> str:
    """The first name that is not taken, or else the last one with a number."""
    for name in names:
        if name not in taken:
            return name
    return next(name for number in count(2) if (name := f"{names[-1]}{number}") not in taken)


def mappings(items: Any) -> list[Body]:
    """The mappings in what should be a list of them."""
    return [item for item in items if type(item) is dict] if type(items) is list else []
