import pytest

from gitops.manifest.errors import GitopsError, Location
from gitops.manifest.limits import MAX_YAML_DEPTH
from gitops.manifest.objects import clone
from gitops.manifest.yaml import (
    Spelt,
    find_line,
    read_documents,
    read_scalar,
    read_settings,
    settle,
    source_text,
    write_documents,
)


def values(data, **options):
    return [value for value, _ in read_documents(data, "f.yaml", **options)]


def refusal(data, read=read_documents):
    with pytest.raises(GitopsError) as caught:
        read(data, "f.yaml")
    return caught.value


@pytest.mark.parametrize("first", ["a: 1", "a: &exact 1"])
def test_documents_carry_their_lines_and_blank_ones_are_dropped(first):
    text = f"---\n# note\n{first}\n--- # note\n---\nnull\n---\n~\n---#\n\n- b\n---"
    assert read_documents(text, "f", keep_spelling=True) == [({"a": 1}, 3), (["b"], 11)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_reads_the_same_however_it_was_saved(encoding, newline):
    data = "a: |\n  é\n  日\n---\n\ufeffb: 1\n\ufeff---\nc: 010\n".replace("\n", newline).encode(encoding)
    assert read_documents(data, "f") == [({"a": "é\n日\n"}, 1), ({"b": 1}, 5), ({"c": 8}, 7)]
    assert read_settings(data, "f") == {"a": "é\n日\n"}


def test_json_with_tabs():
    assert values('{\n\t"a":[1.0, null],\n\t"b": "1"\n}') == [{"a": [1, None], "b": "1"}]


def test_aliases_are_copies():
    [body] = values("a: &a {b: [1]}\nc: *a\nd: {<<: *a}")
    body["a"]["b"].append(2)
    body["c"]["b"].append(3)
    assert body == {"a": {"b": [1, 2]}, "c": {"b": [1, 3]}, "d": {"b": [1]}}


def test_spelling_is_kept_only_where_it_is_unusual():
    [body] = values("a: [1, 1.5, true, null, '010', 010, 1.0, True, ~]\nb:\nc: {d: }", keep_spelling=True)
    unusual = [Spelt(8, "010"), Spelt(1, "1.0"), Spelt(True, "True"), Spelt(None, "~")]
    assert body["a"] == [1, 1.5, True, None, "010", *unusual]
    assert [source_text(item) for item in body["a"][:5]] == ["1", "1.5", "true", "null", "010"]
    assert body["b"].is_null and body["c"]["d"].is_null and not body["a"][5].is_null
    assert settle(body) == {"a": [1, 1.5, True, None, "010", 8, 1, True, None], "b": None, "c": {"d": ""}}


def test_read_scalar():
    assert [read_scalar(text) for text in ["yes", "1e3", "", "a: b"]] == ["yes", 1000, None, "a: b"]
    assert read_scalar("2001-1-1", keep_spelling=True) == Spelt("2001-01-01T00:00:00Z", "2001-1-1")


def test_settings_are_another_dialect():
    assert read_settings("a: 1\na: yes\non: 2001-01-01\n---\nb: 1", "f") == {"a": True, "true": "2001-01-01"}
    assert read_settings("a: >\n  b\n   c\n", "f") == {"a": "b\n c\n"}
    assert read_settings("# nothing\n", "f") is None


def test_where_a_key_may_be_repeated():
    assert values("metadata:\n  annotations: {a: x, a: z}") == [{"metadata": {"annotations": {"a": "z"}}}]
    assert values("a: 1\na: 2", as_patch=True) == [{"a": 1}]
    assert "twice" in refusal("metadata:\n  labels: {a: x, a: z}").cause


class TestWhereWeDifferFromKustomize:
    def test_content_after_a_separator_is_a_document(self):
        assert read_documents("a: 1\n--- {b: 2}\n", "f") == [({"a": 1}, 1), ({"b": 2}, 2)]

    def test_text_after_a_document_end_is_never_dropped(self):
        assert values("a: 1\n...\n---\nb: 2\n...\n") == [{"a": 1}, {"b": 2}]
        assert refusal("a: 1\n...\nb: 2\n").location == Location("f.yaml", 3)

    def test_escaped_slash(self):
        assert values(r'a: "\/"') == [{"a": "/"}]

    def test_escaped_unicode_line_breaks_survive(self):
        expected = [{"a": "a\x85b", "b": "a\u2028b"}]
        assert values('a: "a\\u0085b"\nb: "a\\u2028b"') == values(write_documents(expected)) == expected

    def test_question_mark_in_brackets(self):
        assert values("a: [a?b]") == [{"a": ["a?b"]}]

    def test_folded_scalars_lose_no_line_and_gain_none_at_the_end(self):
        assert values("a: >2\n   a\n  b\n\n  c\nb: >+\n  a\n\n") == [{"a": " a\nb\nc\n", "b": "a\n\n"}]

    @pytest.mark.parametrize("text", [r'a: "\ud83d\ude00"', r'''a: "\'"''', "%YAML 1.1\n---\na: 1\n"])
    def test_refused_with_a_line(self, text):
        assert refusal(text).location == Location("f.yaml", 1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("hunter2: 1\nhunter2: 2", "twice"),
        ("a: &a {}\nb: {<<: *a, <<: *a}", "twice"),
        ("a:\n  1: hunter2", "not a string"),
        ("a: 1\n[hunter2]: 1", "not a string"),
        ("a: 1\nb: {{ hunter2 }}", "not a string"),
        ("a: 1\nb: *hunter2", "anchor"),
        ("a: 1\nb: &hunter2 [*hunter2]", "anchor"),
        ("a: 1\nb: *earlier", "anchor"),
        ("a:\n  <<: hunter2", "merge key"),
        ("a: 1\nb: .inf", "infinity"),
        ("a: 1\nb: !!int hunter2", "!!int"),
        ("a: 1\nb: !!binary hunter2é", "base64"),
        ('a: 1\nb: "hunter2\\x7f"', "control character"),
        ("a: éééééééé\nb: hunter2\x01\nc: 1", "control character"),
        ("a: 1\nb: hunter2\udcff", "UTF-8"),
        ("a: 1\nb: 'hunter2\nc: 1\n", "quoted scalar"),
        ("a: 1\nhunter2\nc: 1\n", "expected ':'"),
        ("a: 1\nb: [hunter2\n", "expected ','"),
        ("a:\n\tb: hunter2", "cannot start"),
        ("a: 1\nb: hunter2: c", "not allowed"),
        ("a: 1\nb: !hunter2!x c", "tag handle"),
    ],
)
def test_errors_name_the_line_and_quote_nothing(text, cause):
    error = refusal(f"first: &earlier 1\n---\n{text}".encode(errors="surrogateescape"))
    assert error.location == Location("f.yaml", 4)
    assert cause in error.cause
    assert "hunter2" not in str(error)
    assert error.__cause__ is None and (error.__context__ is None or error.__suppress_context__)


