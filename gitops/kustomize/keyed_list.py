"""Pairs up and orders the entries of a list that a strategic merge joins by key.

kustomize's results are kept even where they surprise, because repositories depend on them:

- With one key, the patch's entries come first, in its order. With several in use (a port and its
  protocol), only the patch's new entries do.
- An entry that the object has can be merged into or deleted, but `$patch: replace` leaves it as it was.
- A port with a protocol and the same port without one hide each other: the object's stays, unpatched.
- An entry with no key at all discards the object's keyed entries.
"""

from collections.abc import Callable
from typing import Any

from gitops.kustomize.nodes import is_null, text_of
from gitops.manifest.errors import GitopsError

Entry = dict[str, Any]
Identity = tuple[str, ...]
MergeEntry = Callable[[Entry | None, Entry | None], Entry | None]


def merge_entries(held: list[Any], given: list[Any], keys: tuple[str, ...], merge: MergeEntry) -> list[Any]:
    """Join the object's entries with the patch's. They are one list when the object had none.

    `merge` gets the two entries of an identity, either of which may be None. Its None deletes.
    """
    identities = list(dict.fromkeys(_identify(entry, keys) for entry in (*given, *held)))
    if len(keys) > 1:
        identities = _complete(identities)
        in_use = [at for at in range(len(keys)) if any(identity[at] for identity in identities)] or [0]
        keys = tuple(keys[at] for at in in_use)
        identities = [tuple(identity[at] for at in in_use) for identity in identities]

    held_ids = [_identify(entry, keys) for entry in held]
    old = _first_of_each(held_ids, held)
    new = old if given is held else _first_of_each([_identify(entry, keys) for entry in given], given)
    merged: dict[Identity, Entry] = {}
    for identity in identities:
        if not any(identity):
            if not all(type(entry) is dict or is_null(entry) for entry in held):
                raise GitopsError(f"the entries of this list must be mappings with a {keys[0]!r}")
            for complete in [other for other in old if all(other)]:
                del old[complete]
        elif entry := merge(old.get(identity), new.get(identity)):
            merged[identity] = entry
        elif all(identity):
            old.pop(identity, None)

    remaining = [
        (identity, entry)
        for identity, entry in zip(held_ids, held, strict=True)
        if identity in old and type(entry) is dict and entry
    ]
    if len(keys) == 1 and ("",) not in old:
        return list((merged | dict(remaining)).values())
    return _without_hidden(list(merged.items()), remaining)


def _identify(entry: Any, keys: tuple[str, ...]) -> Identity:
    if type(entry) is not dict:
        return ("",) * len(keys)
    return tuple(["" if is_null(value := entry.get(key)) else text_of(value) for key in keys])


def _first_of_each(identities: list[Identity], entries: list[Any]) -> dict[Identity, Entry]:
    return dict(zip(reversed(identities), reversed(entries), strict=True))


def _complete(identities: list[Identity]) -> list[Identity]:
    """Let each partial identity stand for a fuller one: the first that precedes it, or else the last."""
    by_first_key: dict[str, list[int]] = {}
    for at, identity in enumerate(identities):
        by_first_key.setdefault(identity[0], []).append(at)

    def fuller(at: int) -> Identity:
        partial = identities[at]
        if all(partial):
            return partial
        rivals = by_first_key[partial[0]] if partial[0] else range(len(identities))
        found = [other for other in rivals if _extends(identities[other], partial)]
        return fuller(found[0] if found[0] < at else found[-1]) if found else partial

    return list(dict.fromkeys(map(fuller, range(len(identities)))))


def _extends(full: Identity, partial: Identity) -> bool:
    pairs = list(zip(full, partial, strict=True))
    return full != partial and any(a == b for a, b in pairs) and all(a == b or not b for a, b in pairs)


def _without_hidden(merged: list[tuple[Identity, Entry]], held: list[tuple[Identity, Entry]]) -> list[Any]:
    """All entries in turn, less those that a later one of `held` agrees with on every key that it has."""
    kept = []
    hiding: set[Identity] = set()
    for entries in (held, merged):
        for identity, entry in reversed(entries):
            if identity not in hiding and hiding.isdisjoint(identity[:size] for size in range(len(identity))):
                kept.append(entry)
            if entries is held:
                hiding.add(tuple(filter(None, identity)) if identity[0] or not any(identity) else identity)
    return kept[::-1]
