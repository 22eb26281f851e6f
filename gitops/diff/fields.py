"""The fields in which two versions of an object differ, as a person wants to read them."""

import re
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any, NamedTuple

from gitops.diff.alignment import Alignment
from gitops.diff.veil import Hidden, is_unknowable, shown, without_former_names
from gitops.manifest import schema
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import ABSENT, Body, FieldPath
from gitops.manifest.redaction import REDACTED
from gitops.manifest.yaml import read_documents

# Where Kubernetes' schema is silent, as for custom resources, one of these usually names an item.
_USUAL_KEYS = ("name", "id", "key", "alert", "record", "host", "path", "type")
_PLAIN_KEY = re.compile(r"[\w-]+")
_STRUCTURED_FILE = re.compile(r".*\.(ya?ml|json)")


class FieldChange(NamedTuple):
    """`path` is for people: `containers[name=web].image`, or `data["app.yaml"] > port` inside a text."""

    path: str
    before: Any
    after: Any

    @property
    def is_certain(self) -> bool:
        return not is_unknowable(self.before, self.after)


class _Place(NamedTuple):
    text: str
    steps: FieldPath | None  # None inside a text, where no schema applies

    def field(self, key: Any) -> "_Place":
        name = str(shown(key))
        part = f".{name}" if _PLAIN_KEY.fullmatch(name) else f'["{name}"]'
        at_start = not self.text or self.text.endswith(" > ")
        return self._further(part.removeprefix(".") if at_start else part, name)

    def item(self, label: str | int) -> "_Place":
        return self._further(f"[{label}]", 0)

    def _further(self, part: str, step: str | int) -> "_Place":
        return _Place(self.text + part, None if self.steps is None else (*self.steps, step))


def field_changes(before: Body, after: Body, *, hides_old: bool = False) -> list[FieldChange]:
    """With `hides_old`, no path quotes an item or an embedded key that only `before` has."""
    return list(_Comparison(after, hides_old).values(before, after, _Place("", ())))


def same(before: Any, after: Any) -> bool:
    """Python takes true for 1, which Kubernetes does not."""
    if before != after:
        return False
    if isinstance(before, dict) and isinstance(after, dict):
        return all(same(item, after[key]) for key, item in before.items())
    if isinstance(before, list) and isinstance(after, list):
        return all(map(same, before, after))
    return Hidden in (type(before), type(after)) or isinstance(before, bool) == isinstance(after, bool)


class _Comparison:
    def __init__(self, body: Body, hides_old: bool) -> None:
        self._hides_old = hides_old
        self._api_version, self._kind = str(body.get("apiVersion")), str(body.get("kind"))

    def values(self, before: Any, after: Any, place: _Place) -> Iterator[FieldChange]:
        if same(before, after):
            return
        if isinstance(before, dict) and isinstance(after, dict):
            for key in sorted(before | after, key=str):
                yield from self.values(before.get(key, ABSENT), after.get(key, ABSENT), place.field(key))
        elif isinstance(before, list) and isinstance(after, list):
            keys = self._keys(before, after, place)
            yield from (
                self._by_key(before, after, keys, place) if keys else self._by_order(before, after, place)
            )
        else:
            yield from self._inside_text(before, after, place) or [FieldChange(place.text, before, after)]

    def _inside_text(self, before: Any, after: Any, place: _Place) -> list[FieldChange]:
        """Nothing, unless both are YAML or JSON held in a ConfigMap, and their data differs."""
        if self._kind != "ConfigMap" or place.steps is None or place.steps[0] != "data":
            return []
        old, new = (_parsed(text, str(place.steps[-1])) for text in (before, after))
        if old is None or new is None:
            return []
        old = without_former_names(old, new) if self._hides_old else old
        return list(self.values(old, new, _Place(f"{place.text} > ", None)))

    def _keys(self, before: list[Any], after: list[Any], place: _Place) -> tuple[str, ...]:
        """Fields that tell the items of both lists apart."""
        if not all(isinstance(item, dict) for item in (*before, *after)):
            return ()
        known = schema.list_keys(self._api_version, self._kind, place.steps) if place.steps else ()
        for keys in (known, *((key,) for key in _USUAL_KEYS)):
            present = keys and all(keys[0] in item for item in (*before, *after))
            if present and all(len(_indexed(items, keys)) == len(items) for items in (before, after)):
                return keys
        return ()

    def _by_key(
        self, before: list[Any], after: list[Any], keys: tuple[str, ...], place: _Place
    ) -> Iterator[FieldChange]:
        old, new = _indexed(before, keys), _indexed(after, keys)
        labels = {
            identity: ",".join(f"{key}={shown(item[key])}" for key in keys if key in item)
            for identity, item in (old | new).items()
        }
        if self._hides_old:
            labels |= dict.fromkeys(old.keys() - new.keys(), f"{keys[0]}={REDACTED}")
        for identity, label in labels.items():
            yield from self.values(old.get(identity, ABSENT), new.get(identity, ABSENT), place.item(label))
        old_order, new_order = [one for one in old if one in new], [one for one in new if one in old]
        if old_order != new_order:
            yield FieldChange(
                f"{place.text} (order)", *([labels[one] for one in order] for order in (old_order, new_order))
            )

    def _by_order(self, before: list[Any], after: list[Any], place: _Place) -> Iterator[FieldChange]:
        for old, new in aligned(before, after):
            old_item, new_item = ABSENT if old is None else before[old], ABSENT if new is None else after[new]
            yield from self.values(old_item, new_item, place.item((old or 0) if new is None else new))


def aligned(before: list[Any], after: list[Any]) -> Iterator[tuple[int | None, int | None]]:
    """Pairs of positions that correspond, in order. None stands opposite an item that came or went."""
    matcher = Alignment([_frozen(item) for item in before], [_frozen(item) for item in after])
    for _, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        yield from zip_longest(range(old_start, old_end), range(new_start, new_end))


def _indexed(items: list[Any], keys: tuple[str, ...]) -> dict[Any, Any]:
    return {tuple(_frozen(item.get(key)) for key in keys): item for item in items}


def _frozen(value: Any) -> Any:
    if isinstance(value, dict):
        return frozenset((key, _frozen(item)) for key, item in value.items())
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def _parsed(text: Any, name: str) -> Any:
    """Much plain text happens to be valid YAML, so a single line counts only as JSON or by its name."""
    if not isinstance(text, str):
        return None
    if not (_STRUCTURED_FILE.fullmatch(name) or "\n" in text.strip() or text.startswith(("{", "["))):
        return None
    try:
        values = [document.value for document in read_documents(text, name)]
    except GitopsError:
        return None
    if not values or not all(isinstance(value, dict | list) for value in values):
        return None
    return values[0] if len(values) == 1 else values