NESTINGS = {
    "brackets": lambda depth: "[" * depth + "]" * depth,
    "braces": lambda depth: "{a: " * depth + "1" + "}" * depth,
    "dashes": lambda depth: "- " * depth + "a",
    "indents": lambda depth: "\n".join(" " * level + "a:" for level in range(depth)) + " 1",
    "aliases": lambda depth: "- &0 []\n" + "".join(f"- &{n + 1} [*{n}]\n" for n in range(depth - 2)),
}


@pytest.mark.parametrize("nest", NESTINGS.values(), ids=NESTINGS)
def test_nesting_is_bounded(nest):
    deepest = values(nest(MAX_YAML_DEPTH))
    assert values(write_documents(settle(clone(deepest)))) == deepest
    for depth in (MAX_YAML_DEPTH + 1, 3000):
        assert "nest" in refusal(nest(depth)).cause
        assert "nest" in refusal(nest(depth), read_settings).cause
        assert find_line(nest(depth), [1, "b"]) >= 1


@pytest.mark.parametrize(
    "text",
    [
        "- &0 [a]\n" + "".join(f"- &{n + 1} [*{n}, *{n}, *{n}]\n" for n in range(40)),
        f"- &a {'x' * 100_000}\n" + "- *a\n" * 1000,
        (f"---\n- &a {'x' * 6400}\n" + "- *a\n" * 1000) * 8,
    ],
    ids=["many values", "long strings", "spread over documents"],
)
def test_alias_expansion_is_bounded(text):
    assert "aliases expand" in refusal(text).cause


@pytest.mark.parametrize(
    ("path", "document_line", "line"),
    [
        ([], 1, 2),
        (["a", 1], 1, 5),
        (["a", 1, "d"], 1, 6),
        (["a", 1, "missing", 3], 1, 5),
        (["a", 9], 1, 2),
        (["e", "deeper"], 1, 7),
        (["a"], 10, 11),
        (["a"], 8, 11),
        (["a"], 99, 99),
    ],
)
def test_find_line(path, document_line, line):
    text = "# note\na:\n- b: {d: 1}\n\n- c: 1\n  d: 2\ne: 3\n---\n---\nz: 1\na: 2\n"
    assert find_line(text, path, document_line=document_line) == line


def test_find_line_never_fails():
    assert find_line("a:\n  b: [\n", ["a", "c"]) == 1
    assert find_line(b"\x80", ["a"], document_line=3) == 3
