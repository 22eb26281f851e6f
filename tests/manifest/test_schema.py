import json

import pytest

from gitops.manifest.errors import GitopsError
from gitops.manifest.schema import BUILTIN, Schema, is_cluster_scoped, is_text_field, list_keys, served_scope

CONTAINER = ("spec", "template", "spec", "containers", 0)
WIDGET = {"group": "example.com", "version": "v1", "kind": "Widget"}
PARTS = {"x-kubernetes-patch-strategy": "merge,retainKeys", "x-kubernetes-patch-merge-key": "id"}
DOCUMENT = {
    "definitions": {
        "Widget": {
            "x-kubernetes-group-version-kind": [WIDGET],
            "properties": {
                "parts": {"type": "array", "items": {"$ref": "#/definitions/Widget"}, **PARTS},
                "loop": {"$ref": "#/definitions/Loop"},
            },
        },
        "Loop": {"$ref": "#/definitions/Loop"},
    },
    "paths": {"/apis/example.com/v1/widgets": {"get": {"x-kubernetes-group-version-kind": WIDGET}}},
}


def test_kustomize_knows_only_its_own_kinds_and_versions():
    assert is_cluster_scoped("rbac.authorization.k8s.io/v1", "ClusterRole")
    assert not is_cluster_scoped("v1", "Secret")
    assert not is_cluster_scoped("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy")
    assert BUILTIN.shape("autoscaling/v2", "HorizontalPodAutoscaler") is None
    assert BUILTIN.shape("v1", "Service").field("spec").field("ports").keys == ("port", "protocol")


def test_served_scopes_are_those_of_a_real_server(kubectl):
    document = json.loads(kubectl("get", "--raw", "/apis").stdout)
    groups = [group for group in document["groups"] if "." not in group["name"] or ".k8s.io" in group["name"]]
    paths = {"": "/api/v1"} | {g["name"]: f"/apis/{g['preferredVersion']['groupVersion']}" for g in groups}
    for group, path in paths.items():
        for resource in json.loads(kubectl("get", "--raw", path).stdout)["resources"]:
            if "/" not in resource["name"]:
                assert served_scope(group, resource["kind"]) is resource["namespaced"], resource["kind"]
    assert served_scope("example.com", "Widget") is None


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ((*CONTAINER, "env", 0, "value"), True),
        ((*CONTAINER, "args", 3), True),
        (("spec", "template", "metadata", "labels", "any"), True),
        ((*CONTAINER, "args"), False),
        ((*CONTAINER, "resources", "limits", "cpu"), False),
        ((*CONTAINER, "livenessProbe", "httpGet", "port"), False),
        (("spec", "replicas"), False),
        (("spec", "unknown", "deeper"), False),
        ((), False),
    ],
)
def test_text_fields_of_a_deployment(path, expected):
    assert is_text_field("apps/v1", "Deployment", path) is expected


def test_only_the_metadata_of_a_custom_kind_is_known():
    assert is_text_field("example.com/v1", "Widget", ("metadata", "annotations", "a"))
    assert not is_text_field("example.com/v1", "Widget", ("spec", "name"))


def test_list_keys():
    assert list_keys("apps/v1", "Deployment", (*CONTAINER, "ports")) == ("containerPort", "protocol")
    assert list_keys("apps/v1", "Deployment", (*CONTAINER, "args")) == ()
    assert list_keys("example.com/v1", "Widget", ("metadata", "ownerReferences")) == ("uid",)


def test_a_users_document_replaces_or_extends_the_built_in_one():
    schema = Schema.from_openapi(DOCUMENT)
    widget = schema.shape("example.com/v1", "Widget")
    assert (widget.field("parts").keys, widget.field("parts").items) == (("id",), widget)
    assert schema.is_cluster_scoped("example.com/v1", "Widget") and schema.is_cluster_scoped("v1", "Node")
    assert schema.shape("v1", "Pod") is None
    assert Schema.from_openapi(DOCUMENT, base=BUILTIN).shape("v1", "Pod") is BUILTIN.shape("v1", "Pod")


@pytest.mark.parametrize("document", [[], {"definitions": {"a": 1}}, {"paths": {"/": {"get": [1]}}}])
def test_a_malformed_document_is_refused(document):
    with pytest.raises(GitopsError, match="OpenAPI"):
        Schema.from_openapi(document)
