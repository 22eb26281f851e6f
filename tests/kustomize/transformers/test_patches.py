import json

import pytest

from tests.kustomize.samples import deployment, names, obj, pod_of, stream

RESOURCES = {
    "base/kustomization.yaml": "resources: [r.yaml]\nnamePrefix: a-\nnamespace: new",
    "base/r.yaml": stream(
        deployment("web", metadata={"labels": {"tier": "front"}, "annotations": {"keep": "1", "drop": "2"}}),
        deployment("db", namespace="old", metadata={"labels": {"tier": "back"}}),
        obj("Service", "web"),
    ),
}
MARK = json.dumps([{"op": "add", "path": "/metadata/annotations/hit", "value": 1}])


def patching(*entries, field="patches", **more):
    return json.dumps({"resources": ["base"], field: entries, **more})


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ({}, ["a-web", "a-db", "a-web"]),
        ({"name": "web"}, ["a-web", "a-web"]),
        ({"name": "a-web", "group": "apps"}, ["a-web"]),
        ({"name": "d.|x", "kind": "Deploy.*"}, ["a-db"]),
        ({"name": "[[:alpha:]]{2}"}, ["a-db"]),
        ({"namespace": "old"}, ["a-db"]),
        ({"labelSelector": "tier in (back, side)"}, ["a-db"]),
        ({"labelSelector": "tier,tier!=back"}, ["a-web"]),
        ({"annotationSelector": "keep=1"}, ["a-web"]),
        ({"name": "we"}, []),
    ],
)
def test_targets(agreed, target, expected):
    bodies = agreed(patching({"target": target, "patch": MARK}), RESOURCES)
    assert (
        names(body for body in bodies if body["metadata"].get("annotations", {}).get("hit") == "1")
        == expected
    )


def test_a_later_target_sees_what_an_earlier_patch_did(agreed):
    relabel = "- {op: replace, path: /metadata/labels/tier, value: side}\n"
    relabel += "- {op: replace, path: /metadata/name, value: z}"
    entries = (
        {"target": {"labelSelector": "tier=back"}, "patch": relabel},
        {"target": {"labelSelector": "tier=back"}, "patch": "- {op: remove, path: /spec}"},
        {"target": {"labelSelector": "tier=side", "name": "z"}, "patch": MARK},
    )
    last = agreed(patching(*entries), RESOURCES)[-1]
    assert last["metadata"]["annotations"] == {"hit": "1"}
    assert "spec" in last


@pytest.mark.parametrize("field", ["patches", "patchesStrategicMerge"])
def test_merge_patches_find_former_names_and_delete(agreed, field):
    patches = stream(
        deployment("web", image="nginx:2"), obj("Service", "a-web", namespace="new", **{"$patch": "delete"})
    )
    entry = {"path": "p.yaml"} if field == "patches" else "p.yaml"
    bodies = agreed(patching(entry, field=field), RESOURCES | {"p.yaml": patches})
    assert [pod_of(body)["containers"][0]["image"] for body in bodies] == ["nginx:1", "nginx:2"]


@pytest.mark.parametrize(("aim", "expected"), [({}, None), ({"target": {"kind": "Deployment"}}, "null")])
def test_a_null_annotation_deletes_only_without_a_target(agreed, aim, expected):
    patch = stream(deployment("web", metadata={"annotations": {"drop": None}}))
    assert (
        agreed(patching({"patch": patch, **aim}), RESOURCES)[-1]["metadata"]["annotations"].get("drop")
        == expected
    )


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ("Deployment", "a-db")),
        ({"allowNameChange": True}, ("Deployment", "z")),
        ({"allowKindChange": True}, ("StatefulSet", "a-db")),
    ],
)
def test_name_and_kind_change_only_when_allowed(agreed, options, expected):
    entry = {"target": {"name": "db"}, "patch": stream(obj("StatefulSet", "z")), "options": options}
    assert expected in [
        (body["kind"], body["metadata"]["name"]) for body in agreed(patching(entry), RESOURCES)
    ]


def test_patches_json6902_run_after_the_labels(agreed):
    entry = {"target": {"kind": "Service", "name": "web"}, "path": "p.yaml"}
    files = RESOURCES | {"p.yaml": "# why\n---\n- op: remove\n  path: /spec/selector/team\n"}
    service = agreed(patching(entry, field="patchesJson6902", commonLabels={"team": "a"}), files)[0]
    assert service["spec"] == {"selector": {}}


def test_a_field_that_was_quoted_stays_a_string(agreed):
    def widget(first, second):
        return f"apiVersion: x/v1\nkind: Widget\nmetadata:\n  name: w\nspec:\n  a: {first}\n  b: {second}\n"

    files = {"r.yaml": widget('"500m"', "500m"), "p.yaml": widget(1, 1)}
    assert agreed("resources: [r.yaml]\npatches: [{path: p.yaml}]", files)[0]["spec"] == {"a": "1", "b": 1}


def test_openapi_gives_merge_keys_to_custom_kinds(agreed):
    parts = {
        "type": "array",
        "items": {"type": "object"},
        "x-kubernetes-patch-strategy": "merge",
        "x-kubernetes-patch-merge-key": "id",
    }
    definition = {
        "properties": {"parts": parts},
        "x-kubernetes-group-version-kind": [{"group": "x", "version": "v1", "kind": "Widget"}],
    }
    files = {
        "schema.json": json.dumps({"definitions": {"Widget": definition}}),
        "r.yaml": stream(obj("Widget", "w", api="x/v1", parts=[{"id": "a"}])),
        "p.yaml": stream(obj("Widget", "w", api="x/v1", parts=[{"id": "b"}])),
    }
    (body,) = agreed("resources: [r.yaml]\nopenapi: {path: schema.json}\npatches: [{path: p.yaml}]", files)
    assert body["parts"] == [{"id": "b"}, {"id": "a"}]


def test_replacements_select_reject_and_follow_former_names(agreed):
    replacement = {
        "source": {"kind": "Service", "name": "web"},
        "targets": [
            {
                "select": {"kind": "Deployment"},
                "reject": [{"labelSelector": "tier=back"}],
                "fieldPaths": ["spec.template.spec.containers.[name=main].image"],
                "options": {"delimiter": ":", "index": 1},
            }
        ],
    }
    literal = {
        "sourceValue": "3",
        "targets": [{"select": {"name": "db"}, "fieldPaths": ["spec.replicas"], "options": {"create": True}}],
    }
    kustomization = patching({"path": "list.yaml"}, literal, field="replacements")
    _, db, web = agreed(kustomization, RESOURCES | {"list.yaml": json.dumps([replacement])})
    assert [pod_of(body)["containers"][0]["image"] for body in (db, web)] == ["nginx:1", "nginx:a-web"]
    assert db["spec"]["replicas"] == 3
