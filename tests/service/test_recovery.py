"""No sync is lost, and no stale one goes on, when the lead changes hands or a fetch fails."""

import json
import urllib.request

import pytest

from tests.support.cluster import namespace_object
from tests.support.flux import config_map, secret, unit
from tests.support.running import app, settings
from tests.support.waiting import eventually


@pytest.fixture
def pushable(kubectl, namespace, git_repo):
    kubectl("apply", "-f", "-", input=namespace_object(namespace) + secret("push", namespace, token="word"))
    git_repo.commit({"clusters/prod/units.yaml": config_map("first", namespace)})
    return settings(git_repo.url, interval="1h") + "push: {secretRef: {name: push}}\n"


@pytest.fixture
def stall(git_repo, kubectl, namespace):
    """Pushes a commit whose sync waits for the ConfigMap `gate`, before it sets `app` to "one"."""

    def run(leader):
        gate = {"apiVersion": "v1", "kind": "ConfigMap", "name": "gate", "namespace": namespace}
        units = unit("a", healthChecks=[gate], timeout="1h") + unit("b", needs=["a"])
        files = {
            "a/map.yaml": config_map("a", namespace),
            "b/map.yaml": config_map("app", namespace, v="one"),
        }
        git_repo.commit({"clusters/prod/units.yaml": units, **files})
        request = urllib.request.Request(leader.url("probes") + "/push", b"", {"X-Gitlab-Token": "word"})
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).close()
        eventually(lambda: kubectl("get", "configmap", "a", "-n", namespace, check=False).returncode == 0)

    return run


def test_a_push_outlasts_a_leader_that_is_killed_at_once(
    from_file, pushable, stall, kubectl, namespace, app_value
):
    leader = from_file(pushable)
    leader.logs("synced")
    from_file(pushable).logs("standing by")
    stall(leader)
    leader.process.kill()
    leader.process.wait()
    kubectl("create", "configmap", "gate", "-n", namespace)
    eventually(lambda: app_value() == "one")


def test_a_sync_does_not_go_on_after_another_has_led(
    from_file, pushable, stall, git_repo, kubectl, namespace, app_value
):
    def hand_lease_to(holder):
        patch = {"metadata": {"annotations": None}, "spec": {"holderIdentity": holder}}
        patch["spec"]["leaseDurationSeconds"] = 3600
        kubectl(
            "patch", "lease", "gitops-lock.default", "-n", namespace, "--type=merge", "-p", json.dumps(patch)
        )

    running = from_file(pushable)
    running.logs("synced")
    stall(running)
    hand_lease_to("rival")
    running.logs("lost the lead")
    git_repo.commit({"b/map.yaml": config_map("app", namespace, v="two")})
    hand_lease_to("")
    running.logs("took the lead")
    kubectl("create", "configmap", "gate", "-n", namespace)
    assert eventually(app_value) == "two"


def test_settings_that_change_between_two_leaders_are_synced(
    from_file, git_repo, write_files, namespace, app_value, kubectl
):
    git_repo.commit(app(namespace, "one"))
    text = settings(git_repo.url, interval="1h")
    running = from_file(text + "sync: {mode: observe}\n")
    running.logs("observed")
    lease = ("patch", "lease", "gitops-lock.default", "-n", namespace, "--type=merge", "-p")
    kubectl(*lease, '{"metadata": {"annotations": null}, "spec": {"holderIdentity": "rival"}}')
    running.logs("lost the lead")
    write_files({"config.yaml": text})
    running.logs("settings changed")
    kubectl(*lease, '{"spec": {"holderIdentity": ""}}')
    eventually(lambda: app_value() == "one")


def test_a_failed_fetch_is_tried_again_before_the_interval(from_file, git_repo, namespace, app_value):
    running = from_file(settings(git_repo.url, interval="1h"))
    running.logs("fetch failed")
    git_repo.commit(app(namespace, "one"))
    eventually(lambda: app_value() == "one")
