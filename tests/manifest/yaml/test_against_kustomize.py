"""Seeded values, many to a process, read and written by us and by the real kustomize."""

import json
import random
import subprocess

import pytest

from gitops.manifest.yaml import read_documents, read_settings, settle, source_text, write_documents

HEAD = "apiVersion: example.com/v1\nkind: Sample\nmetadata:\n  name: sample\n"
WORDS = [
    "yes",
    "No",
    "ON",
    "y",
    "true",
    "FALSE",
    "tRue",
    "null",
    "Null",
    "~",
    "=",
    "inf",
    "NaN",
    "1e400",
    "500m",
]
PIECES = [
    *[
        "word",
        "a",
        "x" * 30,
        "é",
        "日本語",
        "1",
        "0.5",
        "yes",
        " ",
        " ",
        " ",
        " ",
        "  ",
        "\n",
        "\n\n",
        "\t",
        "\r",
    ],
    *[
        *"'\"\\#:-?,[]{}&*!|>%@`<=~",
        ": ",
        " #",
        "- ",
        "---",
        "...",
        "😀",
        "\xa0",
        "\ufeff",
        "\0",
        "\x1b",
        "\ufffd",
    ],
]
SEEDS = range(3)


@pytest.fixture
def kustomize(tool, tmp_path):
    def build(resource, kustomization=""):
        (tmp_path / "resource.yaml").write_bytes(resource.encode())
        (tmp_path / "kustomization.yaml").write_bytes(f"resources: [resource.yaml]\n{kustomization}".encode())
        result = subprocess.run([tool("kustomize"), "build", tmp_path], capture_output=True, timeout=60)
        assert result.returncode == 0, result.stderr[-300:]
        return result.stdout.decode().split("\n")

    return build


def rewritten(text, **options):
    return write_documents(settle(value) for value, _ in read_documents(text, "f", **options)).split("\n")


def random_plain(rng):
    def digits(most):
        return "".join(rng.choices("00112345789", k=rng.randint(1, most)))

    def small(most):
        return str(rng.randint(0, most)).zfill(rng.randint(1, 2))

    sign = rng.choice(["", "", "-", "+"])
    exponent = rng.choice(["e", "e-", "E+"]) + small(25)
    date = f"{rng.choice(['2001', '2024', '0000', '999'])}-{small(13)}-{small(32)}"
    time = f"{small(25)}:{small(61)}:{small(61)}{rng.choice(['', '.' + digits(11), '.0'])}"
    return rng.choice(
        [
            rng.choice(WORDS),
            sign + digits(22),
            sign + rng.choice(["0x", "0X", "0o", "0b", "0", "0_", "1_", "_", "."]) + digits(4),
            f"{sign}{digits(9)}.{digits(9)}",
            sign + digits(2) + rng.choice(["", ".", "." + digits(17)]) + exponent,
            "".join(rng.choices("0123_.e-+x", k=rng.randint(1, 4))) + digits(1),
            date,
            date + rng.choice("Tt ") + time + rng.choice(["", "Z", "+00:00", "-05:30", "+1"]),
            time,
        ]
    )


def random_string(rng):
    pieces = rng.choice([PIECES, PIECES[:13], PIECES[:15], [*PIECES[:13], *rng.sample(PIECES, 2)]])
    return "".join(rng.choices(pieces, k=rng.choice([0, 1, 2, 3, 8, 60])))


def random_tree(rng, depth):
    roll = rng.random()
    if roll < 0.25 and depth:
        return [random_tree(rng, depth - 1) for _ in range(rng.randint(0, 3))]
    if roll < 0.5 and depth:
        keys = [random_string(rng)[:170] for _ in range(rng.randint(0, 2))]
        return {key: random_tree(rng, depth - 1) for key in keys if key != "<<"}
    return rng.choice([random_string(rng), random_string(rng), random_plain(rng), 7, 1.5, True, None])


def as_json(value):
    return json.dumps(value, ensure_ascii=False).replace("\ufeff", "\\ufeff")


@pytest.mark.parametrize("seed", SEEDS)
def test_plain_scalars_in_a_resource(kustomize, seed):
    rng = random.Random(seed)
    texts = [random_plain(rng) for _ in range(1000)]
    resource = HEAD + "v:\n" + "".join(f"- - {text}\n  - '{text}'\n  - [{text}]\n" for text in texts)
    assert rewritten(resource) == rewritten(resource, keep_spelling=True) == kustomize(resource)


def test_annotations_keep_their_source_text(kustomize):
    rng = random.Random(0)
    resource = HEAD + "  annotations:\n    empty:\n"
    resource += "".join(f"    k{number}: {random_plain(rng)}\n" for number in range(500))
    [(body, _)] = read_documents(resource, "f", keep_spelling=True)
    annotations = body["metadata"]["annotations"]
    annotations.update({key: source_text(value) for key, value in annotations.items()})
    assert write_documents([body]).split("\n") == kustomize(resource)


