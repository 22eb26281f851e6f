"""Durations as Go writes them, such as `1h30m`, with days added."""

import re

from gitops.manifest.errors import GitopsError

_SECONDS = {
    "ns": 1e-9,
    "us": 1e-6,
    "\N{MICRO SIGN}s": 1e-6,
    "\N{GREEK SMALL LETTER MU}s": 1e-6,
    "ms": 1e-3,
    "s": 1.0,
    "m": 60.0,
    "h": 3600.0,
    "d": 86400.0,
}
_TERM = rf"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)({'|'.join(_SECONDS)})"

# Go counts nanoseconds in 64 bits.
_MAX_SECONDS = 2**63 / 1e9


def parse_duration(text: str) -> float:
    """The seconds in `text`. As in Go, it may have a sign, and only `0` needs no unit."""
    if not re.fullmatch(rf"[-+]?(?:0|(?:{_TERM})+)", text):
        raise GitopsError("not a duration", hint="write a number and a unit, such as 30s, 5m, 1h30m or 1d")
    seconds = sum((float(number) * _SECONDS[unit] for number, unit in re.findall(_TERM, text)), 0.0)
    if seconds > _MAX_SECONDS:
        raise GitopsError("the duration is longer than the limit of 292 years")
    return -seconds if text.startswith("-") else seconds
