"""The patterns of `.sourceignore`, `spec.ignore` and `--ignore-paths`.

They look like Git's, but libraries for those exclude other files than Flux does, and an excluded file's
objects are pruned. To Flux, `[!a]` negates nothing, and `a/**.yaml` or a malformed pattern matches nothing.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple, Self

from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import ObjectId
from gitops.source.globs import glob_matcher, is_glob


class _Step(NamedTuple):
    fits: Callable[[str], object]
    at_any_depth: bool


class _Rule(NamedTuple):
    steps: list[_Step]
    folders_only: bool
    excludes: bool

    def covers(self, names: Sequence[str]) -> bool:
        """Whether it names the file, or a folder above it."""
        rest = iter(names)
        for fits, at_any_depth in self.steps:
            if not (any(map(fits, rest)) if at_any_depth else (name := next(rest, "")) and fits(name)):
                return False
        return not self.folders_only or any(rest)


class Patterns:
    """They apply below `folder`. `origin` is what messages call them."""

    def __init__(self, text: str, folder: str, origin: str) -> None:
        self.origin = origin
        self._prefix = "" if folder in ("", ".") else f"{folder}/"
        self._rules = _rules(text)

    @classmethod
    def of_source(cls, source: ObjectId, text: str) -> Self:
        return cls(text, ".", f"spec.ignore of {source}")

    def verdict(self, path: str) -> bool | None:
        """True when excluded, False when included again with `!`, None when no pattern matches."""
        if not self._rules or not path.startswith(self._prefix):
            return None
        names = path.removeprefix(self._prefix).split("/")
        return next((rule.excludes for rule in self._rules if rule.covers(names)), None)


@lru_cache(maxsize=256)
def _rules(text: str) -> list[_Rule]:
    """The last line first, since it wins."""
    lines = (line.removesuffix("\r") for line in reversed(text.split("\n")) if not line.startswith("#"))
    return [rule for line in lines if (rule := _rule(line))]


def _rule(line: str) -> _Rule | None:
    """None for a line that can match nothing."""
    pattern = (line if line.endswith("\\ ") else line.rstrip(" ")).removeprefix("!")
    globs = pattern.removesuffix("/").split("/")
    if len(globs) == 1:
        placed = [(globs[0], True)]
    else:
        pairs = zip(["", *globs], globs, strict=False)
        placed = [(glob, before == "**") for before, glob in pairs if glob not in ("", "**")]
        if any("**" in glob for glob, _ in placed):
            return None
    try:
        steps = [_Step(_name_test(glob), at_any_depth) for glob, at_any_depth in placed if glob]
    except GitopsError:
        return None
    return _Rule(steps, pattern.endswith("/"), not line.startswith("!")) if steps else None


def _name_test(glob: str) -> Callable[[str], object]:
    if not is_glob(glob) and "\\" not in glob:
        return glob.__eq__
    return lru_cache(maxsize=1024)(glob_matcher(glob, doublestar=False))
