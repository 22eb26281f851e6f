"""Whether two renders of a chart can differ, judged by the functions that its templates call."""

import re
from enum import IntEnum

from gitops.helm.chart import Files, with_subcharts

_ACTION = re.compile(rb"\{\{(?!-?\s*/\*)((?:[^{}]|\{(?!\{)|\}(?!\}))*+)\}\}")
_RANDOM = re.compile(
    rb"(?<![\w.$])(?:rand[A-Z]\w+|gen(?:CA|PrivateKey|SelfSigned|Signed)\w*|uuidv4|htpasswd|bcrypt|encryptAES|shuffle)\b"
)
_CLOCK = re.compile(rb"(?<![\w.$])(?:now|ago)\b")


class Volatility(IntEnum):
    NONE = 0
    RANDOM = 1
    CLOCK = 2


def volatility_of(files: Files) -> Volatility:
    """Any file counts, and so do values: `tpl` makes a template of either."""
    found = Volatility.NONE
    for name, content in with_subcharts(files):
        if not name.endswith((".md", "NOTES.txt")):
            calls = b" ".join(_ACTION.findall(content))
            if _CLOCK.search(re.sub(rb'"[^"]*"', b"", calls)):
                return Volatility.CLOCK
            if _RANDOM.search(calls):
                found = max(found, Volatility.RANDOM)
    return found
