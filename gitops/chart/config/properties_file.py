"""The outline of a Java properties file. It is flat: `a.b` and `a` may both be keys."""

import re

from gitops.chart.config.outline import Entry, Section, UnfitError, carried

_ESCAPED = r"\\(?:\r\n|\r|\n)[ \t\f]*|\\."
_LINE = re.compile(
    r"[ \t\f\ufeff]*(?:[#!][^\r\n]*|(?=[^\r\n])"
    rf"(?P<key>(?:[^\\ \t\f:=\r\n]|{_ESCAPED})*+)(?P<joint>[ \t\f]*[:=]?[ \t\f]*)"
    rf"(?P<value>(?:[^\\\r\n]|{_ESCAPED})*+))?"
)
_ESCAPE = re.compile(rf"\\u[0-9a-fA-F]{{4}}|{_ESCAPED}")
_MEANINGS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f", "\n": "", "\r": ""}


def outline_properties(text: str) -> Section:
    entries = []
    position = 0
    for line in _LINE.finditer(text):
        if line["key"] or line["joint"]:
            head = text[position : line.start("value")]
            gap = "" if line["joint"] else "="
            entries.append(Entry(_plain(line["key"]), head, gap, line["value"], "", _plain(line["value"])))
            position = line.end()
    if not entries or text.endswith("\\"):
        raise UnfitError
    return Section(entries, "", text[position:], "\r\n" if "\r\n" in text else "\n", "")


def _plain(text: str) -> str:
    def meaning(match: re.Match[str]) -> str:
        letter = match[0][1]
        return chr(int(match[0][2:], 16)) if letter == "u" and match[0][2:] else _MEANINGS.get(letter, letter)

    # Java writes a character past U+FFFF as two escapes.
    units = _ESCAPE.sub(meaning, text).encode("utf-16-le", "surrogatepass")
    return str(carried(units.decode("utf-16-le", "surrogatepass")))
