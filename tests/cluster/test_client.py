import base64
import json
import random
import socket

import pytest

from gitops.cluster import client as client_module
from gitops.cluster.client import connect
from gitops.cluster.errors import ApiError, UnreachableError
from gitops.cluster.protocol.wire import encode
from gitops.cluster.resources import CONFIG_MAPS, SECRETS, Resource
from gitops.manifest.errors import GitopsError
from gitops.sandbox.cluster import Sandbox
from gitops.sandbox.kubeconfig import kubeconfig_text
from tests.support.api_proxy import DROP_ANSWER, DROP_REQUEST
from tests.support.waiting import eventually

CANARY = "canary-7f3a"


@pytest.fixture
def apply(client, kubectl, namespace):
    kubectl("create", "namespace", namespace)

    def run(name, fields, *, resource=CONFIG_MAPS, **options):
        body = {"apiVersion": "v1", "kind": resource.kind, "metadata": {"name": name}, **fields}
        return client.apply(resource, namespace, name, encode(body), **options)

    return run


def test_apply_creates_and_then_updates(apply, live):
    assert apply("a", {"data": {"key": "1"}}).created
    assert not apply("a", {"data": {"other": "2"}}).created
    assert live("configmap", "a")["data"] == {"other": "2"}


def test_a_dry_run_writes_nothing(apply, client, namespace):
    assert apply("a", {}, dry_run=True).created
    assert client.get(CONFIG_MAPS, namespace, "a") is None


def test_any_text_arrives_unchanged(apply, client, namespace):
    alphabet = [*map(chr, range(0x100)), *"😀漢\u2028\u2029\ufeff\ufffd\ufffe\uffff\U0010ffff"]
    rng = random.Random(1)
    data = {f"k{n}": "".join(rng.choices(alphabet, k=12)) for n in range(300)} | {"all": " ".join(alphabet)}
    apply("a", {"data": data})
    assert client.get(CONFIG_MAPS, namespace, "a")["data"] == data


def test_an_unknown_field_is_refused_at_the_first_try(apply, proxy):
    with pytest.raises(ApiError, match=r"\.dta: field not declared"):
        apply("a", {"dta": {}})
    assert len(proxy.paths("PATCH")) == 1


@pytest.mark.parametrize("name", ["..", "a/status", "a%2Fb"])
def test_a_name_cannot_lead_to_another_url(apply, proxy, name):
    with pytest.raises(GitopsError, match="a name"):
        apply(name, {})
    assert proxy.requests == []


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"data": {"key": [CANARY]}}, ".data.key: expected string"),
        ({"data": CANARY}, ".data: expected map"),
        ({"data": {"key": CANARY}}, "illegal base64"),
        ({"type": "kubernetes.io/dockerconfigjson", "stringData": {".dockerconfigjson": CANARY}}, "Invalid"),
        ({"type": "kubernetes.io/tls", "stringData": {"tls.crt": CANARY}}, "data[tls.key]: Required"),
    ],
)
def test_errors_hold_no_value_of_a_secret(apply, fields, expected):
    with pytest.raises(ApiError) as raised:
        apply("a", fields, resource=SECRETS)
    assert expected in str(raised.value)
    assert CANARY not in str(raised.value) + repr(vars(raised.value))


def test_a_message_that_echoes_a_secret_is_withheld(apply, proxy):
    encoded = base64.b64encode(CANARY.encode()).decode()
    refusal = {"message": f'admission webhook "guard.example" denied the request: bad value {encoded[:9]}'}
    proxy.fault = lambda method, path: (403, {}, json.dumps(refusal).encode())
    with pytest.raises(ApiError, match=r'webhook "guard.example" denied the request$'):
        apply("a", {"data": {"key": encoded}}, resource=SECRETS)


def test_lists_are_paged_and_selected(apply, client, namespace, proxy, monkeypatch):
    monkeypatch.setattr(client_module, "PAGE_SIZE", 2)
    for name in "abcdef":
        apply(name, {"metadata": {"name": name, "labels": {"wanted": str(name != "f")}}})
    found = client.list_metadata(CONFIG_MAPS, namespace, labels="wanted=True")
    assert [item.name for item in found] == list("abcde")
    assert len(proxy.paths("GET")) >= 3


def test_passing_faults_are_retried(apply, proxy, live):
    faults = [(429, {"Retry-After": 0}, b""), (500, {}, b""), (503, {}, b"<html>"), DROP_REQUEST, DROP_ANSWER]
    proxy.fault = lambda method, path: faults.pop(0) if faults else None
    apply("a", {})
    assert len(proxy.paths("PATCH")) == 6
    assert live("configmap", "a")


def test_a_retry_after_beyond_the_deadline_is_not_waited_for(apply, proxy):
    proxy.fault = lambda method, path: (429, {"Retry-After": 3600}, b"")
    with pytest.raises(ApiError, match="429"):
        apply("a", {})
    assert len(proxy.requests) == 1


def test_a_broken_group_is_unavailable_not_absent_and_stops_no_other():
    """In a cluster of its own, as a broken APIService would stall the deletion of other tests' namespaces."""
    services = Resource("apiregistration.k8s.io/v1", "APIService", "apiservices", namespaced=False)
    spec = {"group": "broken.example", "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1}
    spec["service"] = {"namespace": "default", "name": "missing"}
    with Sandbox() as sandbox, connect(kubeconfig=str(sandbox.kubeconfig)) as client:
        discovery = client.discovery

        def answer():
            discovery.forget_absences()
            try:
                return discovery.find_any("broken.example", "Widget") or "absent"
            except GitopsError as error:
                return error.cause

        created = client.create(services, {"metadata": {"name": "v1.broken.example"}, "spec": spec})
        eventually(lambda: "broken.example/v1 is unavailable" in answer())
        assert discovery.find("apps/v1", "Deployment").plural == "deployments"
        assert discovery.find("apps/v1", "Nothing") is None
        assert discovery.find("nothing.example/v1", "Nothing") is None

        client.delete(services, created)
        eventually(lambda: answer() == "absent")


def test_a_delete_spares_an_object_made_since(apply, client, kubectl, namespace, live):
    old = apply("a", {}).metadata
    client.delete(CONFIG_MAPS, old)
    apply("a", {})
    with pytest.raises(ApiError):
        client.delete(CONFIG_MAPS, old)
    assert live("configmap", "a")


@pytest.mark.parametrize(("listens", "expected"), [(False, "Connection refused"), (True, "timed out")])
def test_an_unreachable_cluster_is_named(tmp_path, kubeconfig, monkeypatch, listens, expected):
    monkeypatch.setattr("gitops.cluster.protocol.transport.CONNECT_SECONDS", 0.1)
    authority = base64.b64encode((kubeconfig.parent / "apiserver.crt").read_bytes()).decode()
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if listens:
            silent.listen()
        server = f"https://127.0.0.1:{silent.getsockname()[1]}"
        (tmp_path / "config").write_text(kubeconfig_text(server=server, authority=authority, token="t"))
        with pytest.raises(UnreachableError, match=f"cannot reach the cluster at {server}: .*{expected}"):
            connect(kubeconfig=str(tmp_path / "config")).get(CONFIG_MAPS, "default", "a")
