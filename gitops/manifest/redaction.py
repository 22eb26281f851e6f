"""Finding secret values in text, so that they can be kept out of it."""

import base64
import json
import re
from collections.abc import Iterable, Iterator

from gitops.manifest.errors import GitopsError

MASK = "**SOPS**"  # stands for a value that is encrypted, or that came from a Secret
REDACTED = "***"

# A mask can carry a tag, which differs when the ciphertext does.
TAGGED_MASK = re.compile(re.escape(MASK) + r"(?:#[0-9a-f]{12})?")

# Shorter text, such as "1" or "true", is part of much that is no secret. Hiding that would give it away.
DISTINCTIVE_LENGTH = 6
# From this length, a line of a secret counts as one: the whole may be indented or folded on its way.
_DISTINCTIVE_LINE_LENGTH = 20
_WORD = re.compile(r"\w+(?:[.-]\w+)*")


class Redactor:
    """Knows each value as it is, in base64 and as JSON escapes it.

    A short word is found only where it stands alone. Whoever joins one to other text adds `words_around` it.
    It also finds all that `also` does, so that many can share one large set of values.
    """

    def __init__(self, values: Iterable[str], also: "Redactor | None" = None) -> None:
        self._also = also
        self._words: set[str] = set()
        self._forms: set[str] = set()
        # Many secrets begin alike, as URLs and tokens do, but those have few lengths.
        self._lengths_by_start: dict[str, set[int]] = {}
        for form in {form for value in values if value.strip() for form in _forms(value)}:
            if _is_short_word(form):
                self._words.add(form)
            else:
                self._forms.add(form)
                self._lengths_by_start.setdefault(form[:DISTINCTIVE_LENGTH], set()).add(len(form))
        self._start_lengths = set(map(len, self._lengths_by_start))

    def __bool__(self) -> bool:
        return bool(self._words or self._forms or self._also)

    def finds(self, text: str) -> bool:
        return any(self._spans(text))

    def found_in(self, text: str) -> set[str]:
        return {text[start:end] for start, end in self._spans(text)}

    def clean(self, text: str) -> str:
        parts: list[str] = []
        position = 0
        for start, end in sorted(self._spans(text)):
            if start >= position:
                parts += (text[position:start], REDACTED)
            position = max(position, end)
        return "".join(parts) + text[position:]

    def clean_error(self, error: GitopsError) -> GitopsError:
        """Changes the error itself."""
        error.cause = self.clean(error.cause)
        error.args = (error.cause,)
        error.subject = error.subject and self.clean(error.subject)
        error.hint = error.hint and self.clean(error.hint)
        error.trail = list(map(self.clean, error.trail))
        if error.location:
            error.location = error.location._replace(file=self.clean(error.location.file))
        return error

    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        """Takes time by the length of the text, however many secrets there are."""
        if self._also:
            yield from self._also._spans(text)
        if self._words:
            yield from (word.span() for word in _WORD.finditer(text) if word[0] in self._words)
        for length in self._start_lengths:
            for start in range(len(text) - length + 1):
                for whole in self._lengths_by_start.get(text[start : start + length], ()):
                    if start + whole <= len(text) and text[start : start + whole] in self._forms:
                        yield start, start + whole


def words_around(values: Iterable[str], text: str, *, besides: str = "") -> set[str]:
    """The words of `text` that hold one of the short `values`, but for those that `besides` has too."""
    short = [word for value in values if _is_short_word(word := value.strip())]
    words = set(_WORD.findall(text)).difference(_WORD.findall(besides)) if short else set()
    return {word for word in words if any(value in word for value in short)}


def _is_short_word(text: str) -> bool:
    return len(text) < DISTINCTIVE_LENGTH and _WORD.fullmatch(text) is not None


def _forms(value: str) -> tuple[str, ...]:
    encoded = base64.b64encode(value.encode(errors="replace")).decode()
    lines = (line for line in map(str.strip, value.splitlines()) if len(line) >= _DISTINCTIVE_LINE_LENGTH)
    return value, value.strip(), encoded, json.dumps(value)[1:-1], *lines
