import json

import pytest

from gitops.kustomize.edits.replacement_value import read_source, write_target
from gitops.kustomize.growth import Growth
from gitops.kustomize.scalars.notes import ScalarNotes
from gitops.manifest.errors import GitopsError
from tests.kustomize.overlays_cases import assert_agrees, document, table

FIELDS = """
from: {text: web, digits: "80", int: 7, float: 1.10, bool: true, date: 2001-02-03, map: {a: 1}, url: a/5/c}
to: {text: x/y, int: 1, float: 1.0, bool: false, none: null, map: {b: 2}, args: [-a, -ab, -c], empty: {}}
list: [{name: web2, x: a}, {name: web, x: b}, {name: "80", x: c}]
"""


def replacement(source, target, options=None, source_options=None):
    return {
        "source": {"name": "a", "fieldPath": source, "options": source_options},
        "targets": [{"select": {"name": "a"}, "fieldPaths": [target], "options": options}],
    }


CREATE = {"create": True}


@table(
    number_to_text=("from.float", "to.text"),
    date_to_text=("from.date", "to.text"),
    digits_to_int=("from.digits", "to.int"),
    int_to_float=("from.int", "to.float"),
    map_to_map=("from.map", "to.map"),
    map_to_text=("from.map", "to.text"),
    digits_to_map=("from.digits", "to.map"),
    piece_to_int=("from.url", "to.int", None, {"delimiter": "/", "index": 1}),
    piece_of_number_to_map=("from.float", "to.map", None, {"delimiter": ".", "index": 1}),
    piece=("from.int", "to.text", {"delimiter": "/", "index": 1}),
    prefix=("from.int", "to.text", {"delimiter": "/", "index": -1}),
    suffix=("from.int", "to.text", {"delimiter": "/", "index": 9}),
    created_digits=("from.digits", "to.new.inner", CREATE),
    created_annotation=("from.float", "metadata.annotations.[a.b/c]", CREATE),
    created_map=("from.map", "to.new.0.inner", CREATE),
    created_piece=("from.text", "to.new", {"delimiter": "/", "index": 1, **CREATE}),
    created_entry=("from.text", "list.[name=db].x", CREATE),
    created_scalar_entry=("from.text", "to.args.[=-z]", CREATE),
    created_under_null=("from.text", "to.none.new", CREATE),
    pattern=("list.[name=web].x", "list.[name=web].name"),
    anchored_pattern=("list.-.x", "list.[name=^web$].x"),
    scalar_pattern=("to.args.[=-c]", "to.args.[=-a]"),
    wildcard=("list.0.x", "list.*.x"),
)
def test_replacements_agree_with_kustomize(tool, case):
    assert_agrees(tool, document("Widget", FIELDS), {"replacements": [replacement(*case)]})


@table(
    text_to_int=("from.text", "to.int"),
    float_to_int=("from.float", "to.int"),
    int_to_bool=("from.int", "to.bool"),
    text_to_null=("from.text", "to.none"),
    missing_source=("from.absent", "to.text"),
    empty_source=("to.empty", "to.map"),
    wildcard_source=("list.*.x", "to.text"),
    missing_piece=("from.url", "to.text", None, {"delimiter": "/", "index": 3}),
    piece_of_map=("from.text", "to.map", {"delimiter": "/"}),
    missing_target=("from.text", "to.absent"),
    index_past_the_end=("from.text", "list.4.x", CREATE),
    index_in_map=("from.text", "to.0", CREATE),
    filter_without_value=("from.text", "list.[name].x"),
    broken_pattern=("from.text", "list.[name=(].x"),
    inside_plain_text=("from.text", "to.text.inner"),
)
def test_refusals_agree_with_kustomize(tool, case):
    assert_agrees(tool, document("Widget", FIELDS), {"replacements": [replacement(*case)]}, "both refuse")


def test_a_created_field_can_change_its_type(tool):
    twice = [replacement(source, "to.new", CREATE) for source in ("from.int", "from.text", "from.float")]
    assert_agrees(tool, document("Widget", FIELDS), {"replacements": twice})


def test_errors_name_the_nearest_field_and_no_value():
    body = {"data": {"password": "hunter2"}}
    with pytest.raises(GitopsError, match="did you mean 'password'"):
        write_target(body, "data.pasword", lambda: "hunter3", Growth(), ScalarNotes())
    with pytest.raises(GitopsError, match="has 1 pieces") as caught:
        read_source(body, "data.password", delimiter=":", index=1)
    assert "hunter" not in str(caught.value)


