"""What an unquoted scalar means to kustomize, and how it prints numbers.

kustomize passes every object through JSON, so a whole float is an integer and a date is a string.
"""

import math
import re

Scalar = str | int | float | bool | None

RESOURCE_WORDS: dict[str, Scalar] = {
    **dict.fromkeys(["", "~", "null", "Null", "NULL"], None),
    **dict.fromkeys(["true", "True", "TRUE"], True),
    **dict.fromkeys(["false", "False", "FALSE"], False),
    **dict.fromkeys([".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF"], math.inf),
    **dict.fromkeys(["-.inf", "-.Inf", "-.INF"], -math.inf),
    **dict.fromkeys([".nan", ".NaN", ".NAN"], math.nan),
}
SETTINGS_WORDS: dict[str, Scalar] = {
    **RESOURCE_WORDS,
    **dict.fromkeys(["y", "Y", "yes", "Yes", "YES", "on", "On", "ON"], True),
    **dict.fromkeys(["n", "N", "no", "No", "NO", "off", "Off", "OFF"], False),
}
NUMBER_STARTS = frozenset("0123456789+-.")

# Patterns are compiled on first use, by `re`'s own cache: most runs need few of them.
_INTEGER = r"(?a)[-+]?(?:0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|(?P<octal>0[0-7]*)|[1-9]\d{0,19})"
_FLOAT = r"(?a)[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:[eE][-+]?\d+)?"
_TIMESTAMP = (
    r"(?a)(\d{4})-(\d\d?)-(\d\d?)"
    r"(?:([Tt]| +)(\d\d?):(\d\d?):(\d\d?)(?:[.,](\d+))?(Z|[-+](?:[01]\d|2[0-4]):(?:[0-5]\d|60))?)?"
)


def resolve_resource(text: str) -> Scalar:
    """Plain `text` in a resource: `yes` is a string, and a date is rewritten as RFC 3339."""
    if text[:1] not in NUMBER_STARTS or text in RESOURCE_WORDS:
        return RESOURCE_WORDS.get(text, text)
    number = parse_number(text)
    return number if number is not None else parse_timestamp(text) or text


def resolve_setting(text: str) -> Scalar:
    """Plain `text` in a kustomization file: `yes` is true, and a date stays as written."""
    if text[:1] not in NUMBER_STARTS or text in SETTINGS_WORDS:
        return SETTINGS_WORDS.get(text, text)
    number = parse_number(text)
    return text if number is None else number


def parse_number(text: str) -> int | float | None:
    """The number that `text` spells, or None. Integers have 64 bits; longer decimal ones are floats."""
    if text[0] == "." and re.search(r"(?<!\d)_|_(?!\d)", text):
        return None
    digits = text.replace("_", "")
    if match := re.fullmatch(_INTEGER, digits):
        integer = int(digits, 8 if match["octal"] else 0)
        if -(2**63) <= integer < (2**63 if digits[0] == "+" else 2**64):
            return integer
    if re.fullmatch(_FLOAT, digits) and math.isfinite(number := float(digits)):
        return through_json(number)
    return None


def through_json(number: float) -> int | float:
    """A whole float comes back from JSON as the integer that its shortest digits spell, if that fits."""
    if not number.is_integer():
        return number
    if abs(number) < 1e16:
        return int(number)
    mantissa, exponent = repr(number).split("e")
    whole, _, fraction = mantissa.partition(".")
    integer = int(whole + fraction.ljust(int(exponent), "0"))
    return integer if -(2**63) <= integer < 2**64 else number


def parse_timestamp(text: str) -> str | None:
    """The RFC 3339 form of a date or a time, or None when `text` is neither."""
    if text[4:5] != "-" or not (match := re.fullmatch(_TIMESTAMP, text)):
        return None
    from datetime import datetime

    separator, fraction, zone = match.group(4, 8, 9)
    if (separator in ("T", "t")) != bool(zone):
        return None
    year, month, day, hour, minute, second = (int(part or 0) for part in match.group(1, 2, 3, 5, 6, 7))
    try:
        moment = datetime(year or 2000, month, day, hour, minute, second)  # Year 0 is a leap year too.
    except ValueError:
        return None
    fraction = f".{(fraction or '')[:9]}".rstrip("0").rstrip(".")
    zone = "Z" if zone in (None, "+00:00", "-00:00") else zone
    return f"{year:04}{moment.isoformat()[4:]}{fraction}{zone}"


def format_float(number: float) -> str:
    """Go's shortest form, which takes an exponent from a million upward."""
    if not math.isfinite(number):
        return repr(number).replace("inf", ".inf").replace("nan", ".nan")
    text = repr(number).removesuffix(".0")
    if abs(number) < 1e6 or "e" in text:
        return text
    significant = text.lstrip("-").replace(".", "").rstrip("0")
    return f"{number:.{len(significant) - 1}e}"
