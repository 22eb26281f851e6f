import json

import pytest

from gitops.cluster.errors import ApiError
from gitops.manifest.objects import clone
from tests.support.bodies import config_map, deployment, resource, widget_definition
from tests.support.waiting import eventually

WORDS = "x: field is immutable"
POD = {"restartPolicy": "Never", "containers": [{"name": "a", "image": "a"}]}
APP = deployment("a", None)["spec"]
CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "2Gi"}}}
ROLE = {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "a"}
KINDS = {
    "ConfigMap": ("v1", {"immutable": True, "data": {"a": "1"}}),
    "Secret": ("v1", {"immutable": True, "data": {"a": "YQ=="}}),
    "Service": ("v1", {"spec": {"ports": [{"port": 80}]}}),
    "Pod": ("v1", {"spec": POD}),
    "PersistentVolumeClaim": ("v1", {"spec": CLAIM}),
    "PersistentVolume": (
        "v1",
        {
            "spec": {
                "accessModes": ["ReadWriteOnce"],
                "capacity": {"storage": "1Gi"},
                "hostPath": {"path": "/a"},
            }
        },
    ),
    "Deployment": ("apps/v1", {"spec": APP}),
    "StatefulSet": ("apps/v1", {"spec": {**APP, "serviceName": "a"}}),
    "Job": ("batch/v1", {"spec": {"template": {"spec": POD}}}),
    "RoleBinding": ("rbac.authorization.k8s.io/v1", {"roleRef": ROLE}),
    "StorageClass": ("storage.k8s.io/v1", {"provisioner": "a"}),
    "PriorityClass": ("scheduling.k8s.io/v1", {"value": 1}),
}


def refusal(put, body, changes):
    changed = clone(body)
    for path, value in changes.items():
        *parents, last = [int(step) if step.isdecimal() else step for step in path.split(".")]
        target = changed
        for step in parents:
            target = target[step]
        target[last] = value
    put(body)
    with pytest.raises(ApiError) as raised:
        put(changed)
    return raised.value


@pytest.mark.parametrize(
    ("kind", "changes", "expected"),
    [
        ("ConfigMap", {"data.a": "2"}, True),
        ("ConfigMap", {"data": {"bad key": "2"}}, False),
        ("Secret", {"data.a": "Yg=="}, True),
        ("Secret", {"type": "other"}, True),
        ("Service", {"spec.clusterIP": "None"}, True),
        ("Service", {"spec.type": WORDS}, False),
        ("Pod", {"spec.containers.0.command": ["b"]}, True),
        ("Pod", {"spec.containers": [*POD["containers"], {"name": "b", "image": "b"}]}, True),
        ("PersistentVolumeClaim", {"spec.accessModes": ["ReadWriteMany"]}, True),
        ("PersistentVolumeClaim", {"spec.accessModes": ["Typo"]}, False),
        ("PersistentVolume", {"spec.hostPath.path": "/b"}, True),
        (
            "Deployment",
            {"spec.selector.matchLabels.app": "b", "spec.template.metadata.labels.app": "b"},
            True,
        ),
        ("Deployment", {"spec.selector.matchLabels.app": "b"}, False),
        ("Deployment", {"spec.replica": 1}, False),
        ("Deployment", {"spec.replicas": -1}, False),
        ("Deployment", {"spec.template.spec.containers.0.name": WORDS}, False),
        ("Deployment", {"spec.template.spec.containers.0.name": f'": {WORDS}'}, False),
        ("Deployment", {"metadata.uid": "another"}, False),
        ("StatefulSet", {"spec.serviceName": "b"}, True),
        ("Job", {"spec.template.spec.containers.0.image": "b"}, True),
        ("Job", {"spec.template.spec.containers.0.args": [WORDS]}, True),
        ("Job", {"spec.template.spec.restartPolicy": "Nevr"}, False),
        ("RoleBinding", {"roleRef.name": "b"}, True),
        ("RoleBinding", {"roleRef.kind": "Rol"}, False),
        ("StorageClass", {"provisioner": "b", "parameters": {"a": "b"}, "reclaimPolicy": "Retain"}, True),
        ("StorageClass", {"volumeBindingMode": "WaitForFirstConsumer"}, True),
        ("PriorityClass", {"value": 2}, True),
    ],
)
def test_built_in_kinds(put, space, kind, changes, expected):
    api_version, fields = KINDS[kind]
    error = refusal(put, resource(api_version, kind, space, space, **fields), changes)
    assert error.immutable is expected, error


def test_rules_of_a_definition(put, space):
    rules = {
        "bare": ({"rule": "self == oldSelf"}, "b", True),
        "worded": ({"rule": "self == oldSelf", "message": "Value is immutable"}, "b", True),
        "other": ({"rule": "self == oldSelf", "message": "class cannot be changed"}, "b", True),
        "short": ({"rule": "size(self) < 3"}, WORDS, False),
        "echo": ({"rule": "self == 'a'", "messageExpression": "'unknown: ' + self"}, WORDS, False),
    }
    definition = widget_definition(f"{space}.example")
    definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"] = {
        name: {"type": "string", "maxLength": 50, "x-kubernetes-validations": [rule]}
        for name, (rule, _, _) in rules.items()
    }
    put(definition)
    widget = resource(f"{space}.example/v1", "Widget", "a", space, **dict.fromkeys(rules, "a"))
    for name, (_, value, expected) in rules.items():
        error = refusal(put, widget, {name: value})
        assert error.immutable is expected, error


def test_a_policy_is_no_reason_to_recreate(put, space):
    group = "admissionregistration.k8s.io/v1"
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["UPDATE"], "resources": ["configmaps"]}
    here = {"matchLabels": {"kubernetes.io/metadata.name": space}}
    policy = {
        "matchConstraints": {"resourceRules": [rule], "namespaceSelector": here},
        "validations": [{"expression": "false", "message": WORDS}],
    }
    put(resource(group, "ValidatingAdmissionPolicy", space, spec=policy))
    binding = {"policyName": space, "validationActions": ["Deny"]}
    put(resource(group, "ValidatingAdmissionPolicyBinding", space, spec=binding))

    def refused():
        try:
            put(config_map("a", space))
        except ApiError as error:
            return error

    error = eventually(refused)
    assert (error.code, error.immutable) == (422, False)


def test_a_webhook_is_no_reason_to_recreate():
    cause = {
        "reason": "FieldValueInvalid",
        "field": "spec.a",
        "message": 'Invalid value: "b": field is immutable',
    }
    message = f'Widget.example "a" is invalid: spec.a: {cause["message"]}'
    for prefix, expected in [("", True), ('admission webhook "a.example" denied the request: ', False)]:
        answer = json.dumps({"message": prefix + message, "details": {"causes": [cause]}}).encode()
        assert ApiError(422, answer, secret=False).immutable is expected
