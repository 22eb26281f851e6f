"""The quotes and brackets that an object was written with, which parsed data has forgotten.

Few builds ask, so a document is parsed a second time only at the first question about it.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Protocol

from gitops.manifest.yaml import is_written_plain, outline_file
from gitops.manifest.yaml.scalars import RESOURCE_WORDS, SETTINGS_WORDS

if TYPE_CHECKING:
    from gitops.manifest.yaml.lines import FileOutline, Outline

# `yes`, `off` and the like: printed in quotes, but strings without them too.
OLD_BOOLEANS = frozenset(SETTINGS_WORDS.keys() - RESOURCE_WORDS.keys())

# The steps from the top of an object to a collection. A list's item goes by its `name`, or else its position.
Way = tuple[str, ...]


class Written(Protocol):
    """Where an object or a patch came from."""

    def has_brackets(self, way: Way) -> bool:
        """Whether `way` leads into a collection written with `{}` or `[]`."""

    def has_quotes(self, key: str | int, text: str, way: Callable[[], Way]) -> bool:
        """Whether the string `text` at `key` was in quotes. `way` leads to the collection that has it now."""


class _Uniform:
    """Text that a program wrote, all in one style."""

    def __init__(self, *, brackets: bool = False, quotes: bool = False) -> None:
        self._brackets, self._quotes = brackets, quotes

    def has_brackets(self, way: Way) -> bool:
        return self._brackets

    def has_quotes(self, key: str | int, text: str, way: Callable[[], Way]) -> bool:
        return self._quotes or not is_written_plain(text)


UNWRITTEN: Written = _Uniform()
AS_JSON: Written = _Uniform(brackets=True, quotes=True)
PRINTED_EMPTY: Written = _Uniform(brackets=True)


class Copied(NamedTuple):
    """One collection, which keeps the style that it had at `way` in `source`."""

    source: Written
    way: Way

    def has_brackets(self, way: Way) -> bool:
        return self.source.has_brackets(self.way)

    def has_quotes(self, key: str | int, text: str, way: Callable[[], Way]) -> bool:
        return self.source.has_quotes(key, text, lambda: self.way)


class SourceFile:
    """Shared by the objects of one file, so that it is split into documents once."""

    def __init__(self, content: bytes | str) -> None:
        self._content = content
        self._named_items: dict[int, dict[str, Outline]] = {}

    @cached_property
    def outline(self) -> "FileOutline":
        return outline_file(self._content)

    def items_by_name(self, items: "Outline") -> dict[str, "Outline"]:
        if id(items) not in self._named_items:
            self._named_items[id(items)] = {
                name: item for item in items.parts.values() if (name := item.resolved.name)
            }
        return self._named_items[id(items)]


class InFile:
    """The document that begins on `line`, or one of its `items`."""

    def __init__(self, file: SourceFile, line: int, item: int | None = None) -> None:
        self._file, self._line, self._item = file, line, item

    def has_brackets(self, way: Way) -> bool:
        return any(outline.in_brackets for outline in self._along(way))

    def has_quotes(self, key: str | int, text: str, way: Callable[[], Way]) -> bool:
        if not is_written_plain(text) and text not in OLD_BOOLEANS:
            return True
        namesakes = self._scalars.get((key if isinstance(key, str) else None, text))
        return namesakes is not None and namesakes.is_quoted(way)

    def _along(self, way: Way) -> list["Outline"]:
        """The document, and each part of it on the way, as far as that exists."""
        outlines = self._file.outline.first_from(self._line)
        for step in way if self._item is None else ("items", str(self._item), *way):
            parts = outlines[-1].parts if outlines else {}
            if step not in parts and outlines and outlines[-1].is_list:
                parts = self._file.items_by_name(outlines[-1])
            if step not in parts:
                break
            outlines.append(parts[step].resolved)
        return outlines

    @cached_property
    def _scalars(self) -> dict[tuple[str | None, str], "_Namesakes"]:
        """By key and text. An item of a list has no key."""
        index: dict[tuple[str | None, str], _Namesakes] = {}
        for top in self._along(())[-1:]:
            _index_scalars(top, (), index)
        return index


class _Namesakes:
    """The scalars of a document that have the same key and text.

    Patches move things, so where their quotes differ, the one whose way ends most like the field's decides.
    """

    def __init__(self) -> None:
        self.quoted_by_way: dict[Way, bool] = {}

    def is_quoted(self, way: Callable[[], Way]) -> bool:
        if not self._by_ending:
            return next(iter(self.quoted_by_way.values()))
        steps = way()
        if steps in self.quoted_by_way:
            return self.quoted_by_way[steps]
        return next(self._by_ending[ending] for ending in _endings(steps) if ending in self._by_ending)

    @cached_property
    def _by_ending(self) -> dict[Way, bool]:
        """The first scalar with each ending. Empty when all agree."""
        if len(set(self.quoted_by_way.values())) < 2:
            return {}
        return {end: quoted for way, quoted in reversed(self.quoted_by_way.items()) for end in _endings(way)}


def _endings(way: Way) -> Iterator[Way]:
    """The longest first, down to the empty one."""
    return (way[start:] for start in range(len(way) + 1))


def _index_scalars(holder: "Outline", way: Way, index: dict[tuple[str | None, str], _Namesakes]) -> None:
    if merged := holder.parts.get("<<"):
        for source in reversed(merged.parts.values()) if merged.is_list else [merged]:
            _index_scalars(source.resolved, way, index)
    for key, written in holder.parts.items():
        part = written.resolved
        if part.text is not None:
            namesakes = index.setdefault((None if holder.is_list else key, part.text), _Namesakes())
            namesakes.quoted_by_way[way] = part.is_quoted
        elif key != "<<":
            _index_scalars(part, (*way, (holder.is_list and part.name) or key), index)
