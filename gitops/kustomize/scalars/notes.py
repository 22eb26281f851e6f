"""What kustomize knows about an object's scalars, and plain values cannot hold.

Some are shared. When a transformer adds a label to the metadata, the selector and the template, it puts
one node in all three, and whatever later overwrites one of them changes them all. A selector cannot
change once it is applied, so we must give the same result.

Some are quoted. A field keeps the quotes of its first value whatever overwrites it, so `cpu: 1` over
`cpu: "500m"` is a string. A strategic merge quotes each string that it passes if that looks like a number.

Some are untyped, and are whatever their text looks like unless they are quoted: a field that a
replacement has created, an image that has been set, and the entries of a list such as `finalizers`
after a merge.

Some are misfits: a replacement has put a text there that is not of the field's type. That is an error
only if nothing mends the field before the object is printed.
"""

from collections.abc import Container
from dataclasses import dataclass
from functools import partial
from typing import Any

from gitops.kustomize.scalars.origins import Origins, collections_in
from gitops.kustomize.scalars.values import is_scalar, text_of
from gitops.kustomize.scalars.written import UNWRITTEN, Written
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Body
from gitops.manifest.yaml import is_written_plain, read_scalar
from gitops.manifest.yaml.scalars import parse_timestamp

UNTYPED: Any = object()

_Map = dict[str, Any]
_Key = str | int


@dataclass(slots=True)
class _Note:
    """Of one field. `first` is the value that gave it its quotes, and `written` is where that came from.

    `typed_as` and `misfit` hold while the field has `value`: a transformer may overwrite it unnoted.
    """

    first: Any
    written: Written
    is_quoted: bool | None = None
    value: Any = UNTYPED
    typed_as: Any = None
    misfit: GitopsError | None = None


class ScalarNotes:
    """Of one object. It goes by the identity of collections, so one that a copy replaces is forgotten."""

    __slots__ = ("_notes", "_sharing", "origins")

    def __init__(self, written: Written = UNWRITTEN) -> None:
        self.origins = Origins(written)
        self._sharing: dict[str, list[list[_Map]]] = {}
        self._notes: dict[int, tuple[Any, dict[_Key, _Note]]] = {}

    def set_all(self, holders: list[_Map], key: str, value: str) -> None:
        """Set `key` in each mapping. Those that lacked it share it from now on."""
        lacking = [holder for holder in holders if key not in holder]
        is_unheard_of = len(lacking) == len(holders) and key not in self._sharing
        for holder in holders:
            if is_unheard_of and id(holder) not in self._notes:  # Nearly every label, so it must be quick.
                holder[key] = value
            else:
                self.set(holder, key, value)
        if len(lacking) > 1:
            self._sharing.setdefault(key, []).append(lacking)

    def set(
        self, holder: Any, key: _Key, value: Any, typed_as: Any = None, misfit: GitopsError | None = None
    ) -> None:
        """Set `key` in `holder`, and wherever else the value that it had is shared.

        `typed_as` is a scalar of the field's type or UNTYPED, where `value` does not show that.
        """
        is_new = not _has(holder, key)
        sharers = [holder]
        for group in self._sharing.get(key, ()) if isinstance(key, str) else ():
            others = [other for other in group if other is not holder]
            if is_new:
                group[:] = others
            elif len(others) < len(group):
                sharers += [other for other in others if key in other]
        if is_new:
            holder[key] = value
            self._notes_in(holder).pop(key, None)
            if typed_as is UNTYPED:  # No document wrote it, so it has no quotes whatever its text.
                self._note(holder, key).is_quoted = False
        for sharer in sharers:
            if typed_as is not None or (not is_new and is_scalar(value)):
                note = self._note(sharer, key)
                note.value, note.typed_as, note.misfit = value, typed_as, misfit
            sharer[key] = value

    def set_in_style(self, body: Body, holder: Any, key: _Key, value: Any, typed_as: Any = None) -> None:
        """As `set`, for a field of `body`: if that has quotes, a number or a boolean becomes its text."""
        is_bare = type(value) is not str and is_scalar(value)
        if is_bare and _has(holder, key) and self._is_quoted(body, holder, key):
            value, typed_as = text_of(value), value if typed_as is None else typed_as
        self.set(holder, key, value, typed_as)

    def set_untyped(self, body: Body, holder: Any, key: _Key, text: str) -> None:
        self.set_in_style(body, holder, key, read_scalar(text, keep_spelling=True), UNTYPED)

    def typed_as(self, holder: Any, key: _Key) -> Any:
        """A scalar of the field's type, or UNTYPED."""
        note = self._notes_in(holder).get(key)
        if note and note.typed_as is not None and _still_holds(holder, key, note):
            return note.typed_as
        return holder[key]

    def carry(self, source: Any, old_key: _Key, holder: Any, key: _Key) -> None:
        """Note that a new field is a scalar from another collection."""
        self._notes.setdefault(id(holder), (holder, {}))[1][key] = self._note(source, old_key)

    def forget(self, holder: Any) -> None:
        """Let go of a collection that another has replaced."""
        self._notes.pop(id(holder), None)

    def quote(self, holder: Any, key: _Key) -> None:
        self._note(holder, key).is_quoted = True

    def quote_ambiguous(self, holder: Any, skip: Container[_Key] = (), *, every: bool = False) -> None:
        """Quote a mapping's strings and untyped values that look like something else, or `every` one.

        An empty text and a date do not count as looking so.
        """
        for key in list(self._notes_in(holder)) if self._notes else ():
            if key in skip or key not in holder:
                continue
            typed_as, text = self.typed_as(holder, key), text_of(holder[key])
            is_ambiguous = every or (text and not is_written_plain(text) and not parse_timestamp(text))
            if is_ambiguous and (typed_as is UNTYPED or type(typed_as) is str):
                self.set(holder, key, text, typed_as)
                self.quote(holder, key)

    def refuse_misfits(self, body: Body) -> None:
        """Raise the error of a misfit that nothing has mended, overwritten or removed."""
        misfits = [
            (holder, note.misfit)
            for holder, notes in self._notes.values()
            for key, note in notes.items()
            if note.misfit and _still_holds(holder, key, note)
        ]
        present = set(map(id, collections_in(body))) if misfits else ()
        for holder, misfit in misfits:
            if id(holder) in present:
                raise misfit

    def _is_quoted(self, body: Body, holder: Any, key: _Key) -> bool:
        """It may cost a second reading of the object's documents."""
        note = self._note(holder, key)
        if note.is_quoted is None:
            first, way = note.first, partial(self.origins.way_to, body, holder)
            note.is_quoted = type(first) is str and note.written.has_quotes(key, first, way)
        return note.is_quoted

    def _note(self, holder: Any, key: _Key) -> _Note:
        notes = self._notes.setdefault(id(holder), (holder, {}))[1]
        if key not in notes:
            notes[key] = _Note(holder[key], self.origins.of(holder))
        return notes[key]

    def _notes_in(self, holder: Any) -> dict[_Key, _Note]:
        return self._notes[id(holder)][1] if id(holder) in self._notes else {}


def _has(holder: Any, key: _Key) -> bool:
    return type(holder) is list or key in holder


def _still_holds(holder: Any, key: _Key, note: _Note) -> bool:
    return _has(holder, key) and holder[key] is note.value
