"""Fields as people type them: `containers[0].image`, `containers[name=web]`, `data.app.yaml`."""

import re
from typing import Any

from gitops.manifest.objects import ABSENT, FieldPath
from gitops.manifest.yaml import source_text

_ITEM = re.compile(r"\[(?P<key>[^]=]+)=(?P<wanted>[^]]*)]|\[?(?P<index>[0-9]{1,9})]?")
_BRACKETED_KEY = re.compile(r"""\[["']?(.*?)["']?]""")


def look_up(node: Any, field: str) -> tuple[FieldPath, Any]:
    """The path as far as it exists, and the value or `ABSENT`."""
    path: FieldPath = ()
    while field := field if _starts_with_dotted_key(node, field) else field.removeprefix("."):
        step, length = _step(node, field)
        if step is None:
            return path, ABSENT
        node, path, field = node[step], (*path, step), field[length:].removeprefix(".")
    return path, node


def value_at(node: Any, field: FieldPath) -> Any:
    for step in field:
        if isinstance(node, dict):
            node = node.get(step, ABSENT)
        elif isinstance(node, list) and isinstance(step, int) and step < len(node):
            node = node[step]
        else:
            return ABSENT
    return node


def _starts_with_dotted_key(node: Any, field: str) -> bool:
    """Such as `.dockerconfigjson`, where the dot separates nothing."""
    return field.startswith(".") and _step(node, field)[0] is not None


def _step(node: Any, field: str) -> tuple[str | int | None, int]:
    """The key or the index that `field` starts with, and how much of `field` that takes."""
    if isinstance(node, dict):
        if (bracketed := _BRACKETED_KEY.match(field)) and bracketed[1] in node:
            return bracketed[1], bracketed.end()
        # A key can hold dots, so the longest one that fits is meant.
        fitting = [key for key in node if key and field.startswith(key) and field[len(key) :][:1] in ".["]
        key = max(fitting, key=len, default=None)
        return key, len(key or "")
    if isinstance(node, list) and (item := _ITEM.match(field)):
        for index, value in enumerate(node):
            if item["index"] == str(index) or _has(value, item["key"], item["wanted"]):
                return index, item.end()
    return None, 0


def _has(item: Any, key: str | None, wanted: str) -> bool:
    scalar = isinstance(item, dict) and key in item and not isinstance(item[key], dict | list)
    return scalar and source_text(item[key]) == wanted