def test_a_later_target_gets_what_an_earlier_one_made_of_the_source(agreed):
    kustomization = """
        resources: [r.yaml]
        replacements:
        - source: {kind: A, fieldPath: spec.a.0}
          targets:
          - {select: {kind: A}, fieldPaths: [spec.a.*], options: {delimiter: /, index: -1}}
          - {select: {kind: A}, fieldPaths: [spec.b]}
    """
    [body] = agreed(kustomization, {"r.yaml": "kind: A\nmetadata: {name: a}\nspec: {a: [x, w], b: z}"})
    assert body["spec"] == {"a": ["x/x", "x/x/w"], "b": "x/x"}


@pytest.mark.parametrize(
    "later",
    [
        "patches: [{patch: '{apiVersion: v1, kind: A, metadata: {name: a}}'}]",
        "vars: [{name: V, objref: {apiVersion: v1, kind: A, name: a}}]",
    ],
)
def test_an_empty_field_that_a_replacement_creates_outlives_later_steps(agreed, later):
    base = """
        resources: [r.yaml]
        replacements:
        - sourceValue: ''
          targets:
          - {select: {kind: A}, fieldPaths: [spec.a, metadata.labels.a], options: {create: true}}
    """
    files = {"b/kustomization.yaml": base, "b/r.yaml": "apiVersion: v1\nkind: A\nmetadata:\n  name: a"}
    [body] = agreed(f"resources: [b]\n{later}", files)
    assert "a" in body["spec"]


def test_the_source_is_followed_after_a_target_renames_it(tool):
    one = replacement("list.[name=web].name", "list.*.name", {"delimiter": "/", "index": -1})
    assert_agrees(tool, document("Widget", FIELDS), {"replacements": [one]})


def test_a_merge_leaves_unquoted_finalizers_without_a_type(tool):
    fields = {
        "patches": [{"patch": document("Pod", "")}],
        "replacements": [replacement("from.int", "metadata.finalizers.*")],
    }
    for names in ("[a]", '["a"]'):
        assert_agrees(tool, document("Pod", FIELDS, metadata=f"finalizers: {names}"), fields)


@pytest.mark.parametrize("spec", ["{}", "{a: {b: 1}}", "\n  a: {}", "\n  a:\n    b: 1"])
def test_an_empty_field_is_a_string_only_in_brackets(tool, spec):
    target = {"select": {"name": "a"}, "fieldPaths": ["spec.a.new"], "options": CREATE}
    fields = {"replacements": [{"sourceValue": "", "targets": [target]}]}
    assert_agrees(tool, document("Widget", f"spec: {spec}"), fields)


@pytest.mark.parametrize("renaming", [{}, {"namePrefix": "a-"}])
@pytest.mark.parametrize("annotations", ["{}", "{a: b}"])
def test_an_empty_annotation_before_a_json_patch(agreed, renaming, annotations):
    target = {"select": {"name": "a"}, "fieldPaths": ["metadata.annotations.new"], "options": CREATE}
    base = {"resources": ["a.yaml"], "replacements": [{"sourceValue": "", "targets": [target]}], **renaming}
    files = {
        "base/kustomization.yaml": json.dumps(base),
        "base/a.yaml": f"kind: A\nmetadata:\n  name: a\n  annotations: {annotations}",
    }
    [body] = agreed("resources: [base]\npatches: [{target: {}, patch: '- {op: add, path: /x}'}]", files)
    assert "new" in body["metadata"]["annotations"]


@pytest.mark.parametrize("path", ["list.+1", "list.-0", "map.-1"])
def test_signed_numbers_in_a_target(tool, path):
    fields = {"replacements": [{"sourceValue": "x", "targets": [{"select": {}, "fieldPaths": [path]}]}]}
    assert_agrees(tool, document("Widget", "list: [a, b]\nmap: {'-1': a}"), fields)


def count_from(value):
    target = {"select": {"name": "a"}, "fieldPaths": ["spec.replicas"]}
    return json.dumps([{"sourceValue": value, "targets": [target]}])


PLACEHOLDER_BASE = {
    "base/kustomization.yaml": f"resources: [a.yaml]\nreplacements: {count_from('fill-me-in')}",
    "base/a.yaml": document("Widget", "spec: {replicas: 1}"),
}


def test_an_overlay_can_mend_a_value_of_the_wrong_type(agreed):
    [body] = agreed(f"resources: [base]\nreplacements: {count_from('3')}", PLACEHOLDER_BASE)
    assert body["spec"]["replicas"] == 3


def test_a_value_of_the_wrong_type_is_blamed_on_its_replacement(refusal):
    message = refusal("resources: [base]", PLACEHOLDER_BASE)
    assert message.startswith("base/kustomization.yaml:2: Widget/a: cannot write the replacement's target")
    assert "included by kustomization.yaml:1" in message
    assert "fill-me-in" not in message
