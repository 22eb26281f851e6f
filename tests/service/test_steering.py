"""`status`, `reconcile`, `suspend` and `resume`, and failover, around the real `gitops run`."""

import json
import signal
import time

import pytest

from tests.support.flux import config_map, unit
from tests.support.running import app, settings
from tests.support.waiting import eventually


@pytest.fixture
def steer(gitops, kubeconfig, namespace):
    def run(*arguments, status=0):
        result = gitops(*arguments, "--kubeconfig", kubeconfig, "-n", namespace)
        assert result.returncode == status, result.stderr
        return result

    return run


def with_unit(namespace, value):
    return {"clusters/prod/unit.yaml": unit("web"), "web/map.yaml": config_map("app", namespace, v=value)}


def test_reconcile_waits_for_the_sync_that_it_asks_for(from_file, git_repo, namespace, app_value, steer):
    assert "has not synced" in steer("reconcile", status=2).stderr
    git_repo.commit(app(namespace, "one"))
    running = from_file(settings(git_repo.url, interval="1h"))
    running.logs("synced")
    commit = git_repo.commit(app(namespace, "two"))
    assert f"{commit}: 1 configured" in steer("reconcile").stdout
    assert app_value() == "two"

    git_repo.commit({"clusters/prod/app.yaml": "a: ["})
    assert "app.yaml" in steer("reconcile", status=2).stderr
    running.stops_cleanly()
    assert "is not running" in steer("reconcile", status=2).stderr


def test_reconcile_says_why_an_instance_without_settings_does_not_sync(start, namespace, steer):
    running = start("--configmap", f"{namespace}/default")
    running.logs("the settings are invalid")
    eventually(lambda: "its settings are invalid" in steer("reconcile", "--timeout", "1s", status=2).stderr)


@pytest.mark.parametrize("units", [(), ("web",)], ids=["the instance", "a unit"])
def test_a_suspension_outlasts_a_restart(from_file, git_repo, namespace, app_value, steer, units):
    git_repo.commit(with_unit(namespace, "one"))
    running = from_file(settings(git_repo.url, interval="1h"))
    running.logs("synced")
    assert "did you mean 'web'" in steer("suspend", "wbe", status=2).stderr
    steer("suspend", *units)
    running.stops_cleanly()

    commit = git_repo.commit(with_unit(namespace, "two"))
    from_file(settings(git_repo.url, interval="1h")).logs("synced", commit)
    assert app_value() == "one"
    eventually(lambda: "suspended" in steer("status").stdout)
    steer("resume", *units)
    eventually(lambda: app_value() == "two")


def test_the_standby_takes_over_and_keeps_the_schedule(from_file, git_repo, namespace, app_value, steer):
    git_repo.commit(app(namespace, "one"))
    text = settings(git_repo.url, interval="1h")
    leader = from_file(text)
    leader.logs("synced")
    standby = from_file(text)
    standby.logs("standing by")
    git_repo.commit(app(namespace, "two"))
    leader.stops_cleanly()
    standby.logs("took the lead")
    time.sleep(1)
    assert app_value() == "one"

    third = from_file(text)
    third.logs("standing by")
    standby.process.send_signal(signal.SIGSTOP)
    steer("reconcile", "--no-wait")
    standby.process.kill()
    standby.process.wait()
    third.logs("synced")
    assert app_value() == "two"


def test_a_replica_that_loses_the_lease_stops_writing(from_file, git_repo, kubectl, namespace, app_value):
    git_repo.commit(app(namespace, "one"))
    running = from_file(settings(git_repo.url))
    running.logs("synced")
    rival = json.dumps({"spec": {"holderIdentity": "rival", "leaseDurationSeconds": 3600}})
    kubectl("patch", "lease", "gitops-lock.default", "-n", namespace, "--type=merge", "-p", rival)
    running.logs("lost the lead")
    git_repo.commit(app(namespace, "two"))
    time.sleep(1)
    assert app_value() == "one"
    kubectl("delete", "lease", "gitops-lock.default", "-n", namespace)
    eventually(lambda: app_value() == "two")
