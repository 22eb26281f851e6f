"""Go's regular expressions, as in targets, image names and the filters of field paths."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from gitops.manifest.errors import GitopsError

_LITERAL = re.compile(r"[\w:@/-]+")
# Names with dots and one `.*` at most, which `re` reads alike, matches faster, and cannot get stuck on.
_EVERYDAY = re.compile(r"[\w:@/.-]*+(?:(?<=\.)\*[\w:@/.-]*+)?")


def is_literal(pattern: str) -> bool:
    return bool(_LITERAL.fullmatch(pattern))


def matcher(pattern: str) -> Callable[[str], object]:
    """A test of whole strings. The empty pattern passes all."""
    if not pattern:
        return lambda _: True
    return pattern.__eq__ if is_literal(pattern) else compiled(pattern).fullmatch


def searcher(pattern: str) -> Callable[[str], object]:
    """A test for a match anywhere in a string, however long."""
    search: Callable[[str], object] = (linear if "*" in pattern else compiled)(pattern).search
    return search


@lru_cache(maxsize=4096)
def compiled(pattern: str) -> Any:
    """For whole strings and short ones. A search needs `searcher`."""
    return re.compile(pattern) if _EVERYDAY.fullmatch(pattern) else linear(pattern)


@lru_cache(maxsize=4096)
def linear(pattern: str) -> Any:
    """RE2 has Go's syntax, and takes linear time whatever the pattern."""
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error:
        raise GitopsError(f"{pattern!r} is not a valid regular expression") from None
