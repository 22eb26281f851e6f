"""Kubernetes label selectors in their text form, such as `app=web,tier in (a, b),!canary`."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from gitops.manifest.errors import GitopsError

_WORD = r"[^\s=!(),<>]"
_REQUIREMENT = rf"""(?x) \s* (?:
      ! \s* (?P<absent> {_WORD}+ )
    | (?P<key> {_WORD}++ ) (?:
          \s* (?P<sign> == | != | [=<>] ) \s* (?P<value> {_WORD}*+ )
        | \s+ (?P<word> in | notin ) \s* \( (?P<values> [^()]* ) \)
      )?
    ) \s* (?: (?P<comma> , ) | \Z )"""
_NAME = r"[A-Za-z0-9](?:[-\w.]{0,61}[A-Za-z0-9])?"
_DNS_LABEL = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_KEY = rf"(?a)(?:(?=[^/]{{1,253}}/){_DNS_LABEL}(?:\.{_DNS_LABEL})*/)?{_NAME}"
_VALUE = rf"(?a)(?:{_NAME})?"
_INTEGER = r"[-+]?[0-9]{1,19}"
_OPERATORS = {"=": "in", "==": "in", "!=": "notin"}


class Requirement(NamedTuple):
    """One condition on a label. `operator` is `in`, `notin`, `exists`, `absent`, `<` or `>`."""

    key: str
    operator: str
    values: tuple[str, ...] = ()

    def matches(self, labels: Mapping[str, str]) -> bool:
        value = labels.get(self.key)
        if value is None:
            return self.operator in ("notin", "absent")
        if self.operator in ("in", "notin"):
            return (value in self.values) == (self.operator == "in")
        if self.operator in ("exists", "absent"):
            return self.operator == "exists"
        if not re.fullmatch(_INTEGER, value):
            return False
        bound = int(self.values[0])
        return int(value) < bound if self.operator == "<" else int(value) > bound


class Selector(NamedTuple):
    """Requirements that must all hold. With none, everything matches."""

    requirements: tuple[Requirement, ...]

    def matches(self, labels: Mapping[str, str]) -> bool:
        return all(requirement.matches(labels) for requirement in self.requirements)


@lru_cache(maxsize=1024)
def parse_selector(text: str) -> Selector:
    """Parse a selector, holding its keys and values to the rules for labels."""
    requirements = []
    position, more = 0, bool(text.strip())
    while more:
        found = re.compile(_REQUIREMENT).match(text, position)
        if not found:
            raise GitopsError(
                f"the selector is malformed from character {position + 1}",
                hint="write a=b, a!=b, a in (b, c), a notin (b), a or !a, with commas between them",
            )
        requirements.append(_checked(_requirement(found)))
        position, more = found.end(), bool(found["comma"])
    return Selector(tuple(requirements))


def is_label_key(text: str) -> bool:
    return re.fullmatch(_KEY, text) is not None


def _requirement(found: re.Match[str]) -> Requirement:
    if found["absent"]:
        return Requirement(found["absent"], "absent")
    if sign := found["sign"]:
        return Requirement(found["key"], _OPERATORS.get(sign, sign), (found["value"],))
    if found["word"]:
        return Requirement(found["key"], found["word"], tuple(map(str.strip, found["values"].split(","))))
    return Requirement(found["key"], "exists")


def _checked(requirement: Requirement) -> Requirement:
    key, operator, values = requirement
    if not is_label_key(key):
        raise GitopsError(f"the selector's key {key!r} is not a valid label key")
    if not all(re.fullmatch(_VALUE, value) for value in values):
        raise GitopsError(f"the selector compares {key!r} with something that is not a valid label value")
    if operator in ("<", ">") and not re.fullmatch(_INTEGER, values[0]):
        raise GitopsError(f"the selector's {key!r} {operator} needs an integer")
    return requirement
