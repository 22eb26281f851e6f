"""Values: reading them, writing them, and setting one as `helm --set` does."""

import re
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from gitops.manifest.errors import GitopsError, Location
from gitops.manifest.objects import Body
from gitops.manifest.yaml import read_settings
from gitops.manifest.yaml.strings import json_as_yaml

MAX_LIST_INDEX = 65_536  # Helm's own

_ASSIGNMENT = re.compile(
    r"(?P<path>(?:\\.|[^\\=,])+)=(?:\{(?P<items>(?:\\.|[^\\}])*)\},?|(?P<one>(?!\{)(?:\\.|[^\\,])*)\\?(?:,|\Z))",
    re.DOTALL,
)
_SEGMENT = re.compile(r"((?:\\.|[^\\.\[])+)((?:\[[0-9]{1,9}\])*)(?:\.(?!\Z)|\Z)", re.DOTALL)
_WORDS = {"true": True, "false": False, "null": None, "0": 0}


def read_values(content: bytes | str, file: str) -> Body:
    values = read_settings(content, file)
    if not isinstance(values, dict | None):
        raise GitopsError("is not a mapping", location=Location(file))
    return values or {}


def write_values(values: Any) -> bytes:
    try:
        text = msgspec.json.encode(values, order="sorted").decode()
    except UnicodeEncodeError:
        raise GitopsError("the values are not UTF-8 text") from None
    return json_as_yaml(text).encode()


def map_scalars(value: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(value, dict):
        return {key: map_scalars(item, change) for key, item in value.items()}
    return [map_scalars(item, change) for item in value] if isinstance(value, list) else change(value)


def map_keys(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {change(key): map_keys(item, change) for key, item in value.items()}
    return [map_keys(item, change) for item in value] if isinstance(value, list) else value


def keys_in(value: Any) -> Iterator[str]:
    """At any depth."""
    if isinstance(value, dict):
        yield from value
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from keys_in(item)


def assignments(path: str, text: str, *, literal: bool) -> Iterator[tuple[list[str | int], Any]]:
    """What Flux sets for a `targetPath`. It hands `PATH=TEXT` to the parser of `--set`, commas and all."""
    if literal:
        yield _steps(path), text
        return
    quoted = text[:1] in ("'", '"') and text[-1] == text[0]
    line, position = f"{path}={text.strip(chr(39) + chr(34)) if quoted else text}", 0
    while position < len(line):
        if not (found := _ASSIGNMENT.match(line, position)):
            hint = "set `literal: true`, or put a backslash before each comma and brace"
            raise GitopsError(f"the value for {path} is not in the syntax of `helm --set`", hint=hint)
        items = re.findall(r"(?s)((?:\\.|[^\\,])*),", f"{found['items']},")
        scalars = [
            _scalar(item, as_text=quoted) for item in (items if found["one"] is None else [found["one"]])
        ]
        yield _steps(found["path"]), scalars if found["one"] is None else scalars[0]
        position = found.end()


def with_value(node: Any, steps: list[str | int], value: Any) -> Any:
    """A copy of `node` that has `value` at `steps`."""
    if not steps:
        return value
    step, *rest = steps
    if isinstance(step, str):
        mapping = node if isinstance(node, dict) else {}
        return mapping | {step: with_value(mapping.get(step), rest, value)}
    items = list(node) if isinstance(node, list) else []
    items += [None] * (step + 1 - len(items))
    items[step] = with_value(items[step], rest, value)
    return items


def _steps(path: str) -> list[str | int]:
    steps: list[str | int] = []
    position = 0
    while position < len(path):
        found = _SEGMENT.match(path, position)
        indexes = [int(index) for index in re.findall("[0-9]+", found[2])] if found else []
        if not found or max(indexes, default=0) > MAX_LIST_INDEX or len(steps) + len(indexes) > 30:
            raise GitopsError("targetPath is not a path such as a.b[0].c")
        steps += [_unescaped(found[1]), *indexes]
        position = found.end()
    return steps


def _scalar(written: str, *, as_text: bool) -> Any:
    text = _unescaped(written)
    if as_text:
        return text
    if re.fullmatch(r"[1-9][0-9]{0,18}|[+-][0-9]{1,19}", text) and -(2**63) <= int(text) < 2**63:
        return int(text)
    return _WORDS.get(text.lower(), text)


def _unescaped(text: str) -> str:
    return re.sub(r"(?s)\\(.)", r"\1", text)
