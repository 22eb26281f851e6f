"""Pairs up and orders the entries of a list that a strategic merge joins by key.

kustomize's results are kept even where they surprise, because repositories depend on them. It merges the
first entry of each identity, the patch's identities first, and then lays the object's entries over that:

- With one key, the patch's entries come first, in its order. With several in use (a port and its
  protocol), only the patch's new entries do.
- Of the object's repeated entries the last stays, though the patch went to the first.
- An entry that the object has can be merged into or deleted, but `$patch: replace` leaves it as it was.
- A port with a protocol and the same port without one hide each other: the object's stays, unpatched.
  Such a pair is merged twice, and a directive is used up the first time.
- An entry with no key at all discards the object's keyed entries.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import count
from typing import Any

from gitops.kustomize.scalars.values import is_null, text_of
from gitops.manifest.errors import GitopsError
from gitops.manifest.limits import MAX_RIVALS
from gitops.manifest.objects import clone

Entry = dict[str, Any]
Identity = tuple[str, ...]
MergeEntry = Callable[[Entry | None, Entry | None], Entry | None]


def merge_entries(held: list[Any], given: list[Any], keys: tuple[str, ...], merge: MergeEntry) -> list[Any]:
    """Join the object's entries with the patch's. They are one list when the object had none.

    `merge` gets the two entries of an identity, either of which may be None. Its None deletes.
    """
    if not all(type(entry) is dict or is_null(entry) for entry in held):
        raise GitopsError(f"the entries of this list must be mappings with a {keys[0]!r}")
    effort = _Effort()
    identities = list(dict.fromkeys(_identify(entry, keys) for entry in (*given, *held)))
    if len(keys) > 1:
        _complete(identities, effort)
        if in_use := [at for at in range(len(keys)) if any(identity[at] for identity in identities)]:
            keys = tuple(keys[at] for at in in_use)
            identities = [tuple(identity[at] for at in in_use) for identity in identities]

    old, result = _Entries(keys, effort, held), _Entries(keys, effort)
    new = old if given is held else _Entries(keys, effort, given)
    for identity in identities:
        pair = old.first(identity), new.first(identity)
        if entry := pair != (None, None) and merge(*pair):
            result.put(identity, entry)
        else:
            old.remove(identity)
    held[:] = old.in_order()
    for entry in held:
        result.lay_over(entry)
    return _distinct(result.in_order())


class _Effort:
    """Bounds the work on entries that no index tells apart."""

    def __init__(self) -> None:
        self._left = MAX_RIVALS

    def compare(self, rivals: int) -> None:
        self._left -= max(rivals - 2, 0)
        if self._left < 0:
            raise GitopsError("too many entries of this list repeat their merge key or lack it")


class _Entries:
    """A list with an index on its first key. Null and empty entries last only until it is next changed."""

    def __init__(self, keys: tuple[str, ...], effort: _Effort, entries: Iterable[Any] = ()) -> None:
        self._keys, self._effort = keys, effort
        self._places = count()
        self._at: dict[int, Any] = {}
        self._named: dict[str, set[int]] = defaultdict(set)
        self._hollow: list[int] = []
        for entry in entries:
            self._set(next(self._places), entry)

    def in_order(self) -> list[Any]:
        return list(self._at.values())

    def first(self, identity: Identity) -> Entry | None:
        """The first entry that has what `identity` spells out."""
        wanted = [pair for pair in zip(self._keys, identity, strict=True) if pair[1] or not any(identity)]
        for place in self._candidates(identity[0]):
            entry: Entry = self._at[place]
            if all(key in entry and text_of(entry[key]) == text for key, text in wanted):
                return entry
        return None

    def remove(self, pattern: Identity) -> None:
        for place in self._fitting(pattern):
            self._named[self._name(self._at.pop(place))].discard(place)

    def put(self, pattern: Identity, entry: Any) -> None:
        """In the place of each entry that fits, or else at the end."""
        for place in self._fitting(pattern) or [next(self._places)]:
            if place in self._at:
                self._named[self._name(self._at[place])].discard(place)
            self._set(place, entry)

    def lay_over(self, entry: Any) -> None:
        """Add one of the object's entries. The keys that it has are taken for the leading ones."""
        pattern = tuple([text_of(entry[key]) for key in self._keys if type(entry) is dict and key in entry])
        if not pattern:
            self._at.clear()
            self._named.clear()
            if not is_null(entry):
                self._set(next(self._places), entry)
            return
        if len(self._keys) > 1:
            if len(pattern) < len(self._keys):
                self._set(next(self._places), entry)
            self.remove(pattern)
        self.put(pattern, entry)

    def _fitting(self, pattern: Identity) -> list[int]:
        """Here an empty part stands for any value, though the key must be there."""
        while self._hollow:
            self._at.pop(self._hollow.pop(), None)
        wanted = list(zip(self._keys, pattern, strict=False))
        return [
            place
            for place in self._candidates(pattern[0])
            if all(
                key in self._at[place] and text in ("", text_of(self._at[place][key])) for key, text in wanted
            )
        ]

    def _candidates(self, name: str) -> list[int]:
        places = sorted(self._named[name]) if name else [at for at in self._at if type(self._at[at]) is dict]
        self._effort.compare(len(places))
        return places

    def _set(self, place: int, entry: Any) -> None:
        self._at[place] = entry
        self._named[self._name(entry)].add(place)
        if is_null(entry) or entry == {}:
            self._hollow.append(place)

    def _name(self, entry: Any) -> str:
        return text_of(entry.get(self._keys[0], "")) if type(entry) is dict else ""


def _identify(entry: Any, keys: tuple[str, ...]) -> Identity:
    if type(entry) is not dict:
        return ("",) * len(keys)
    return tuple(["" if is_null(value := entry.get(key)) else text_of(value) for key in keys])


def _complete(identities: list[Identity], effort: _Effort) -> None:
    """Let identities that do not contradict each other fill in each other's gaps, in the list's order."""
    rivals: dict[str, list[int]] = defaultdict(list)
    for at, identity in enumerate(identities):
        rivals[identity[0]].append(at)
    for at, identity in enumerate(identities):
        others = sorted({*rivals[identity[0]], *rivals[""], at}) if identity[0] else range(len(identities))
        effort.compare(len(others))
        for other in others:
            pairs = list(zip(identity, identities[other], strict=True))
            if any(a == b for a, b in pairs) and all(a == b or not a or not b for a, b in pairs):
                identities[at] = identities[other] = tuple([a or b for a, b in pairs])


def _distinct(entries: list[Any]) -> list[Any]:
    """An entry that came out twice becomes a copy, so that the object stays a tree."""
    seen: set[int] = set()
    for at, entry in enumerate(entries):
        if id(entry) in seen:
            entries[at] = clone(entry)
        seen.add(id(entry))
    return entries
