import pytest

from gitops.kustomize.edits.json_patch import apply_operations, parse_operations
from gitops.kustomize.growth import Growth
from gitops.manifest.errors import GitopsError
from tests.kustomize.overlays_cases import assert_agrees, document, table

OBJECT = document("Widget", "spec: {list: [a, b, c], map: {a/b: 1, m~n: 2}, none: null, one: 1.0, text: x}")


def check(tool, operations, verdict):
    patch = operations if operations.startswith("[") else f"- {{{operations}}}"
    assert_agrees(tool, OBJECT, {"patches": [{"patch": patch, "target": {"name": "a"}}]}, verdict)


@table(
    replace_missing_key="op: replace, path: /spec/new, value: 1",
    add_without_value="op: add, path: /spec/new",
    append="op: add, path: /spec/list/-, value: d",
    add_at_end="op: add, path: /spec/list/3, value: d",
    add_negative="op: add, path: /spec/list/-2, value: d",
    replace_negative="op: replace, path: /spec/list/-1, value: d",
    remove_negative="op: remove, path: /spec/list/-3",
    padded_index="op: remove, path: /spec/list/01",
    dash_as_key="op: replace, path: /spec/map/-, value: 1",
    escapes="op: move, from: /spec/map/a~1b, path: /spec/map/m~0n",
    loose_tilde="op: add, path: /spec/a~b, value: 1",
    empty_key="op: add, path: /spec/, value: 1",
    no_leading_slash="op: add, path: ignored/spec/new, value: 1",
    move_in_list="op: move, from: /spec/list/0, path: /spec/list/2",
    copy_into_itself="op: copy, from: /spec, path: /spec/map/spec",
    copy_missing_key="op: copy, from: /spec/absent, path: /spec/new",
    test_missing_is_null="op: test, path: /spec/absent, value: null",
    test_number="op: test, path: /spec/one, value: 1",
    test_map="op: test, path: /spec/map, value: {m~n: 2, a/b: 1}",
    whole_object="op: replace, path: '', value: {apiVersion: v1, kind: Other, metadata: {name: b}}",
    yaml_dialect="op: add, path: /spec/new, value: [yes, 2001-02-03, 0755]",
    numbers_are_floats='[{"op": "add", "path": "/spec/new", "value": [9007199254740993, 1.0, 1e6, 1e21]}]',
    large_annotation="op: add, path: /metadata/annotations/size, value: 1000000",
)
def test_operations_agree_with_kustomize(tool, case):
    check(tool, case, "same bytes")


@table(
    missing_parent="op: add, path: /spec/absent/new, value: 1",
    null_parent="op: add, path: /spec/none/new, value: 1",
    scalar_parent="op: add, path: /spec/text/0, value: 1",
    past_the_end="op: add, path: /spec/list/4, value: 1",
    before_the_start="op: remove, path: /spec/list/-4",
    replace_dash="op: replace, path: /spec/list/-, value: 1",
    remove_missing="op: remove, path: /spec/absent",
    move_missing="op: move, from: /spec/absent, path: /spec/new",
    move_into_itself="op: move, from: /spec/map, path: /spec/map/inner",
    true_is_not_one="op: test, path: /spec/one, value: true",
    test_part_of_map="op: test, path: /spec/map, value: {a/b: 1}",
    add_whole_object="op: add, path: '', value: {}",
    unknown_operation="op: append, path: /spec/text, value: y",
    list_as_operation="op: [add], path: /spec/text",
    no_path="op: remove",
    flow_yaml="[{op: remove, path: /spec/text}]",
)
def test_refusals_agree_with_kustomize(tool, case):
    check(tool, case, "both refuse")


def test_an_error_names_the_operation_and_no_value():
    operations = parse_operations("- {op: test, path: /data/a, value: hunter3}", "f")
    with pytest.raises(GitopsError, match=r"operation 1 .* /data/a failed") as caught:
        apply_operations({"data": {"a": "hunter2"}}, operations, Growth())
    assert "hunter" not in str(caught.value)


def test_broken_json_names_its_line():
    with pytest.raises(GitopsError, match=r"patch\.json:2: "):
        parse_operations(b'[\n{"op": }]', "patch.json")


def test_values_are_not_shared_between_objects():
    operations = parse_operations("- {op: add, path: /a, value: []}\n- {op: add, path: /a/-, value: 1}", "f")
    assert [apply_operations({}, operations, Growth()) for _ in range(2)] == [{"a": [1]}, {"a": [1]}]


@table(
    doubling=([{"op": "copy", "from": "/a", "path": f"/a/{number}"} for number in range(60)], "copies more"),
    deepening=([{"op": "add", "path": "/a" * depth, "value": {}} for depth in range(1, 500)], "nested more"),
)
def test_growth_is_bounded(case):
    with pytest.raises(GitopsError, match=case[1]):
        apply_operations({"a": {}}, case[0], Growth())
