"""How the fields of an object were written, which parsed data has forgotten."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

from gitops.manifest.objects import Body
from gitops.manifest.yaml import find_scalars, is_in_brackets, is_written_plain

# Printed in quotes, but strings without them too.
OLD_BOOLEANS = frozenset(
    spelt for word in ("y", "n", "yes", "no", "on", "off") for spelt in (word, word.title(), word.upper())
)


class Written(NamedTuple):
    """A document, as the content of its file and its first line. It is empty for what we made ourselves."""

    content: bytes = b""
    line: int = 1

    def has_brackets(self, steps: Sequence[str]) -> bool:
        return is_in_brackets(self.content, steps, document_line=self.line)

    def has_quotes(self, body: Body, holder: Any, key: str | int, text: str) -> bool:
        """Whether `text`, which came from here to a field of `body`, is in quotes."""
        needs_quotes = not is_written_plain(text)
        if not self.content or (needs_quotes and text not in OLD_BOOLEANS):
            return needs_quotes
        found = find_scalars(
            self.content, key if isinstance(key, str) else None, text, document_line=self.line
        )
        if len(set(found.values())) < 2:
            return any(found.values())
        way = (way_to(holder, body) or ())[::-1]
        return found[max(found, key=lambda other: _shared_steps(way, other[::-1]))]


UNWRITTEN = Written()


def way_to(holder: Any, body: Body) -> tuple[str, ...] | None:
    """As `find_scalars` spells it. None if `holder` is no longer part of `body`."""
    return next(_ways_to(holder, body), None)


def _ways_to(wanted: Any, value: Any) -> Iterator[tuple[str, ...]]:
    if value is wanted:
        yield ()
    elif type(value) is dict:
        yield from ((key, *way) for key, item in value.items() for way in _ways_to(wanted, item))
    elif type(value) is list:
        for index, item in enumerate(value):
            name = item.get("name") if type(item) is dict else None
            yield from ((str(name or index), *way) for way in _ways_to(wanted, item))


def _shared_steps(one: Sequence[str], other: Sequence[str]) -> int:
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))))
