"""The real `gitops run`, between a real Git remote and a real API server."""

import json
import signal
import socket
from datetime import UTC, datetime, timedelta

import pytest

from gitops.sandbox.cluster import Sandbox
from tests.support.flux import unit
from tests.support.running import app, settings, settings_map
from tests.support.waiting import eventually
from tests.support.web_server import WebServer


def test_a_push_arrives_with_settings_from_a_config_map(start, git_repo, kubectl, namespace, app_value):
    first = git_repo.commit(app(namespace, "one"))
    kubectl("apply", "-f-", input=settings_map(namespace, settings(git_repo.url)))
    running = start("--configmap", f"{namespace}/fleet")
    assert running.logs("synced")["revision"] == f"main@sha1:{first}"
    assert app_value() == "one"
    second = git_repo.commit(app(namespace, "two"))
    assert running.logs("synced", second)["objects"]["configured"] == 1
    assert app_value() == "two"
    owned = kubectl("get", "configmap", "-n", namespace, "-l", "sync.gitops/instance=fleet", "-o", "name")
    assert "configmap/app" in owned.stdout.split()
    running.logs("up to date", second)
    running.stops_cleanly()


def test_a_push_arrives_with_settings_from_a_file(from_file, git_repo, namespace, app_value, tmp_path):
    git_repo.commit(app(namespace, "one"))
    with WebServer(git_repo.remote.parent) as web:
        web.login = "me:s3cret"
        running = from_file(settings(f"http://{web.login}@{web.host}/remote.git"))
        eventually(lambda: app_value() == "one")
        git_repo.commit(app(namespace, "two"))
        eventually(lambda: app_value() == "two")
        web.login = "me:changed"
        running.logs("fetch failed", "Authentication failed")
        running.stops_cleanly(signal.SIGINT)
    assert "s3cret" not in running.log_file.read_text()


def test_the_first_sync_does_not_wait_by_default(from_file, git_repo, namespace, app_value):
    git_repo.commit(app(namespace, "one"))
    running = from_file(f"source: {{url: '{git_repo.url}'}}\nscheduling: {{repeatInterval: 100000d}}")
    running.logs("synced")
    assert app_value() == "one"
    running.stops_cleanly()
    assert (running.count("synced"), running.count("up to date")) == (1, 0)


def test_nothing_happens_before_the_first_interval(from_file, git_repo, namespace, app_value):
    git_repo.commit(app(namespace, "one"))
    asked_at = []
    with WebServer(git_repo.remote.parent) as web:

        def note_and_serve(request):
            asked_at.append(datetime.now(UTC))
            request.ask_git(*request.path.split("?"))

        web.routes["/remote.git/info/refs"] = note_and_serve
        running = from_file(settings(f"{web.url}/remote.git", interval="2s", immediately=False))
        running.logs("synced")
    assert app_value() == "one"
    started, *later = [
        datetime.fromisoformat(entry["time"]) for entry in running.entries() if "port" not in entry
    ]
    assert min(asked_at + later) >= started + timedelta(seconds=2)


def test_every_failure_is_logged_and_the_next_tick_tries_again(from_file, git_repo, namespace, app_value):
    away = git_repo.remote.rename(git_repo.remote.with_name("away"))
    running = from_file(settings(git_repo.url))
    running.logs("fetch failed", "does not appear to be a git repository")
    away.rename(git_repo.remote)
    running.logs("fetch failed", "no branch")
    git_repo.commit({"README.md": ""})
    running.logs("sync failed", "clusters/prod")
    git_repo.commit({"clusters/prod/app.yaml": "a: b\nc: d: e\n"})
    running.logs("sync failed", "clusters/prod/app.yaml:2")
    git_repo.commit({"clusters/prod/app.yaml": unit("gone")})
    assert running.logs("unit failed", "gone")["level"] == "error"
    assert app_value() == ""
    running.logs("synced", git_repo.commit(app(namespace, "mended")))
    assert app_value() == "mended"


def test_waits_for_a_config_map_that_is_missing_or_wrong(start, git_repo, kubectl, namespace, app_value):
    git_repo.commit(app(namespace, "one"))
    running = start("--configmap", f"{namespace}/fleet")
    running.logs("the settings are invalid", "does not exist")
    kubectl("apply", "-f-", input=settings_map(namespace, settings(git_repo.url).replace("path", "pth")))
    running.logs("the settings are invalid", "fleet config.yaml:5: unknown field source.pth")
    kubectl("apply", "-f-", input=settings_map(namespace, settings(git_repo.url)))
    eventually(lambda: app_value() == "one")


def test_outlasts_a_cluster_that_is_down_at_the_start(start, from_file, git_repo, kubectl_for, namespace):
    git_repo.commit(app(namespace, "one"))
    git_repo.git("switch", "--create", "other")
    git_repo.commit(app(f"{namespace}-other", "one"))
    with Sandbox() as cluster:
        kubectl_for(cluster.kubeconfig)("apply", "-f-", input=settings_map(namespace, settings(git_repo.url)))
        cluster.stop_api_server()
        by_map = start("--configmap", f"{namespace}/fleet", kubeconfig=cluster.kubeconfig)
        by_file = from_file(settings(git_repo.url, branch="other"), kubeconfig=cluster.kubeconfig)
        by_map.logs("cannot read the settings", cluster.url)
        by_file.logs("cannot take the lead", cluster.url)
        cluster.restart_api_server()
        for running in (by_map, by_file):
            running.logs("synced")
            running.stops_cleanly()


def test_a_signal_ends_a_fetch_that_hangs(from_file):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        running = from_file(settings(f"http://127.0.0.1:{silent.getsockname()[1]}/fleet"))
        silent.settimeout(60)
        connection, _ = silent.accept()
        connection.settimeout(30)
        with connection, connection.makefile("rb") as until_closed:
            assert until_closed.readline().startswith(b"GET /fleet")
            running.stops_cleanly()
            assert until_closed.read().endswith(b"\r\n\r\n")


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("logLevel: info", "config.yaml: source.url is required"),
        (settings("ext::true"), "config.yaml:3: source.url: not a usable Git URL"),
        (settings("/srv/fleet", branch="-x"), "config.yaml:4: source.ref: '-x' is not a valid name"),
        (settings("/srv/fleet"), "the kubeconfig gone does not exist"),
    ],
)
def test_what_waiting_cannot_mend_ends_the_process(gitops, write_files, text, error):
    result = gitops(
        "run", "--config", "config.yaml", "--kubeconfig", "gone", cwd=write_files({"config.yaml": text})
    )
    assert result.returncode == 2
    assert json.loads(result.stderr)["error"].startswith(error)


@pytest.mark.parametrize(
    "arguments", ["", "--config a --configmap a/b", "--configmap a", "--configmap a/b --instance c"]
)
def test_usage(gitops, arguments):
    result = gitops("run", *arguments.split())
    assert result.returncode == 2
    assert "Usage:" in result.stderr
