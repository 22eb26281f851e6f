import pytest

from gitops.kustomize.edits.field_path import find_fields, read_field, split_path


@pytest.mark.parametrize(
    ("text", "steps"),
    [
        ("a.b.0", ("a", "b", "0")),
        (".a", ("a",)),
        (r"a.b\.c", ("a", "b.c")),
        ("a.[b.c/d].e", ("a", "b.c/d", "e")),
        ("a.[name=b.c].d", ("a", "[name=b.c]", "d")),
        ("a.[b]", ("a", "[b]")),
        ("a.[b.c", ("a", "b.c")),
    ],
)
def test_split_path(text, steps):
    assert split_path(text) == steps


def test_a_source_matches_exactly_and_a_target_by_pattern():
    body = {"list": [{"name": "web2", "x": 1}, {"name": "web", "x": 2}, {"name": "db", "x": 3}]}
    steps = split_path("list.[name=web].x")
    assert read_field(body, steps) == 2
    assert [field.get() for field in find_fields(body, steps)] == [1, 2]
