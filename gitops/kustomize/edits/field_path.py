"""kustomize's dotted field paths, such as `spec.containers.[name=web].ports.0` or `metadata.labels.[a.b/c]`.

A source and a target read the same path differently. In a source, `[name=web]` is the first entry with
exactly that name and `-` is the last entry. In a target, it is every entry whose name the regular
expression `web` is found in, and `*` is every entry.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from gitops.kustomize.scalars.values import describe, is_null, is_scalar, text_of
from gitops.manifest.errors import GitopsError, did_you_mean
from gitops.manifest.limits import MAX_YAML_DEPTH
from gitops.manifest.patterns import searcher
from gitops.manifest.yaml import read_scalar

CREATED: Any = object()
"""Stands in a field that `find_fields` has just made, until the caller writes to it."""


class Field(NamedTuple):
    """A place in an object. When the path goes on into the text of a scalar, `rest` is what is left of it.

    `is_new` says that it lies in an entry which a filter has just made.
    """

    holder: Any
    key: str | int
    rest: Sequence[str] = ()
    is_new: bool = False

    def get(self) -> Any:
        return self.holder[self.key]

    def set(self, value: Any) -> None:
        self.holder[self.key] = value


@lru_cache(maxsize=4096)
def split_path(text: str) -> tuple[str, ...]:
    """The steps of a path. A dot is part of a step after a backslash, or between brackets."""
    pieces = iter(piece.replace("\\.", ".") for piece in re.split(r"(?<!\\)\.", text.removeprefix(".")))
    steps = []
    for step in pieces:
        if step.startswith("[") and not step.endswith("]"):
            while not step.endswith("]") and (piece := next(pieces, None)) is not None:
                step += "." + piece
            step = step if "=" in step else step.strip("[]")
        steps.append(step)
    if len(steps) > MAX_YAML_DEPTH:
        raise GitopsError(f"a field path has more than {MAX_YAML_DEPTH} steps")
    return tuple(steps)


def read_field(value: Any, steps: Sequence[str]) -> Any:
    """The value at a source's path, or None when there is none."""
    field = source_field(value, steps)
    return field.get() if field else None


def source_field(value: Any, steps: Sequence[str]) -> Field | None:
    """The place at a source's path, or None when there is none."""
    field: Field | None = Field([value], 0)
    for step in filter(None, map(str.strip, steps)):
        if step == "*":
            raise GitopsError("a source's path cannot hold *")
        if field is None or is_null(value := field.get()):
            return None
        key = _source_key(value, step)
        field = None if key is None else Field(value, key)
    return field


def _source_key(value: Any, step: str) -> str | int | None:
    if step == "-":
        return len(value) - 1 if _expect(list, value, step) else None
    if (index := _index(step)) is not None:
        return index if index < len(_expect(list, value, step)) else None
    if _is_filter(step):
        key, wanted = _split_filter(step)
        candidates = _candidates(_expect(list, value, step), key)
        return next((at for at, candidate in candidates if text_of(candidate) == wanted), None)
    return step if step in _expect(dict, value, step) else None


def find_fields(value: Any, steps: Sequence[str], *, create: bool = False) -> list[Field]:
    """The places at a target's path. `create` makes what is missing, with `CREATED` at the end."""
    step, rest, is_new = steps[0], steps[1:], False
    if is_null(value):
        return []
    if _is_filter(step):
        key, pattern = _split_filter(step)
        keys: Sequence[str | int] = _filter(_expect(list, value, step), key, pattern)
        rest = rest if key else ()
        if is_new := create and not keys:
            name = read_scalar(pattern, keep_spelling=True)
            value.append({key: name} if key else name)
            keys = [len(value) - 1]
    elif step == "*":
        keys = range(len(_expect(list, value, step)))
    elif (index := _index(step)) is not None:
        if len(_expect(list, value, step)) == index and create:
            value.append(_blank_before(rest))
        if index >= len(value):
            raise GitopsError(f"the index {index} is outside a list of {len(value)}")
        keys = [index]
    else:
        if step not in _expect(dict, value, step):
            if not create:
                return []
            value[step] = _blank_before(rest)
        keys = [step]

    fields = []
    for at in keys:
        if rest and not is_scalar(value[at]):
            fields += find_fields(value[at], rest, create=create)
        else:
            fields.append(Field(value, at, rest))
    return [field._replace(is_new=True) for field in fields] if is_new else fields


def nearest_field(value: Any, steps: Sequence[str]) -> str | None:
    """A hint for a path that led nowhere: the field that its first missing step most resembles."""
    for depth, step in enumerate(steps):
        holders = [field.get() for field in find_fields(value, steps[:depth])] if depth else [value]
        names = {name for holder in holders if type(holder) is dict for name in holder}
        if names and step not in names:
            return did_you_mean(step, names)
    return None


def _index(step: str) -> int | None:
    return int(step) if re.fullmatch(r"(?:\+?[0-9]{1,18}|-0+)", step) else None


def _is_filter(step: str) -> bool:
    return step.startswith("[") and step.endswith("]")


def _split_filter(step: str) -> tuple[str, str]:
    key, equals, wanted = step[1:-1].partition("=")
    if not equals:
        raise GitopsError(f"{step} must have the form [field=value], or [=value] in a list of scalars")
    return key, wanted


def _candidates(entries: list[Any], key: str) -> Iterator[tuple[int, Any]]:
    """What a filter on `key` looks at in each entry, with the entry's position."""
    if not key:
        return enumerate(entries)
    return ((at, entry[key]) for at, entry in enumerate(entries) if type(entry) is dict and key in entry)


def _filter(entries: list[Any], key: str, pattern: str) -> list[int]:
    search = searcher(pattern)
    return [at for at, candidate in _candidates(entries, key) if search(_as_written(candidate))]


def _as_written(value: Any) -> str:
    """A filter searches the YAML of a value, quotes and all."""
    if type(value) is dict:
        return "\n".join(f"{key}: {_as_written(item)}" for key, item in value.items())
    if type(value) is list:
        return "\n".join(f"- {_as_written(item)}" for item in value)
    if type(value) is str and read_scalar(value) != value:
        return f'"{value}"'
    return text_of(value)


def _blank_before(rest: Sequence[str]) -> Any:
    if not rest:
        return CREATED
    return [] if _is_filter(rest[0]) or _index(rest[0]) is not None else {}


def _expect(kind: type, value: Any, step: str) -> Any:
    if type(value) is not kind:
        raise GitopsError(f"{step!r} needs {describe(kind())}, and there is {describe(value)}")
    return value
