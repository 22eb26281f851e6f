"""Verdicts on what the API server returns, defaults included. The tests stand in for the controllers."""

import json

import pytest

from gitops.health.expressions import Expressions
from gitops.health.status import State, assess

POD = {"containers": [{"name": "app", "image": "app"}]}
TEMPLATE = {"metadata": {"labels": {"app": "a"}}, "spec": POD}
WORKLOAD = {"selector": {"matchLabels": {"app": "a"}}, "template": TEMPLATE}
JOB = {"template": {"spec": POD | {"restartPolicy": "Never"}}}
CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
ONE = {"observedGeneration": 1, "replicas": 1, "readyReplicas": 1, "availableReplicas": 1}
UPDATED = ONE | {"updatedReplicas": 1}
NODES = {"desiredNumberScheduled": 1, "currentNumberScheduled": 1, "updatedNumberScheduled": 1}
NODES |= {"numberAvailable": 1, "numberReady": 1, "observedGeneration": 1}
THEN = "2024-01-01T00:00:00Z"


def conditions(*types, status="True", reason="Testing"):
    return {"conditions": [{"type": name, "status": status, "reason": reason} for name in types]}


ROLLED_OUT = UPDATED | conditions("Available", "Progressing", reason="NewReplicaSetAvailable")
STUCK = ONE | conditions("Progressing", status="False", reason="ProgressDeadlineExceeded")
COMPLETE = {"startTime": THEN, "completionTime": THEN} | conditions("SuccessCriteriaMet", "Complete")
GAVE_UP = {"startTime": THEN} | conditions("FailureTarget", "Failed")


@pytest.fixture
def server(kubectl, namespace):
    kubectl("create", "namespace", namespace)
    return lambda *args, **options: json.loads(kubectl("-n", namespace, *args, "-ojson", **options).stdout)


def create(server, api_version, kind, spec, **metadata):
    body = {"apiVersion": api_version, "kind": kind, "metadata": {"name": "a", **metadata}, "spec": spec}
    return server("create", "--validate=false", "-f-", input=json.dumps(body))


def write_status(server, kind, status):
    return server(
        "patch", kind, "a", "--subresource=status", "--type=merge", "-p", json.dumps({"status": status})
    )


@pytest.mark.parametrize(
    ("api_version", "kind", "spec", "status", "state"),
    [
        ("apps/v1", "Deployment", WORKLOAD, ROLLED_OUT, State.CURRENT),
        ("apps/v1", "Deployment", WORKLOAD, STUCK, State.FAILED),
        ("apps/v1", "StatefulSet", WORKLOAD, UPDATED, State.CURRENT),
        ("apps/v1", "DaemonSet", WORKLOAD, NODES, State.CURRENT),
        ("apps/v1", "ReplicaSet", WORKLOAD, ONE | {"fullyLabeledReplicas": 1}, State.CURRENT),
        ("batch/v1", "Job", JOB, COMPLETE, State.CURRENT),
        ("batch/v1", "Job", JOB, GAVE_UP, State.FAILED),
        ("v1", "PersistentVolumeClaim", CLAIM, {"phase": "Bound"}, State.CURRENT),
    ],
)
def test_an_object_waits_until_its_status_is_written(server, api_version, kind, spec, status, state):
    assert assess(create(server, api_version, kind, spec)).state == State.IN_PROGRESS
    assert assess(write_status(server, kind, status)).state == state


def test_a_changed_spec_outdates_the_status(server):
    expressions = Expressions(current="status.readyReplicas == spec.replicas")
    assert expressions.assess(create(server, "apps/v1", "Deployment", WORKLOAD)).state == State.IN_PROGRESS
    assert expressions.assess(write_status(server, "Deployment", ROLLED_OUT)).state == State.CURRENT
    changed = server("set", "image", "deployment/a", "app=newer")
    assert assess(changed) == (State.IN_PROGRESS, "its controller has seen generation 1, not 2")
    assert expressions.assess(changed) == assess(changed)


def test_an_object_held_by_a_finalizer_is_not_ready(server, kubectl, namespace):
    spec = {"ports": [{"port": 80}], "type": "LoadBalancer"}
    assert (
        assess(create(server, "v1", "Service", spec, finalizers=["example.com/hold"])).state == State.CURRENT
    )
    kubectl("-n", namespace, "delete", "service/a", "--wait=false")
    assert assess(server("get", "service/a")) == (State.IN_PROGRESS, "being deleted")


def test_an_established_definition_is_ready(server, kubectl, namespace):
    name = f"widgets.{namespace}.example.com"
    version = {
        "name": "v1",
        "served": True,
        "storage": True,
        "schema": {"openAPIV3Schema": {"type": "object"}},
    }
    spec = {"group": name.partition(".")[2], "scope": "Namespaced", "versions": [version]}
    spec["names"] = {"kind": "Widget", "plural": "widgets"}
    created = create(server, "apiextensions.k8s.io/v1", "CustomResourceDefinition", spec, name=name)
    assert assess(created).state == State.IN_PROGRESS
    kubectl("wait", f"crd/{name}", "--for=condition=Established")
    assert assess(server("get", "crd", name)).state == State.CURRENT
    kubectl("delete", "crd", name, "--wait=false")