@pytest.mark.parametrize("seed", SEEDS)
def test_plain_scalars_in_a_json_patch(kustomize, seed):
    rng = random.Random(seed)
    # A JSON patch takes integers through a float afterwards, which is not the reader's doing.
    meanings = {text: read_settings(text, "f") for text in (random_plain(rng) for _ in range(1000))}
    texts = [text for text, value in meanings.items() if type(value) is not int or abs(value) < 2**53]
    patch = "- op: add\n  path: /v\n  value:\n"
    patch += "  - {on: 1, 0x10: 2, a: 1, a: 2, <<: {a: 3, b: 4}, b: 5, c: }\n"
    patch += "".join(f"  - {text}\n" for text in texts)
    body = read_documents(HEAD, "f")[0].value | {"v": read_settings(patch, "f")[0]["value"]}
    expected = kustomize(HEAD, f"patches: [{{target: {{kind: Sample}}, patch: {json.dumps(patch)}}}]")
    assert write_documents([body]).split("\n") == expected


@pytest.mark.parametrize("seed", SEEDS)
def test_strings_and_nesting_in_a_json_file(kustomize, seed):
    rng = random.Random(seed)
    body = read_documents(HEAD, "f")[0].value | {"v": [random_tree(rng, 4) for _ in range(1000)]}
    assert rewritten(as_json(body)) == kustomize(as_json(body))


@pytest.mark.parametrize("seed", SEEDS)
def test_key_order(kustomize, seed):
    rng = random.Random(seed)
    # In pairs, because some larger sets have no one order.
    pieces = [*"0001129aBé-._/~", "9" * 19]
    pairs = []
    for _ in range(1000):
        shared, left, right = ("".join(rng.choices(pieces, k=rng.randint(0, 3))) for _ in range(3))
        pairs.append({shared + left: 0, shared + right: 0})
    resource = f"{HEAD}v: {as_json(pairs)}\n"
    assert rewritten(resource) == kustomize(resource)


@pytest.mark.parametrize("seed", SEEDS)
def test_folded_scalars_gain_the_lines_that_kustomize_adds(kustomize, seed):
    rng = random.Random(seed)
    lines = ["a b", "c", "word " * 20 + "end", "", " d", "  e", "\tf"] * 4 + ["g ", "😀", "é\th"]

    def folded(margin):
        rows = [rng.choice(["a", "b c"]), *rng.choices(lines, k=rng.randint(0, 5))]
        return rng.choice([">", ">-"]) + "".join(f"\n{margin}{row}" for row in rows) + "\n"

    resource = (
        HEAD + "  annotations:\n" + "".join(f"    k{number}: {folded(' ' * 6)}" for number in range(50))
    )
    resource += "v:\n" + "".join(f"- {folded('  ')}" for _ in range(500))
    assert rewritten(resource) == kustomize(resource)


def test_tags_anchors_and_merge_keys(kustomize):
    resource = f"""{HEAD}
7: top-level keys are text
base: &base {{p: 1, q: [a]}}
other: &other {{p: 2, r: 3}}
merged: [{{p: 0, <<: *base}}, {{<<: [*base, *other]}}, {{<<: {{<<: *other, s: 4}}}}, {{"<<": *base}}]
&key named: *key
empty: [{{a: }}, {{a}}, [], {{}}]
tagged:
- !!str 010
- !!int "0x10"
- !!float 2
- !!bool "True"
- !!null ""
- !!binary aGk=
- !!timestamp 2020-02-02
- !mine 5
- ! 5
- !!set {{a}}
"""
    assert rewritten(resource) == rewritten(resource, keep_spelling=True) == kustomize(resource)


@pytest.mark.parametrize("seed", SEEDS)
def test_what_is_written_reads_back_in_both_dialects(seed):
    rng = random.Random(seed)
    values = [{"v": random_tree(rng, 4)} for _ in range(500)]
    assert [value for value, _ in read_documents(write_documents(values), "f")] == values
    assert [read_settings(write_documents([value]), "f") for value in values] == values


@pytest.mark.parametrize(
    "text",
    [
        "a: [b:, c d:, 1:, e::, j :, it's':]\nf: {g:, h: i:}\n",
        """a: ["b:,", 'c:]', {"d":}]\ne: f:,g # h:,\ni: |\n  j:}\n""",
        "  annotations:\n    a: .inf\n    b: -.Inf\n    c: .NaN\n",
    ],
)
def test_last_colons_in_brackets_and_infinite_annotations(kustomize, text):
    assert rewritten(HEAD + text) == kustomize(HEAD + text)
