"""Settings that change under the real `gitops run`."""

import json
import time
from datetime import datetime

import pytest

from tests.support.flux import config_map, unit
from tests.support.running import app, settings, settings_map
from tests.support.waiting import eventually


@pytest.fixture
def status(gitops, kubeconfig, namespace):
    def read(instance="fleet"):
        result = gitops(
            "status", "-o", "json", "--kubeconfig", kubeconfig, "-n", namespace, "--instance", instance
        )
        return json.loads(result.stdout or "{}")

    return read


def moment(entry):
    return datetime.fromisoformat(entry["time"])


def test_invalid_and_deleted_settings_leave_the_last_good_ones(
    start, git_repo, kubectl, namespace, app_value, status
):
    git_repo.commit(app(namespace, "one"))
    good = settings(git_repo.url)
    kubectl("apply", "-f-", input=settings_map(namespace, good))
    running = start("--configmap", f"{namespace}/fleet")
    running.logs("synced")

    kubectl("apply", "-f-", input=settings_map(namespace, good.replace("repeatInterval", "repeatIntervall")))
    assert "did you mean 'repeatInterval'" in eventually(lambda: status()["settingsError"])
    git_repo.commit(app(namespace, "two"))
    eventually(lambda: app_value() == "two")

    kubectl("delete", "configmap", "fleet", "-n", namespace)
    eventually(lambda: "does not exist" in status()["settingsError"])
    git_repo.commit(app(namespace, "three"))
    eventually(lambda: app_value() == "three")

    kubectl("apply", "-f-", input=settings_map(namespace, good))
    eventually(lambda: not status()["settingsError"])
    reasons = kubectl("get", "events", "-n", namespace, "-o", "jsonpath={.items[*].reason}").stdout.split()
    assert reasons.count("InvalidSettings") == 2


@pytest.mark.parametrize("swap", [True, False], ids=["as the kubelet swaps", "in place"])
def test_a_mounted_file_is_followed(start, git_repo, namespace, tmp_path, app_value, swap):
    def mount(text, generation):
        folder = tmp_path / f"..{generation if swap else 0}"
        folder.mkdir(exist_ok=True)
        (folder / "config.yaml").write_text(text)
        (tmp_path / "..new").symlink_to(folder.name)
        (tmp_path / "..new").rename(tmp_path / "..data")

    git_repo.commit(app(namespace, "one"))
    mount(settings(git_repo.url, interval="1h"), 1)
    (tmp_path / "config.yaml").symlink_to("..data/config.yaml")
    running = start("--config", tmp_path / "config.yaml", "-n", namespace)
    running.logs("synced")
    git_repo.commit(app(namespace, "two"))
    mount(settings(git_repo.url, interval="1s"), 2)
    eventually(lambda: app_value() == "two")
    running.stops_cleanly()


def test_a_new_interval_counts_from_the_last_run(from_file, git_repo, namespace, tmp_path):
    git_repo.commit(app(namespace, "one"))
    running = from_file(settings(git_repo.url, interval="1h"))
    began = moment(running.logs("started"))
    running.logs("synced")
    (tmp_path / "config.yaml").write_text(settings(git_repo.url, interval="30m"))
    running.logs("settings changed", "30m")
    time.sleep(0.5)
    assert running.count("up to date") == 0

    # Were the wait restarted, the next run would come no sooner than twice this after the start.
    seconds = (datetime.now(began.tzinfo) - began).total_seconds() + 3
    (tmp_path / "config.yaml").write_text(settings(git_repo.url, interval=f"{seconds:.1f}s"))
    changed = moment(running.logs("settings changed", f"{seconds:.1f}s"))
    second = running.logs("up to date")
    started = moment(second).timestamp() - second["seconds"]
    assert began.timestamp() + seconds - 0.2 <= started < changed.timestamp() + seconds


def test_a_new_source_holds_what_the_old_one_applied(
    from_file, git_repo, namespace, tmp_path, app_value, status
):
    git_repo.commit(app(namespace, "one") | {"clusters/other/map.yaml": config_map("other", namespace)})
    running = from_file(settings(git_repo.url, interval="1h"))
    running.logs("synced")
    (tmp_path / "config.yaml").write_text(settings(git_repo.url, interval="1h").replace("prod", "other"))
    assert "clusters/prod" in running.logs("held", "ConfigMap")["reason"]
    assert app_value() == "one"
    assert eventually(lambda: status("default")["units"][0]["held"]["count"]) == 1


def test_instances_share_a_repository_by_filter(start, git_repo, kubectl, namespace, status):
    def labelled(name):
        return unit(name).replace("metadata:\n", f"metadata:\n  labels: {{team: {name}}}\n", 1)

    def owners():
        path = r"{range .items[*]}{.metadata.name}={.metadata.labels.sync\.gitops/instance} {end}"
        return kubectl(
            "get", "cm", "-n", namespace, "-l", "sync.gitops/instance", "-o", f"jsonpath={path}"
        ).stdout.split()

    maps = {name: config_map(name, namespace) for name in ("a", "b", "moved")}
    git_repo.commit(
        {
            "clusters/prod/units.yaml": labelled("a") + labelled("b"),
            "a/x.yaml": maps["a"] + maps["moved"],
            "b/x.yaml": maps["b"],
        }
    )
    for name, kind in (("one", "include"), ("two", "exclude")):
        text = settings(git_repo.url) + f"filter: {{type: {kind}, selectors: [{{matchLabels: {{team: a}}}}]}}"
        kubectl("apply", "-f-", input=settings_map(namespace, text).replace("name: fleet", f"name: {name}"))
    one = start("--configmap", f"{namespace}/one")
    one.logs("synced")
    assert owners() == ["a=one", "moved=one"]

    uid = kubectl("get", "cm", "moved", "-n", namespace, "-o", "jsonpath={.metadata.uid}").stdout
    commit = git_repo.commit({"a/x.yaml": maps["a"], "b/x.yaml": maps["b"] + maps["moved"]})
    one.logs("synced", commit)
    start("--configmap", f"{namespace}/two").logs("synced")
    assert owners() == ["a=one", "b=two", "moved=two"]
    assert kubectl("get", "cm", "moved", "-n", namespace, "-o", "jsonpath={.metadata.uid}").stdout == uid


def test_a_unit_waits_for_its_dependency_in_another_instance(start, git_repo, kubectl, namespace, app_value):
    base = unit("base").replace("metadata:\n", "metadata:\n  labels: {tier: base}\n", 1)
    files = {"base/x.yaml": config_map("Bad", namespace), "web/x.yaml": config_map("app", namespace, v="one")}
    git_repo.commit({"clusters/prod/units.yaml": base + unit("web", needs=["base"]), **files})
    for name, kind in (("one", "include"), ("two", "exclude")):
        text = settings(git_repo.url) + f"filter: {{type: {kind}, selectors: [tier=base]}}"
        kubectl("apply", "-f-", input=settings_map(namespace, text).replace("name: fleet", f"name: {name}"))
    one = start("--configmap", f"{namespace}/one")
    eventually(lambda: one.count("sync failed") > 1)
    start("--configmap", f"{namespace}/two").logs("unit waiting", "needs flux-system/base")
    assert app_value() == ""
    git_repo.commit({"base/x.yaml": config_map("base", namespace)})
    eventually(lambda: app_value() == "one")
