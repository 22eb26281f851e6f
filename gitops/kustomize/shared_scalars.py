"""What kustomize knows about an object's scalars, and plain values cannot hold.

Some are shared. When a transformer adds a label to the metadata, the selector and the template, it puts
one node in all three, and whatever later overwrites one of them changes them all. A selector cannot
change once it is applied, so we must give the same result.

Some are untyped. A field that a replacement creates is whatever its text looks like, so `8080` is a
number, until a strategic merge passes over it and makes it a string. A merge in turn leaves
the unquoted entries of a list such as `finalizers` untyped.

Some have inherited quotes. A field keeps the quotes of the value that a strategic merge overwrote.
"""

from collections.abc import Container
from typing import Any

from gitops.kustomize.nodes import text_of

_Holder = dict[str, Any]


class SharedScalars:
    """Of one object. It goes by the identity of mappings, so one that is replaced by a copy is forgotten."""

    __slots__ = ("_groups", "_overwritten", "_untyped")

    def __init__(self) -> None:
        self._groups: dict[str, list[list[_Holder]]] = {}
        self._overwritten: dict[tuple[int, str], tuple[_Holder, list[str]]] = {}
        self._untyped: dict[int, tuple[Any, dict[Any, Any]]] = {}

    def set_all(self, holders: list[_Holder], key: str, value: str) -> None:
        """Set `key` in each mapping. Those that lacked it share it from now on."""
        lacking = [holder for holder in holders if key not in holder]
        for holder in holders:
            self.set(holder, key, value)
        if len(lacking) > 1:
            self._groups.setdefault(key, []).append(lacking)

    def set(self, holder: _Holder, key: str, value: Any, *, untyped: bool = False) -> None:
        """Set `key` in `holder`, and wherever else the value that it had is shared."""
        for group in self._groups.get(key, ()):
            others = [other for other in group if other is not holder]
            if key not in holder:
                group[:] = others
            elif len(others) < len(group):
                for other in others:
                    if key in other:
                        other[key] = value
        holder[key] = value
        if untyped:
            self.mark_untyped(holder, key)
        elif self._untyped:
            self._untyped_in(holder).pop(key, None)

    def overwritten(self, holder: _Holder, key: str) -> list[str]:
        """The strings that merges have overwritten in a field. The caller keeps the list up to date."""
        return self._overwritten.setdefault((id(holder), key), (holder, []))[1]

    def mark_untyped(self, holder: Any, key: str | int) -> None:
        self._untyped.setdefault(id(holder), (holder, {}))[1][key] = holder[key]

    def is_untyped(self, holder: Any, key: str | int) -> bool:
        values = self._untyped_in(holder)
        present = key < len(holder) if isinstance(key, int) else key in holder
        return key in values and present and values[key] is holder[key]

    def quote_untyped(self, holder: _Holder, skip: Container[str] = (), *, even_empty: bool = False) -> None:
        """Make strings of the untyped values of `holder` that look like something else."""
        for key in list(self._untyped_in(holder)) if self._untyped else ():
            if key not in skip and self.is_untyped(holder, key) and type(holder[key]) is not str:
                text = text_of(holder[key])
                if text or even_empty:
                    self.set(holder, key, text)

    def _untyped_in(self, holder: Any) -> dict[Any, Any]:
        return self._untyped.get(id(holder), (holder, {}))[1]
