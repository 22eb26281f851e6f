import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from gitops.sync.instance import Instance
from gitops.sync.reconciler import Reconciler
from gitops.sync.rules import Mode
from tests.support.cluster import deployment, widget_definition
from tests.support.flux import config_map, git_repository, resource, unit
from tests.support.reports import outcomes, sent
from tests.support.waiting import eventually

KUSTOMIZATION = {"apiVersion": "kustomize.toolkit.fluxcd.io/v1", "kind": "Kustomization"}
LONG = "1h"  # A wait that must end for another reason.


@pytest.fixture
def report_status(kubectl, namespace, live):
    def write(name, **status):
        generation = eventually(lambda: live("deployment", name))["metadata"]["generation"]
        patch = json.dumps({"status": {"observedGeneration": generation, **status}})
        kubectl(
            "patch", "deployment", name, "-n", namespace, "--subresource=status", "--type=merge", "-p", patch
        )

    return write


@pytest.fixture
def make_ready(report_status):
    counts = dict.fromkeys(["replicas", "updatedReplicas", "readyReplicas", "availableReplicas"], 1)
    conditions = [
        {"type": "Available", "status": "True"},
        {"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"},
    ]
    return lambda name: report_status(name, **counts, conditions=conditions)


@pytest.fixture
def background(reconciler):
    with ThreadPoolExecutor(1) as pool:
        yield pool.submit
        reconciler.cancel()


@pytest.fixture
def hurried(client, namespace):
    hurry = threading.Event()
    hurry.set()
    return Reconciler(client, Instance(namespace, "test"), hurry=hurry)


@pytest.fixture
def web(namespace):
    return {"a/web.yaml": deployment("web", namespace)}


@pytest.mark.parametrize("how", ["wait", "object", "child", "other unit"])
def test_a_dependant_starts_once_health_is_there(
    sync_units, background, make_ready, live, namespace, web, how
):
    waiting = unit("a", wait=True, timeout=LONG)
    check = {"kind": "Deployment", "name": "web", "namespace": namespace}
    gates = {
        "wait": unit("gate", "./a", wait=True, timeout=LONG),
        "object": unit("gate", "./a", healthChecks=[check], timeout=LONG),
        "child": unit("gate", "./parent", wait=True, timeout=LONG),
        "other unit": waiting + unit("gate", healthChecks=[KUSTOMIZATION | {"name": "a"}], timeout=LONG),
    }
    units, files = (gates[how], unit("b", needs=["gate"])), web | {"parent/unit.yaml": waiting}
    running = background(sync_units, *units, holding="b gate", files=files)
    eventually(lambda: running.done() or live("deployment", "web"))
    assert live("configmap", "b") is None
    make_ready("web")
    assert set(outcomes(running.result(90)).values()) == {"applied"}
    assert live("configmap", "b")


def test_a_timeout_names_the_object_and_blocks_dependants(sync_units, web, namespace):
    report = sync_units(unit("a", wait=True, timeout="200ms"), unit("b", needs=["a"]), holding="b", files=web)
    assert outcomes(report) == {"a": "unhealthy", "b": "blocked"}
    assert f"is not healthy after 0.2s: Deployment/{namespace}/web" in str(report.errors[0])


def test_a_failed_object_ends_the_wait(sync_units, background, report_status, web):
    running = background(sync_units, unit("a", wait=True, timeout=LONG), files=web)
    stalled = {"type": "Progressing", "status": "False", "reason": "ProgressDeadlineExceeded"}
    report_status("web", conditions=[stalled])
    assert outcomes(running.result(90)) == {"a": "unhealthy"}


def test_nobody_waits_for_a_unit_that_can_get_no_further(sync_units, background):
    absent = [KUSTOMIZATION | {"name": "absent"}]
    units = unit("a", wait=True, timeout=LONG), unit("b", healthChecks=absent, timeout=LONG)
    files = {"a/unit.yaml": unit("child"), "child/broken.yaml": "a: ["}
    report = background(sync_units, *units, holding="b", files=files).result(90)
    assert outcomes(report) == {"a": "unhealthy", "b": "unhealthy", "child": "failed"}


