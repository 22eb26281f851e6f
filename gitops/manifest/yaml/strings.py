"""How kustomize prints a string: plain, quoted or as a literal block, folded past column 80."""

import re

from gitops.manifest.yaml.scalars import NUMBER_STARTS, SETTINGS_WORDS, parse_number, parse_timestamp

WIDTH = 80

_UNPRINTABLE = "\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe-\U0010ffff"
_NEEDS_ESCAPE = f"[{_UNPRINTABLE}]"
_ESCAPED = f'[{_UNPRINTABLE}\n"\\\\]'
_SHORT_ESCAPES = dict(zip('\0\a\b\t\n\v\f\r\x1b"\\\x85\xa0\u2028\u2029', '0abtnvfre"\\N_LP', strict=True))
_INDICATORS = frozenset(" #,[]{}&*!|>'\"%@`")
_SEXAGESIMAL = r"[-+]?[0-9][0-9_]*(?::[0-5]?[0-9])+(?:\.[0-9_]*)?"
_LONE_SPACE = re.compile(r" (?<!  )(?=[^ ])")
_FIRST_SPACE = re.compile(r" (?<!  )")


def json_as_yaml(text: str) -> str:
    """JSON with escapes for the characters that YAML refuses, or takes for line breaks.

    All others stay, because YAML also refuses the surrogate pairs that would escape an emoji.
    """
    return re.sub("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]", lambda one: f"\\u{ord(one[0]):04x}", text)


def on_one_line(text: str) -> str:
    """`text` with the quotes that it needs, not folded."""
    if "\n" in text or _has_unprintable(text) or _reads_as_another_type(text):
        return _double_quoted(text)
    if (
        text[0] in _INDICATORS
        or text[-1] in " :"
        or ": " in text
        or " #" in text
        or text.startswith(("- ", "? ", "---", "..."))
        or text in ("-", "?")
    ):
        return "'" + text.replace("'", "''") + "'"
    return text


def in_block(text: str, column: int, margin: str) -> str:
    """`text` as printed from `column` on, its further lines behind `margin`, less the final line break."""
    if "\n" in text and text[-1] != " " and " \n" not in text and not _has_unprintable(text):
        return _literal(text, margin)
    line = on_one_line(text)
    return _fold(line, column, margin) if column + len(line) > WIDTH and " " in line else line


def is_written_plain(text: str) -> bool:
    """Whether `text` is printed with no quotes, and not as a block."""
    return on_one_line(text) == text


def _has_unprintable(text: str) -> bool:
    if text.isascii():
        return not text.replace("\n", "").isprintable()
    return bool(re.search(_NEEDS_ESCAPE, text))


def _reads_as_another_type(text: str) -> bool:
    if text in SETTINGS_WORDS:
        return True
    return text[0] in NUMBER_STARTS and bool(
        parse_number(text) is not None or parse_timestamp(text) or re.fullmatch(_SEXAGESIMAL, text)
    )


def _double_quoted(text: str) -> str:
    if text.isascii() and text.isalnum():
        return f'"{text}"'
    # After a leading byte order mark, kustomize escapes every character.
    return '"' + re.sub("(?s)." if text.startswith("\ufeff") else _ESCAPED, _escape, text) + '"'


def _escape(match: re.Match[str]) -> str:
    if short := _SHORT_ESCAPES.get(match[0]):
        return "\\" + short
    code = ord(match[0])
    return f"\\x{code:02X}" if code < 0x100 else f"\\u{code:04X}" if code < 0x10000 else f"\\U{code:08X}"


def _literal(text: str, margin: str) -> str:
    indentation = "2" if text[0] in " \n" else ""
    chomping = "-" if text[-1] != "\n" else "+" if text == "\n" or text.endswith("\n\n") else ""
    lines = [line and margin + line for line in text.removesuffix("\n").split("\n")]
    return f"|{indentation}{chomping}\n" + "\n".join(lines)


def _fold(line: str, column: int, margin: str) -> str:
    """Break at the first space past the width, again and again, but never next to a quote that encloses."""
    quotes = int(line[0] in "'\"")
    spaces = _FIRST_SPACE if line[0] == '"' else _LONE_SPACE
    last = len(line) - 1 - quotes
    rows = []
    start, earliest, guard = 0, 1 + quotes, ""
    while (space := spaces.search(line, max(earliest, start + WIDTH + 1 - column))) and space.start() < last:
        rows.append(guard + line[start : space.start()])
        start = earliest = space.end()
        guard = "\\" if line[start] == " " else ""  # Or the space would be read as indentation.
        column = len(margin) + len(guard)
    rows.append(guard + line[start:])
    return ("\n" + margin).join(rows)
