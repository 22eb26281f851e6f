"""The quick route either declines a document or gives what the exact route gives."""

import random
import subprocess
import sys

import pytest

from gitops.manifest.errors import GitopsError
from gitops.manifest.yaml.exact import ResourceReader, SettingsReader
from gitops.manifest.yaml.quick import read_quickly

EVERYDAY = [
    *["a", "b c", "nginx:1.2", "http://h/p#f", "-x", "--v=2", "500m", "1.2.3", "10.0.0.1/8", "é 日", "😀"],
    *["0", "-7", "0.5", "1.25", "true", "false", "null", "${V}", "a,b", "a[0]", "it's", "No way", ".", "1d"],
    *['""', "''", '"a: b"', '"1"', "'it''s'", '"a\\n\\"b"', '"# a"', "[]", "{}", "[a, 1]", "{a: b, c: [d]}"],
    *[
        '["a", {"b": 1}]',
        "[ a , ]",
        "[a:b, -c, x y]",
        "{a: {b: {c: null}}} # c",
        "a # c",
        "a\u00a0",
        "\u3000",
    ],
]
UNUSUAL = [
    *[
        "",
        "~",
        "yes",
        "N",
        "True",
        "NULL",
        "0755",
        "1_0",
        "_1",
        "1e3",
        "1.0",
        ".5",
        "+1",
        "-0",
        "0x1F",
        "0b1",
    ],
    *[
        "2001-01-01",
        "2001-01-01 1:2:3",
        "1:30",
        ".inf",
        "<<",
        "&a b",
        "*a",
        "!!str 1",
        "{a: }",
        "{a}",
        "1e400",
    ],
    *[
        "{1: a}",
        "[a: b]",
        "9" * 19,
        "0.00001",
        "1234567.5",
        '"\\x7f"',
        '"\\/"',
        "- a",
        "? a",
        "%a",
        "---",
        "...",
    ],
]
NOISE = [
    *" \n\n\t:-#'\"\\[]{},|>?&*!%01._e+~",
    ": ",
    " #",
    "- ",
    "\n ",
    "  ",
    "\n---",
    "\r",
    "\x85",
    "\ufeff",
]


def random_value(rng, column, depth):
    """What follows a key's colon or a dash that stands at `column`."""
    margin = " " * (column + rng.choice([1, 2, 2, 4]))
    words = [rng.choice(EVERYDAY if rng.random() < 0.95 else UNUSUAL) for _ in range(3)]
    breaks = rng.choice(["\n", "\n", "\n\n", " \n", "\n \n", f"\n{margin}\n", f"\n{margin}  \n"]) + margin
    roll = rng.random()
    if roll < 0.3 and depth:
        return rng.choice(["\n", " # c\n", "\n\n# c\n"]) + random_block(rng, len(margin), depth - 1)
    if roll < 0.45:
        header = rng.choice("|>") + rng.choice(["", "", "-", "+", " # c", "2"])
        lines = [rng.choice(["", "", "", " ", "\t"]) + word for word in words]
        return f" {header}\n{margin}{breaks.join(lines)}\n" + rng.choice(["", "", "\n", " \n", margin + "\n"])
    if roll < 0.6:
        quote = rng.choice(["", "'", '"'])
        return f" {quote}{(rng.choice(['', '', chr(92)]) + breaks).join(words[:2])}{quote}\n"
    return f" {words[0]}\n"


def random_block(rng, column, depth):
    listed = rng.random() < 0.3
    text = ""
    for name in rng.sample(["a", "b/c", "d.e", '"f g"', "'1'", "_h"], rng.randint(1, 3)):
        key = name if rng.random() < 0.97 else rng.choice(UNUSUAL + EVERYDAY)
        dash = rng.choice(["- ", "- ", "-   "]) if listed else ""
        head = "-" if listed and rng.random() < 0.5 else f"{dash}{key}:"
        text += " " * column + head + random_value(rng, column + (head != "-") * len(dash), depth)
    return text


def random_document(rng):
    text = rng.choice(["", "", "---\n", "# c\n\n"]) + random_block(rng, rng.choice([0, 0, 0, 1]), 2)
    for _ in range(rng.choice([0, 0, 1, 1, 2])):
        at = rng.randrange(len(text))
        text = text[:at] + rng.choice(["", *NOISE]) + text[at + rng.randint(0, 1) :]
    return text if rng.random() < 0.8 else text.removesuffix("\n")


def read_exactly(reader, text):
    try:
        return [found for found in reader.documents(text, 0) if type(found[0]) in (dict, list)] or [(None, 0)]
    except GitopsError as error:
        return error


@pytest.mark.parametrize("seed", range(4))
def test_agrees_with_the_exact_route_in_both_dialects(seed):
    rng = random.Random(seed)
    taken = 0
    for _ in range(4000):
        text = random_document(rng)
        if quick := read_quickly(text):
            taken += 1
            # By repr, which tells 1 from 1.0 and from True, and sees the order of keys.
            assert repr(read_exactly(ResourceReader("f", keep_spelling=True), text)) == repr([quick]), text
            assert repr(read_exactly(SettingsReader("f"), text)) == repr([quick]), text
    assert taken > 500


@pytest.mark.parametrize("value", EVERYDAY)
def test_takes_everyday_values(value):
    assert read_quickly(f"a:\n- b: {value}\n")


def test_takes_prose_that_looks_like_unusual_yaml():
    assert read_quickly("a: |\n  b: &c 0755\n  d:\n\n  e: True\nf: one of True,\n  False\ng: 'h:\n  1.0'\n")


def test_everyday_documents_do_not_import_pyyaml():
    script = (
        "import sys; from gitops.manifest.yaml import *;"
        "write_documents([read_documents('a: 1', 'f')[0].value, read_settings('b: [c]', 'f')]);"
        "sys.exit('yaml' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
