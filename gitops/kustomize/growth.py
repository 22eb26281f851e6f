"""Bounds on what transformers add. A few dozen copies of a field into itself would fill any memory."""

import re
from typing import Any

from gitops.manifest.errors import GitopsError
from gitops.manifest.limits import MAX_ADDED_VALUES, MAX_ALIAS_VALUES, MAX_COPIED_VALUES, MAX_YAML_DEPTH
from gitops.manifest.yaml import Spelt
from gitops.manifest.yaml.spelling import CHARACTERS_A_VALUE

ANCHOR = re.compile(rb"&\0?[\w-]")  # The NUL is for UTF-16.


def count_values(value: Any, depth: int = 0) -> int:
    """A long string counts as several. `depth` is how deep in an object the value is to lie."""
    kind = type(value)
    if kind is not dict and kind is not list:
        text = value if kind is str else value.text if kind is Spelt else ""
        return 1 + len(text) // CHARACTERS_A_VALUE
    if depth > MAX_YAML_DEPTH:
        raise GitopsError(f"the result is nested more than {MAX_YAML_DEPTH} deep")
    count = 1
    if kind is dict:
        count += sum(map(len, value)) // CHARACTERS_A_VALUE
        value = value.values()
    for item in value:
        count += count_values(item, depth + 1)
    return count


class AliasExcess:
    """What aliases make of many files together, beyond a value for each byte, which no other file reaches."""

    def __init__(self) -> None:
        self._values = 0

    def add(self, content: bytes, bodies: list[Any]) -> None:
        if ANCHOR.search(content):
            self._values += max(0, sum(map(count_values, bodies)) - len(content))
        if self._values > MAX_ALIAS_VALUES:
            raise GitopsError(
                f"the aliases of this build's files expand to more than {MAX_ALIAS_VALUES:,} values"
            )


class Growth:
    """What one build has added so far. It is told before each addition."""

    def __init__(self) -> None:
        self._added = 0
        self.aliases = AliasExcess()

    def add(self, value: Any, times: int = 1) -> None:
        """A value from a kustomization or a patch goes into `times` places."""
        self._count(count_values(value) * times)

    def copy(self, value: Any, depth: int = 0) -> None:
        """A value from an object goes into another field, from where it may be copied again."""
        count = count_values(value, depth)
        if count > MAX_COPIED_VALUES:
            raise GitopsError(f"this copies more than the limit of {MAX_COPIED_VALUES:,} values at once")
        self._count(count)

    def _count(self, count: int) -> None:
        self._added += count
        if self._added > MAX_ADDED_VALUES:
            raise GitopsError(f"the build adds more than the limit of {MAX_ADDED_VALUES:,} values to objects")
