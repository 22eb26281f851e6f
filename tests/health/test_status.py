from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gitops.health.status import State, assess, is_ready_on_arrival
from gitops.health.verdict import MAX_MESSAGE_LENGTH

CURRENT, WAITING, FAILED = State.CURRENT, State.IN_PROGRESS, State.FAILED
DEPLOYMENT, STATEFUL, DAEMON = "apps/v1 Deployment", "apps/v1 StatefulSet", "apps/v1 DaemonSet"
REPLICAS, JOB, POD, WIDGET = "apps/v1 ReplicaSet", "batch/v1 Job", "v1 Pod", "example.com/v1 Widget"
CRD = "apiextensions.k8s.io/v1 CustomResourceDefinition"


def thing(kind, spec=None, status=None, **metadata):
    api_version, kind = kind.split()
    metadata = {"generation": 2, **metadata}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec, "status": status}


def having(*conditions):
    """having("Ready False Reason") is a status with that condition."""
    names = ("type", "status", "reason")
    return {"conditions": [dict(zip(names, text.split(), strict=False)) for text in conditions]}


TWO = {"replicas": 2}
UP = {"replicas": 2, "updatedReplicas": 2, "availableReplicas": 2, "readyReplicas": 2}
UP |= {"currentReplicas": 2, "fullyLabeledReplicas": 2} | having("Available True")
NODES = {"desiredNumberScheduled": 2, "currentNumberScheduled": 2, "updatedNumberScheduled": 2}
NODES |= {"numberAvailable": 2, "numberReady": 2, "observedGeneration": 2}
DEADLINE = TWO | {"progressDeadlineSeconds": 600}
PARTITION = TWO | {"updateStrategy": {"rollingUpdate": {"partition": 1}}}
CRASHING = {"containerStatuses": [{"name": "app", "state": {"waiting": {"reason": "CrashLoopBackOff"}}}]}
UNSCHEDULABLE = {"phase": "Pending"} | having("PodScheduled False Unschedulable")


@pytest.mark.parametrize(
    ("kind", "spec", "status", "state"),
    [
        (DEPLOYMENT, TWO, UP, CURRENT),
        (DEPLOYMENT, {"replicas": 0}, having("Available True"), CURRENT),
        (DEPLOYMENT, {}, having("Available True"), WAITING),
        (DEPLOYMENT, TWO, UP | having("Available False"), WAITING),
        (DEPLOYMENT, TWO, UP | {"replicas": 3}, WAITING),
        (DEPLOYMENT, DEADLINE, UP | having("Available True", "Progressing True ReplicaSetUpdated"), WAITING),
        (
            DEPLOYMENT,
            DEADLINE,
            UP | having("Available True", "Progressing True NewReplicaSetAvailable"),
            CURRENT,
        ),
        (DEPLOYMENT, DEADLINE, having("Progressing False ProgressDeadlineExceeded"), FAILED),
        (STATEFUL, TWO, UP, CURRENT),
        (STATEFUL, TWO, UP | {"replicas": 3}, WAITING),
        (STATEFUL, TWO, UP | {"currentRevision": "a", "updateRevision": "b"}, WAITING),
        (STATEFUL, {"updateStrategy": {"type": "OnDelete"}}, {}, CURRENT),
        (STATEFUL, PARTITION, UP | {"updatedReplicas": 1, "currentReplicas": 1}, CURRENT),
        (STATEFUL, PARTITION, UP | {"updatedReplicas": 0}, WAITING),
        (DAEMON, {}, NODES, CURRENT),
        (DAEMON, {}, {"desiredNumberScheduled": 0}, WAITING),
        (DAEMON, {}, {"desiredNumberScheduled": 0, "observedGeneration": 2}, CURRENT),
        (REPLICAS, TWO, UP, CURRENT),
        (REPLICAS, TWO, UP | having("ReplicaFailure True"), WAITING),
        (JOB, {}, {}, WAITING),
        (JOB, {}, {"startTime": "2020-01-01T00:00:00Z", "active": 1}, WAITING),
        (JOB, {}, having("Complete True"), CURRENT),
        (JOB, {}, having("Failed True"), FAILED),
        (JOB, {"suspend": True}, {}, CURRENT),
        (POD, {}, {"phase": "Pending"}, WAITING),
        (POD, {}, {"phase": "Running"}, WAITING),
        (POD, {}, {"phase": "Running"} | having("Ready True"), CURRENT),
        (POD, {}, {"phase": "Running"} | CRASHING, FAILED),
        (POD, {}, {"phase": "Succeeded"} | having("Ready False"), CURRENT),
        (POD, {}, {"phase": "Failed"}, CURRENT),
        ("v1 Service", {"type": "LoadBalancer"}, {}, WAITING),
        ("v1 Service", {"type": "LoadBalancer", "clusterIP": "10.0.0.9"}, {}, CURRENT),
        (CRD, {}, having("NamesAccepted True", "Established False Installing"), WAITING),
        (CRD, {}, having("Established False NotAccepted"), FAILED),
        (CRD, {}, having("NamesAccepted False", "Established True"), FAILED),
        (WIDGET, {}, None, CURRENT),
        (WIDGET, {}, having("Ready True"), CURRENT),
        (WIDGET, {}, having("Ready False"), WAITING),
        (WIDGET, {}, having("Ready Unknown"), WAITING),
        (WIDGET, {}, having("Ready True", "Reconciling True"), WAITING),
        (WIDGET, {}, having("Ready True", "Stalled False"), CURRENT),
        (WIDGET, {}, having("Ready False", "Stalled True"), FAILED),
        (WIDGET, {}, having("Stalled True") | {"observedGeneration": 1}, WAITING),
        (WIDGET, {}, {"observedGeneration": -1}, WAITING),
        ("example.com/v1 Job", {}, {}, CURRENT),
    ],
)
def test_verdict(kind, spec, status, state):
    assert assess(thing(kind, spec, status)).state == state