def test_a_source_that_the_cluster_does_not_serve_is_not_waited_for(sync_units, background, namespace):
    check = {"apiVersion": "source.toolkit.fluxcd.io/v1", "kind": "GitRepository", "name": "other"}
    checks = [check, {"apiVersion": "v1", "kind": "ConfigMap", "name": "a", "namespace": namespace}]
    files = {"a/source.yaml": git_repository("other", "https://git.example/other")}
    running = background(sync_units, unit("a", healthChecks=checks, timeout=LONG), holding="a", files=files)
    assert outcomes(running.result(90)) == {"a": "applied"}


def test_many_waiting_units_hold_up_no_other(sync_units, background, live, namespace):
    names = [f"slow{n}" for n in range(30)]
    files = {f"{name}/web.yaml": deployment(name, namespace) for name in names}
    units = [unit(name, wait=True, timeout=LONG) for name in names]
    running = background(sync_units, *units, unit("y"), unit("z", needs=["y"]), holding="y z", files=files)
    eventually(lambda: live("configmap", "z"))
    assert not running.done()


@pytest.mark.parametrize(("size", "outcome"), [(1, "applied"), (2, "unhealthy"), (3, "progressing")])
def test_expressions_judge_their_kind(sync_units, hurried, namespace, size, outcome):
    group = f"{namespace}.example"
    rule = {"apiVersion": f"{group}/v1", "kind": "Widget", "current": "size == 1", "failed": "size == 2"}
    files = {
        "a/all.yaml": widget_definition(group) + resource(f"{group}/v1", "Widget", "w", namespace, size=size)
    }
    report = sync_units(unit("a", wait=True, healthCheckExprs=[rule]), files=files, using=hurried)
    assert outcomes(report) == {"a": outcome}


def test_a_bad_expression_fails_before_anything_is_applied(sync_units, proxy):
    rule = {"apiVersion": "v1", "kind": "ConfigMap", "current": "a ==="}
    report = sync_units(unit("a", wait=True, healthCheckExprs=[rule]), holding="a")
    assert "units.yaml:" in str(report.errors[0])
    assert sent(proxy) == []


@pytest.mark.parametrize(
    ("expression", "outcome"),
    [
        ("dep.metadata.name == 'a' && self.metadata.name == 'b'", "applied"),
        ("dep.status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')", "applied"),
        ("dep.spec.path == self.spec.path", "waiting"),
        ("dep.spec ===", "failed"),
    ],
)
def test_a_ready_expression_decides(sync_units, expression, outcome):
    needs = [{"name": "a", "readyExpr": expression}]
    report = sync_units(unit("a"), unit("b", dependsOn=needs), holding="a b")
    assert outcomes(report) == {"a": "applied", "b": outcome}


def test_a_hurried_wait_keeps_its_deadline_until_git_changes(sync_units, hurried, web, namespace):
    def outcome(timeout, files):
        return outcomes(sync_units(unit("a", wait=True, timeout=timeout), files=files, using=hurried))["a"]

    assert outcome(LONG, web) == "progressing"
    eventually(lambda: outcome("2s", web) == "unhealthy")
    assert outcome("2s", web) == "unhealthy"
    assert outcome(LONG, {"a/web.yaml": deployment("web", namespace, replicas=2)}) == "progressing"


@pytest.mark.parametrize("mode", [Mode.APPLY, Mode.OBSERVE])
def test_a_hurry_does_not_starve_what_needs_a_healthy_parent(sync_units, hurried, make_ready, web, mode):
    units = unit("parent", wait=True), unit("b", needs=["parent"])
    files = web | {"parent/unit.yaml": unit("a", wait=True)}
    sync_units(*units, holding="b", files=files, using=hurried)
    make_ready("web")
    assert set(outcomes(sync_units(*units, using=hurried, mode=mode)).values()) == {"applied"}


def test_a_parent_that_timed_out_recovers_with_its_child(sync_units, make_ready, web):
    units = unit("parent", wait=True, timeout="1ms"), unit("b", needs=["parent"])
    files = web | {"parent/unit.yaml": unit("a", wait=True, timeout="1ms")}
    assert outcomes(sync_units(*units, holding="b", files=files))["parent"] == "unhealthy"
    make_ready("web")
    assert set(outcomes(sync_units(*units)).values()) == {"applied"}


def test_the_most_eager_unit_says_when_to_sync_again(sync_units, namespace):
    units = unit("a", interval="5m", retryInterval="20s"), unit("b", interval="1s", suspend=True)
    assert sync_units(*units, holding="a b").again_in == 300
    assert sync_units(*units, files={"a/map.yaml": config_map("Bad", namespace)}).again_in == 20
