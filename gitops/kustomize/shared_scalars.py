"""Labels and annotations that kustomize holds as one value in several places.

When a transformer adds a label to an object's metadata, its selector and its template, it puts the same
node in all three. Whatever later overwrites one of them, be it a patch, a replacement or another label,
changes them all. A selector cannot change once it is applied, so we must give the same result.
"""

from typing import Any

_Holder = dict[str, Any]


class SharedScalars:
    """The shared values of one object. A mapping that is replaced by a copy shares nothing any more."""

    __slots__ = ("_groups",)

    def __init__(self) -> None:
        self._groups: dict[str, list[list[_Holder]]] = {}

    def set_all(self, holders: list[_Holder], key: str, value: str) -> None:
        """Set `key` in each mapping. Those that lacked it share it from now on."""
        lacking = [holder for holder in holders if key not in holder]
        for holder in holders:
            self.set(holder, key, value)
        if len(lacking) > 1:
            self._groups.setdefault(key, []).append(lacking)

    def set(self, holder: _Holder, key: str, value: Any) -> None:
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
