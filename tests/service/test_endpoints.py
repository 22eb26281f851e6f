"""What the real `gitops run` serves and sends."""

import hmac
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import urllib3
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families

from gitops.service.web.push import BURST, MAX_BODY_BYTES
from tests.support.flux import config_map, resource, secret, unit
from tests.support.running import app, settings
from tests.support.waiting import eventually

TOKEN = "push-token"
BODY = b'{"ref": "refs/heads/main"}'


def ask(running, path, *, server="probes", method="GET", **options):
    return urllib3.request(method, running.url(server) + path, retries=False, timeout=60, **options)


def metrics(running):
    families = text_string_to_metric_families(ask(running, "/metrics").data.decode())
    return {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}


def signed(algorithm="sha256", token=TOKEN):
    return hmac.new(token.encode(), BODY, algorithm).hexdigest()


@pytest.fixture
def receiver():
    """Keeps the path and the body of each POST in `posts`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.posts.append((self.path, self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.posts, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def pushable(from_file, git_repo, kubectl, namespace):
    kubectl(
        "apply",
        "-f-",
        input=resource("v1", "Namespace", namespace) + secret("push", namespace, token=f"{TOKEN}\n"),
    )
    git_repo.commit(app(namespace, "one"))
    return lambda: from_file(settings(git_repo.url, interval="1h") + "push: {secretRef: {name: push}}")


def push(running, headers, body=BODY):
    return ask(running, "/push", method="POST", headers=headers, body=body).status


def test_each_host_can_push_and_nobody_else(pushable, git_repo, namespace, app_value):
    running = pushable()
    running.logs("synced")
    for headers in (
        {},
        {"X-Hub-Signature-256": f"sha256={signed(token='other')}"},
        {"X-Gitlab-Token": "other"},
        {"X-Gitlab-Token": "ü"},
        {"X-Signature": f"md5={signed('md5')}"},
    ):
        assert push(running, headers) == 401
    assert push(running, {"X-Hub-Signature-256": f"sha256={signed()}"}, BODY + b" ") == 401
    assert push(running, {"X-Signature": "sha1=0", "Content-Length": str(MAX_BODY_BYTES + 1)}, None) == 413
    assert running.count("synced", "up to date") == 1

    for name, value in {
        "X-Hub-Signature-256": f"sha256={signed()}",
        "X-Gitea-Signature": signed(),
        "X-Gitlab-Token": TOKEN,
        "X-Signature": f"sha512={signed('sha512')}",
    }.items():
        commit = git_repo.commit(app(namespace, name))
        assert push(running, {name: value}) == 202
        running.logs("synced", commit)
        assert app_value() == name
    assert TOKEN not in running.log_file.read_text()


def test_a_flood_is_refused_and_does_not_shut_out_the_host(pushable):
    running = pushable()
    running.logs("synced")
    eventually(lambda: push(running, {"X-Signature": "sha1=0"}) == 429)
    assert push(running, {"X-Gitlab-Token": TOKEN}) == 202
    eventually(lambda: push(running, {"X-Gitlab-Token": TOKEN}) == 429)
    assert metrics(running)["gitops_pushes_total", "202"] >= BURST


def test_a_standby_passes_a_push_on(pushable, git_repo, namespace):
    leader = pushable()
    leader.logs("synced")
    standby = pushable()
    standby.logs("standing by")
    assert ask(standby, "/readyz").status == 200
    commit = git_repo.commit(app(namespace, "two"))
    assert push(standby, {"X-Gitlab-Token": TOKEN}) == 202
    leader.logs("synced", commit)
    assert (metrics(leader)["gitops_leader",], metrics(standby)["gitops_leader",]) == (1, 0)


def test_probes_metrics_and_profiles_follow_the_settings(from_file, git_repo, namespace, tmp_path):
    git_repo.commit(app(namespace, "one"))
    text = settings(git_repo.url, interval="1h")
    running = from_file(text)
    running.logs("synced")
    assert [ask(running, path).status for path in ("/healthz", "/readyz")] == [200, 200]
    assert push(running, {"X-Gitlab-Token": ""}) == 404
    eventually(lambda: metrics(running)["gitops_runs_total", "success"] == 1)
    assert metrics(running)["gitops_unit_ready", "flux-system/flux-system"] == 1

    (tmp_path / "config.yaml").write_text(text + "profil: {enable: true}")
    eventually(lambda: metrics(running)["gitops_settings_valid",] == 0)
    (tmp_path / "config.yaml").write_text(text + "profile: {enable: true, port: 0}")
    assert (
        "gitops.service.process.serve"
        in ask(running, "/profile?seconds=0.1", server="profiles").data.decode()
    )
    assert ask(running, "/profile?seconds=nan", server="profiles").status == 400
    assert ask(running, "/threads", server="profiles", headers={"Host": "rebound.example"}).status == 403
    assert metrics(running)["gitops_settings_valid",] == 1


def test_healthz_fails_while_the_loop_is_stuck(from_file):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        text = settings(f"http://127.0.0.1:{silent.getsockname()[1]}/fleet.git")
        running = from_file(text.replace("http: {port: 0}", "http: {port: 0, stuckAfter: 300ms}"))
        eventually(lambda: ask(running, "/healthz").status == 503)


def test_failures_and_recoveries_are_posted(from_file, git_repo, kubectl, namespace, receiver):
    hooks = "".join(
        secret(name, namespace, address=f"{receiver.url}/{name}") for name in ("slack", "generic")
    )
    kubectl("apply", "-f-", input=resource("v1", "Namespace", namespace) + hooks)
    git_repo.commit({"clusters/prod/unit.yaml": unit("web", "<!channel>")})
    targets = "notifications: [{type: slack, secretRef: {name: slack}}, {secretRef: {name: generic}}]"
    running = from_file(settings(git_repo.url) + targets)
    eventually(lambda: running.count("sync failed") > 2)
    git_repo.commit({"clusters/prod/unit.yaml": unit("web"), "web/map.yaml": config_map("a", namespace)})
    eventually(lambda: len(receiver.posts) == 4)
    slack, generic = (
        [json.loads(body) for path, body in receiver.posts if path == name] for name in ("/slack", "/generic")
    )
    assert "&lt;!channel&gt;" in slack[0]["text"]
    assert [event["reason"] for message in generic for event in message["events"]] == [
        "UnitFailed",
        "UnitRecovered",
    ]


def test_a_dead_target_does_not_delay_the_others(from_file, git_repo, kubectl, namespace, receiver):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        hooks = secret("dead", namespace, address=f"http://127.0.0.1:{silent.getsockname()[1]}")
        hooks += secret("alive", namespace, address=receiver.url)
        kubectl("apply", "-f-", input=resource("v1", "Namespace", namespace) + hooks)
        git_repo.commit({"clusters/prod/unit.yaml": unit("web")})
        targets = "notifications: [{secretRef: {name: dead}}, {secretRef: {name: alive}}]"
        running = from_file(settings(git_repo.url) + targets)
        eventually(lambda: receiver.posts)
        assert running.count("cannot notify") == 0


def test_each_stage_has_a_span(from_file, git_repo, namespace, receiver):
    git_repo.commit(app(namespace, "one"))
    running = from_file(settings(git_repo.url, interval="1h") + f"otlpEndpoint: {receiver.url}")
    running.logs("synced")
    running.stops_cleanly()
    batches = [
        ExportTraceServiceRequest.FromString(body) for path, body in receiver.posts if path == "/v1/traces"
    ]
    spans = [
        span
        for batch in batches
        for one in batch.resource_spans
        for scope in one.scope_spans
        for span in scope.spans
    ]
    assert {span.name for span in spans} >= {"sync", "fetch", "render", "plan", "apply", "prune"}
    assert len({span.trace_id for span in spans}) == 1
