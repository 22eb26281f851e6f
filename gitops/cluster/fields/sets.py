"""Sets of fields as managedFields writes them (FieldsV1).

A set is a tree of steps: `f:name` for a field, and `k:{keys}`, `v:value` or `i:index` for an item of a list.
A step with nothing under it, or with ".", is itself in the set.
"""

import json
from collections.abc import Iterable, Sequence
from typing import Any

FieldSet = dict[str, Any]
Pointer = Sequence[str]

_ITSELF = "."


def parse_pointer(text: str) -> Pointer:
    return [step.replace("~1", "/").replace("~0", "~") for step in text.split("/")[1:]]


def union(sets: Iterable[FieldSet]) -> FieldSet:
    branches: dict[str, list[FieldSet]] = {}
    for fields in sets:
        for step, below in fields.items():
            branches.setdefault(step, []).append(below)
    merged = {}
    for step, group in branches.items():
        below = union(group)
        merged[step] = {_ITSELF: {}, **below} if below and not all(group) else below
    return merged


def split(
    fields: FieldSet, value: Any, keep: Sequence[Pointer], *, present_only: bool
) -> tuple[FieldSet, FieldSet]:
    """What can be taken, and the rest: what `keep` points at in `value`, and all that holds it in place.

    With `present_only`, a field that `value` lacks is not taken either.
    """
    if not keep and not present_only:
        return fields, {}
    taken: FieldSet = {}
    rest: FieldSet = {}
    places = _Places(value)
    for step, below in fields.items():
        if step == _ITSELF:
            continue
        place = places.find(step)
        if place is None:
            (rest if present_only else taken)[step] = below
            continue
        inner = [pointer[1:] for pointer in keep if not pointer or pointer[0] == str(place)]
        if not all(inner) or (not below and inner and value[place]):
            rest[step] = below
        elif not below:
            taken[step] = below
        else:
            inner_taken, inner_rest = split(below, value[place], inner, present_only=present_only)
            if inner_rest and step.startswith("k:"):
                for key in (f"f:{name}" for name in json.loads(step[2:])):
                    if key in inner_taken:
                        inner_rest[key] = inner_taken.pop(key)
            for side, part in ((taken, inner_taken), (rest, inner_rest)):
                if part:
                    side[step] = part
    if _ITSELF in fields:
        (rest or taken)[_ITSELF] = {}
    return taken, rest


def remove(value: Any, dropped: FieldSet, owned: FieldSet) -> bool:
    """Do to `value` what an apply does when its manager gives up `dropped`. True when that changed it."""
    places = _Places(value)
    gone = []
    changed = False
    for step, below in dropped.items():
        if (place := places.find(step)) is None:
            continue
        theirs = owned.get(step)
        if step.startswith("f:"):
            goes = theirs is None
        else:  # Owning a field of an item does not keep the item.
            goes = _has_itself(below) and (theirs is None or not _has_itself(theirs))
        if goes:
            gone.append(place)
        elif remove(value[place], below, theirs or {}):
            changed = True
            if not value[place] and isinstance(place, str):
                gone.append(place)
    for place in sorted(gone, reverse=True):
        del value[place]
    return changed or bool(gone)


def _has_itself(below: FieldSet) -> bool:
    return not below or _ITSELF in below


class _Places:
    """Finds the key or the index that a step means in one mapping or list."""

    def __init__(self, value: Any) -> None:
        self._value = value
        self._indexes: dict[tuple[str, ...] | None, dict[str, int]] = {}

    def find(self, step: str) -> Any:
        form, _, text = step.partition(":")
        if form == "f":
            return text if isinstance(self._value, dict) and text in self._value else None
        if not isinstance(self._value, list) or form not in ("k", "v", "i"):
            return None
        wanted = json.loads(text)
        if form == "i":
            return wanted if wanted < len(self._value) else None
        keys = tuple(sorted(wanted)) if form == "k" else None
        if keys not in self._indexes:
            self._indexes[keys] = {_identity(item, keys): index for index, item in enumerate(self._value)}
        return self._indexes[keys].get(_identity(wanted, keys))


def _identity(item: Any, keys: tuple[str, ...] | None) -> str:
    return json.dumps(
        [item.get(key) for key in keys] if keys and isinstance(item, dict) else item, sort_keys=True
    )
