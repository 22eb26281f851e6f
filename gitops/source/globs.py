"""Go's two dialects of glob: that of `path.Match`, and doublestar's, which adds `**` and `{a,b}`."""

import re
from collections.abc import Callable
from functools import lru_cache

from gitops.manifest.errors import GitopsError
from gitops.manifest.patterns import compiled

_WHOLE_FOLDERS = r"(?<![^/{,])\*\*/|/\*\*(?=$|[,}])|^\*\*$"
_COMMON = r"\\.|\[(?:\\.|[^\]\\])+\]|\*+|."
_WILDCARDS = {"*": "[^/]*", "?": "[^/]"}
_DOUBLESTAR = {"**/": "(?:.*/)?", "/**": "(?:/.*)?", "{": "(?:", "}": ")"}


def is_glob(text: str) -> bool:
    return any(mark in text for mark in "*?[]")


@lru_cache(maxsize=1024)
def glob_matcher(glob: str, *, doublestar: bool) -> Callable[[str], object]:
    """A test of whole paths."""
    invalid = GitopsError(f"{glob!r} is not a valid glob")
    parts, depth = [], 0
    for token in re.findall(f"{_WHOLE_FOLDERS}|{_COMMON}" if doublestar else _COMMON, glob, re.DOTALL):
        if token in ("[", "\\"):
            raise invalid
        if doublestar and (token in _DOUBLESTAR or (token == "," and depth)):
            depth += (token == "{") - (token == "}")
            parts.append(_DOUBLESTAR.get(token, "|"))
        elif token[0] == "[":
            parts.append(_character_class(token[1:-1], negations="^!" if doublestar else "^"))
        else:
            parts.append(_WILDCARDS.get(token[0]) or _literal(token[-1]))
    try:
        matches: Callable[[str], object] = compiled(
            "(?s)" + (".*" if doublestar and glob == "**" else "".join(parts))
        ).fullmatch
    except GitopsError:
        raise invalid from None
    # RE2 takes only valid text, which a file's name need not be.
    return lambda path: matches(path.encode(errors="replace").decode())


def _character_class(members: str, *, negations: str) -> str:
    negated = members[0] in negations
    tokens = re.findall(r"\\.|.", members[negated:], re.DOTALL)
    return "[" + "^" * negated + "".join("-" if one == "-" else _literal(one[-1]) for one in tokens) + "]"


def _literal(character: str) -> str:
    return f"\\x{{{ord(character):x}}}"
