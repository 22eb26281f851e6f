import pytest

from tests.kustomize.overlays import TOP
from tests.kustomize.overlays_cases import document, table
from tests.kustomize.overlays_compare import compare


def replacement(value, path):
    target = {"select": {"name": "a"}, "fieldPaths": [path], "options": {"create": True}}
    return {"replacements": [{"sourceValue": value, "targets": [target]}]}


def patch(fields="", metadata=""):
    return {"patches": [{"patch": document("Service", fields, metadata=metadata)}]}


LABELLED = {"commonLabels": {"app": "old"}}
RELABELLED = {"labels": [{"pairs": {"app": "new"}}]}
JSON_PATCHED = {"patches": [{"target": {"name": "a"}, "patch": "- {op: add, path: /x, value: 1}"}]}


@table(
    by_label=[LABELLED, RELABELLED],
    by_patch=[LABELLED, patch("spec: {selector: {app: new}}")],
    by_patch_twice=[LABELLED, patch("spec: {selector: {app: last}}", "labels: {app: first}")],
    by_replacement=[LABELLED, replacement("new", "metadata.labels.app")],
    not_after_json_patch=[LABELLED, JSON_PATCHED, RELABELLED],
    not_after_deletion=[LABELLED, patch(metadata="labels: {app: null}"), RELABELLED],
    untyped_then_merged=[replacement("1.10", "metadata.labels.version"), patch("x: 1")],
    untyped_date_then_merged=[replacement("2001-02-03", "spec.day"), patch("x: 1")],
    untyped_where_vars_are_sought=[
        replacement("1.10", "metadata.labels.version"),
        {"vars": [{"name": "V", "objref": {"apiVersion": "v1", "kind": "Service", "name": "a"}}]},
    ],
    emptied_entry_then_merged=[
        patch(metadata="finalizers: [a]"),
        JSON_PATCHED,
        replacement("", "metadata.finalizers.0"),
        patch("x: 1"),
    ],
    created_twice=[replacement("a: b", "spec.port"), replacement("1", "spec.port")],
    untyped_then_json_patched=[replacement("80", "spec.port"), JSON_PATCHED, patch("x: 2")],
)
def test_layers_agree_with_kustomize(tool, case):
    files = {"0/kustomization.yaml": "resources: [a.yaml]", "0/a.yaml": document("Service", "")}
    for number, fields in enumerate(case, 1):
        folder = TOP if number == len(case) else number
        files[f"{folder}/kustomization.yaml"] = [{"resources": [f"../{number - 1}"], **fields}]
    verdict, detail = compare(files, tool("kustomize"))
    assert verdict == "same bytes", detail


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["yes", "false"], False),
        (['"yes"', "false"], "false"),
        (['"1"', "500m", "2"], "2"),
        (["1", "500m", "2"], 2),
        (['"1"', "null", "1m", "2"], 2),
    ],
)
def test_a_field_keeps_its_quotes_through_several_patches(agreed, values, expected):
    head = "apiVersion: v1\nkind: A\nmetadata: {name: a}\nspec:\n  cpu: "
    files = {f"{number}.yaml": head + value for number, value in enumerate(values)}
    patches = ", ".join(f"{{path: {name}}}" for name in list(files)[1:])
    [body] = agreed(f"resources: [0.yaml]\npatches: [{patches}]", files)
    assert body["spec"]["cpu"] == expected


def test_equal_texts_in_one_document_keep_their_own_quotes(agreed):
    head = "apiVersion: v1\nkind: A\nmetadata: {name: a}\n"
    files = {
        "a.yaml": head + 'limits: {cpu: "500m"}\nrequests: {cpu: 500m}',
        "p.yaml": head + "limits: {cpu: 1}\nrequests: {cpu: 1}",
    }
    [body] = agreed("resources: [a.yaml]\npatches: [{path: p.yaml}]", files)
    assert (body["limits"], body["requests"]) == ({"cpu": "1"}, {"cpu": 1})


def test_a_generator_that_merges_drops_the_quotes(agreed):
    files = {
        "a.yaml": document("ConfigMap", 'data: {a: "500m"}'),
        "p.yaml": document("ConfigMap", "data: {a: 5}"),
    }
    fields = (
        "resources: [a.yaml]\nconfigMapGenerator: [{name: a, behavior: merge}]\npatches: [{path: p.yaml}]"
    )
    assert agreed(fields, files)[0]["data"] == {"a": 5}
