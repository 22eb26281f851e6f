"""The route for everyday documents: yaml-rs, which builds the values in Rust.

yaml-rs follows YAML 1.2 and has no bound on depth, so it sees only documents that match the grammar below:
the part of YAML on which it agrees with both of kustomize's dialects, and where no scalar has a spelling to
keep. That leaves out anchors, tags, empty values, unusual numbers and brackets that span lines.
"""

import os
import re
from typing import Any

# In KiB. The allocator in yaml-rs would reserve 1 GiB at import, which counts against `ulimit -v`.
os.environ.setdefault("MIMALLOC_ARENA_RESERVE", "32768")

import yaml_rs

from gitops.manifest.limits import MAX_YAML_DEPTH

_LONGEST_DOCUMENT = 4 * 1024 * 1024  # yaml-rs takes more memory than the exact route.
_LONGEST_BRACKETED_LINE = 4096
_BRACKET_LEVELS = 8
_WIDEST_INDENT = MAX_YAML_DEPTH - _BRACKET_LEVELS - 8  # A level of nesting takes at least a column.

# Groups are made atomic with (?>...), because a possessive group is unreliable before Python 3.11.5.
_MANY = "{0,20000}"  # Where * would do, but `re` takes memory for each round.
_END = r"(?:\n|(?:[ ]++(?:\#.*+)?)?(?:\n|\Z))"
_BLANK_LINES = rf"(?>(?:[ ]*+(?:\#.*+)?\n){_MANY})"
# The scalars that are not strings, each in the one spelling that `source_text` gives back.
_USUAL = r"true|false|null|-?(?:[1-9]\d{0,5}|0(?!\.0000))\.\d{0,8}[1-9]|0|-?[1-9]\d{0,17}"
# Whatever some parser might take for another type than string.
_TYPED = r"""(?:
    (?i:true|false|null|yes|no|on|off|y|n|[-+]?\.(?:inf|nan)) | ~ | <<
  | [-+_]*+(?: (?:\d[\d_]*+\.?|\._*\d)[\d_]*+(?:[eE][-+\d_]*+)? | 0_*[xXoObB][-+\w]*+ )
  | \d{4}-\d[-+\d:.,TtZ]*(?:[ ]++\d[\d:.,]*)?
)"""
# libyaml gives up on a key after 1,024 characters.
_ONE_LINE_QUOTED = r""" "[^"\\\n\0]{0,900}+" | '[^'\n\0]{0,900}+' """
_KEY = rf"(?: (?!{_TYPED}:)[\w/$.][\w./$-]{{0,900}}+ | (?!.<<)(?:{_ONE_LINE_QUOTED}) ):"
_INDENT = rf"[ ]{{0,{_WIDEST_INDENT}}}+"
_COLUMN = r"(?P=indent)(?P=gap)(?P=gap)(?P=more)"  # As many spaces as there are characters before the key.
_PLAIN = rf"""
    (?!{_TYPED}{_END}) (?:[^-\s?:,\[\]{{}}\#&*!|>'"%@`]|-(?=\S))
    (?>(?: [^\n\t:\#]++ | :(?=\S) | (?<![ ])\# | \n++{_COLUMN}[ ]++(?=[^\s\#]) ){_MANY})
    (?:\#.*+)?(?:\n|\Z)
"""
_QUOTED = rf"""(?:
    "(?>(?: [^"\\\n]++ | \\["\\nrt ] | \\?\n++{_COLUMN}[ ] ){_MANY})"
  | '(?>(?: [^'\n]++ | '' | \n++{_COLUMN}[ ] ){_MANY})'
){_END}"""
_LITERAL = rf"""
    \|[-+]?{_END}\n*+ (?P<margin>{_COLUMN}[ ]++)\S.*+\n
    (?>(?: (?P=margin).*+\n | [ ]*+\n ){_MANY}) (?!(?P=margin)|[ ]*+\n|[ ]++\Z)
"""
# With no line that is indented further, which kustomize reads in a way of its own.
_FOLDED = rf"""
    >[-+]?{_END}\n*+ (?P<edge>{_COLUMN}[ ]++)\S.*+\n
    (?>(?: (?P=edge)\S.*+\n | [ ]*+\n ){_MANY}) (?!(?P=edge)|[ ]*+\n|[ ]++\Z)
"""
_CHILDREN = rf"(?<=:){_END}{_BLANK_LINES}(?={_COLUMN}(?:[ ]++[^\#]|-[ ]))"
# A dash with no key after it plays the part of the key.
_ENTRIES = re.compile(
    rf"""(?ax)(?>
        (?P<indent>{_INDENT}) -?(?P<gap>(?<=-)[ ]|(?<!-))(?P<more>[ ]{{0,4}}+) (?:{_KEY}|-)
        (?: [ ]++(?:{_PLAIN} | (?:{_USUAL}|\[\]|\{{\}}){_END} | {_QUOTED} | {_LITERAL} | {_FOLDED})
          | {_CHILDREN} )
        {_BLANK_LINES}
    ){{1,256}}"""
)
_PREAMBLE = re.compile(rf"(?x){_BLANK_LINES}(?:---{_END}{_BLANK_LINES})?")
_UNUSUAL_CHARACTER = "[\0-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]"
_USUAL_BYTES = b"\t\n" + bytes(range(0x20, 0x7F))

# A collection in brackets is checked from the inside out; a NUL stands for each part that has passed.
_ITEM = rf"""(?:
    \0 | {_ONE_LINE_QUOTED} | {_USUAL}
  | (?!{_TYPED}[ ]*+[,\]}}])-{{0,2}}[\w/$](?>(?:[\w./=@*+~() -]++|:(?=[\w/]))*)
)[ ]*+(?:,[ ]*+|(?=[\]}}]))"""
_INNERMOST = rf"(?ax) \[[ ]*+(?>(?:{_ITEM})*)\] | \{{[ ]*+(?>(?:{_KEY}[ ]++{_ITEM})*)\}}"
_BRACKETS = re.compile(rf"([^\n\[{{]*+)(.{{1,{_LONGEST_BRACKETED_LINE}}}+)(?:\n|\Z){_BLANK_LINES}")


def read_quickly(text: str) -> tuple[Any, int] | None:
    """The value of one document and the number of lines before it; None when the exact route must decide."""
    preamble = _PREAMBLE.match(text) if len(text) <= _LONGEST_DOCUMENT else None
    if not preamble or _has_unusual_character(text) or not _is_everyday(text, preamble.end()):
        return None
    if preamble.end() == len(text):
        return None, 0
    try:
        return yaml_rs.loads(text, parse_datetime=False), preamble[0].count("\n")
    except yaml_rs.YAMLDecodeError:
        return None


def _has_unusual_character(text: str) -> bool:
    rest = text.encode().translate(None, _USUAL_BYTES)
    return bool(rest and re.search(_UNUSUAL_CHARACTER, rest.decode()))


def _is_everyday(text: str, position: int) -> bool:
    while position < len(text):
        match = _ENTRIES.match(text, position)
        if not match:
            match = _BRACKETS.match(text, position)
            if not match or not _is_everyday_in_brackets(*match.groups()):
                return False
        position = match.end()
    return True


def _is_everyday_in_brackets(head: str, value: str) -> bool:
    if not head.endswith((": ", "- ")) or "#" in head or not _ENTRIES.fullmatch(head + "[]"):
        return False
    for _ in range(_BRACKET_LEVELS):
        value = re.sub(_INNERMOST, "\0", value)
        if value.rstrip(" ") == "\0" or value.startswith("\0 #"):
            return True
    return False