@pytest.mark.parametrize(
    ("kind", "status", "counters"),
    [
        (DEPLOYMENT, UP, "replicas updatedReplicas availableReplicas readyReplicas"),
        (STATEFUL, UP, "replicas readyReplicas currentReplicas"),
        (REPLICAS, UP, "fullyLabeledReplicas availableReplicas readyReplicas"),
        (DAEMON, NODES, "currentNumberScheduled updatedNumberScheduled numberAvailable numberReady"),
    ],
)
def test_any_counter_that_falls_short_means_waiting(kind, status, counters):
    for counter in counters.split():
        health = assess(thing(kind, TWO, status | {counter: 1}))
        assert (health.state, health.message[:11]) == (WAITING, "1 of 2 pods")


def test_a_new_pod_has_time_to_be_scheduled():
    for year, state in ((2020, FAILED), (datetime.now(UTC).year + 1, WAITING)):
        pod = thing(POD, {}, UNSCHEDULABLE, creationTimestamp=f"{year}-06-01T00:00:00Z")
        assert assess(pod).state == state


@pytest.mark.parametrize("words", [0, 25, 35, 38, 41, 500])
@pytest.mark.parametrize("gap", [" ", "\n" * 8, "\x1b"])
def test_a_message_is_one_short_line_and_never_holds_part_of_a_word(words, gap):
    for secret in ("s3cr3t-" * 10, "s3cr3t-" * 200):
        stalled = {"type": "Stalled", "status": "True", "message": f"filler{gap}" * words + secret}
        message = assess(thing(WIDGET, {}, {"conditions": [stalled]})).message
        assert message.startswith("Stalled is True") and message.isprintable()
        assert len(message) <= MAX_MESSAGE_LENGTH
        assert "s3" not in message.replace(secret, "")


FIELDS = st.sampled_from([*UP, *NODES, *CRASHING, "phase", "type", "status", "reason", "message", "state"])
WORDS = st.sampled_from(["True", "False", "Ready", "Stalled", "Failed", "Running", "Pending", "a\nb"])
ODD = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(FIELDS, inner, max_size=4),
    max_leaves=8,
)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(ODD, FIELDS)
def test_a_status_of_any_shape_gets_a_verdict(odd, field):
    entry = {"type": "Ready", "status": "False", field: odd}
    for kind in (DEPLOYMENT, STATEFUL, DAEMON, REPLICAS, JOB, POD, WIDGET, CRD, "v1 Service"):
        for status in (odd, UP | {field: odd}, UNSCHEDULABLE | {field: odd}, {"conditions": [odd, entry]}):
            health = assess(thing(kind, odd, status, creationTimestamp=odd))
            assert health.state in list(State) and health.message.isprintable()


@pytest.mark.parametrize(
    ("kind", "spec", "expected"),
    [
        ("v1 ConfigMap", None, True),
        ("v1 Secret", None, True),
        ("rbac.authorization.k8s.io/v1 ClusterRole", None, True),
        ("v1 Service", {"type": "NodePort"}, True),
        ("v1 Service", {"type": "LoadBalancer"}, False),
        ("serving.knative.dev/v1 Service", {}, False),
        ("v1 Namespace", None, False),
        ("policy/v1 PodDisruptionBudget", {}, False),
        (DEPLOYMENT, {}, False),
        (CRD, {}, False),
    ],
)
def test_ready_on_arrival(kind, spec, expected):
    assert is_ready_on_arrival(thing(kind, spec)) is expected
