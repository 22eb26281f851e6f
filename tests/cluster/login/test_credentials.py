import base64
import json
import os
import socket
import ssl
import sys

import pytest
import yaml

from gitops.cluster.client import connect
from gitops.cluster.errors import ApiError, UnreachableError
from gitops.cluster.resources import CONFIG_MAPS, NAMESPACES
from gitops.manifest.errors import GitopsError
from tests.support.web_server import WebServer, closed_port

PLUGIN_API = "client.authentication.k8s.io/v1"


@pytest.fixture
def token(kubeconfig):
    return yaml.safe_load(kubeconfig.read_text())["users"][0]["user"]["token"]


@pytest.fixture
def altered(kubeconfig, tmp_path):
    """The cluster's kubeconfig with another user, cluster or current context."""

    def write(*, user=None, cluster=None, current=None):
        settings = yaml.safe_load(kubeconfig.read_text())
        settings["users"][0]["user"] = user or settings["users"][0]["user"]
        settings["clusters"][0]["cluster"] = cluster or settings["clusters"][0]["cluster"]
        settings["current-context"] = current or settings["current-context"]
        (tmp_path / "config").write_text(yaml.safe_dump(settings))
        return str(tmp_path / "config")

    return write


def reads(client):
    return client.get(NAMESPACES, "", "default")["metadata"]["name"] == "default"


def plugin(program):
    return {"exec": {"apiVersion": PLUGIN_API, "command": sys.executable, "args": ["-c", program]}}


def test_no_server_is_guessed(monkeypatch, tmp_path, altered):
    with pytest.raises(GitopsError, match="does not exist"):
        connect()
    with pytest.raises(GitopsError, match="names no http"):
        connect(kubeconfig=altered(cluster={"insecure-skip-tls-verify": True}))
    with pytest.raises(GitopsError, match="has no context 'other'"):
        connect(kubeconfig=altered(), context="other")
    monkeypatch.delenv("KUBECONFIG")
    monkeypatch.setenv("HOME", str(tmp_path))
    with pytest.raises(GitopsError, match="no cluster is configured"):
        connect()


@pytest.mark.parametrize(
    "text",
    [
        "users: [{name: a, user: {token: canary",
        "- canary",
        "{current-context: a, contexts: [{name: a, canary: 1}]}",
        "",
    ],
)
def test_a_broken_kubeconfig_is_not_quoted(tmp_path_factory, text):
    file = tmp_path_factory.mktemp("broken") / "config"
    file.write_text(text)
    with pytest.raises(GitopsError, match="kubeconfig") as raised:
        connect(kubeconfig=str(file))
    assert "canary" not in str(raised.value)


def test_the_first_file_chooses_the_context(kubeconfig, altered, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join([str(kubeconfig), altered(current="other")]))
    assert reads(connect())


def test_a_rotated_token_is_read_again(altered, tmp_path, token):
    (tmp_path / "token").write_text("expired\n")
    client = connect(kubeconfig=altered(user={"tokenFile": "token"}))
    with pytest.raises(UnreachableError, match="refused the credentials"):
        reads(client)
    (tmp_path / "token").write_text(token + "\n")
    assert reads(client)


def test_a_plugin_supplies_the_token(altered, token):
    answer = json.dumps({"apiVersion": PLUGIN_API, "kind": "ExecCredential", "status": {"token": token}})
    assert reads(connect(kubeconfig=altered(user=plugin(f"print({answer!r})"))))


def test_a_failing_plugin_is_an_error(altered):
    with pytest.raises(GitopsError, match="gave no credentials"):
        connect(kubeconfig=altered(user=plugin("exit(1)")))


def test_a_plugin_has_a_deadline(altered, monkeypatch):
    monkeypatch.setattr("gitops.cluster.login.session.LOGIN_SECONDS", 0.05)
    with pytest.raises(GitopsError, match="gave no answer"):
        connect(kubeconfig=altered(user=plugin("import time; time.sleep(2)")))


def test_impersonation_is_kept(altered, token):
    with pytest.raises(ApiError, match='User "nobody" cannot get'):
        reads(connect(kubeconfig=altered(user={"token": token, "as": "nobody"})))


def test_an_unknown_authority_is_refused(altered, kubeconfig):
    server = yaml.safe_load(kubeconfig.read_text())["clusters"][0]["cluster"]["server"]
    with pytest.raises(UnreachableError, match="certificate"):
        reads(connect(kubeconfig=altered(cluster={"server": server})))


def test_any_certificate_of_the_chain_can_be_the_authority(altered, kubeconfig, kubectl):
    cluster = yaml.safe_load(kubeconfig.read_text())["clusters"][0]["cluster"]
    first, end, _root = (kubeconfig.parent / "apiserver.crt").read_bytes().partition(b"-END CERTIFICATE-----")
    file = altered(cluster=cluster | {"certificate-authority-data": base64.b64encode(first + end).decode()})
    kubectl("--kubeconfig", file, "get", "namespace", "default")
    assert reads(connect(kubeconfig=file))


@pytest.mark.parametrize(
    "user", [{"token": "canary"}, {"username": "a", "password": "canary"}, plugin("exit(1)")]
)
def test_plain_http_gets_no_credentials(altered, proxy, user):
    client = connect(kubeconfig=altered(user=user, cluster={"server": proxy.url}))
    assert reads(client)
    assert "Authorization" not in proxy.last_headers
    proxy.fault = lambda method, path: (401, {}, b"")
    with pytest.raises(UnreachableError, match="only over https"):
        reads(client)


def test_the_kubeconfigs_proxy_is_always_used_and_gets_its_login(altered, proxy, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    cluster = {"server": f"http://127.0.0.1:{closed_port()}", "proxy-url": f"http://me:a%40b@{proxy.host}"}
    assert reads(connect(kubeconfig=altered(cluster=cluster)))
    assert proxy.last_headers["Proxy-Authorization"] == "Basic " + base64.b64encode(b"me:a@b").decode()


@pytest.mark.parametrize("url", ["ftp://me:canary@127.0.0.1", "http://me:canary@127.0.0.1:port"])
def test_a_bad_proxy_is_not_quoted(altered, proxy, url):
    with pytest.raises(GitopsError, match="the proxy for") as raised:
        connect(kubeconfig=altered(cluster={"server": proxy.url, "proxy-url": url}))
    assert "canary" not in str(raised.value)


def test_large_answers_are_compressed_beyond_this_machine(altered, proxy, space, put):
    data = {"text": "x" * 200_000}
    put(
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a", "namespace": space}, "data": data}
    )

    def encoding(**more):
        client = connect(kubeconfig=altered(cluster={"server": proxy.url, **more}))
        assert client.get(CONFIG_MAPS, space, "a")["data"] == data
        return proxy.last_answer[1].get("Content-Encoding")

    assert encoding() is None
    assert encoding(**{"proxy-url": proxy.url}) == "gzip"
    assert encoding(**{"proxy-url": proxy.url, "disable-compression": True}) is None


def test_an_answer_is_bounded_by_its_unpacked_size(altered, proxy, space, put, monkeypatch):
    metadata = {"name": "a", "namespace": space}
    put({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"text": "x" * 200_000}})
    client = connect(kubeconfig=altered(cluster={"server": proxy.url, "proxy-url": proxy.url}))
    monkeypatch.setattr("gitops.cluster.protocol.transport.MAX_ANSWER_BYTES", 100_000)
    with pytest.raises(GitopsError, match="larger than the limit"):
        client.get(CONFIG_MAPS, space, "a")
    assert client.get(CONFIG_MAPS, space, "absent") is None


def test_loopback_is_never_proxied(kubeconfig, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for name in ("HTTPS_PROXY", "https_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{closed.getsockname()[1]}")
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        assert reads(connect(kubeconfig=str(kubeconfig)))


def test_an_empty_file_among_others_is_passed_over(kubeconfig, tmp_path, monkeypatch):
    (tmp_path / "empty").touch()
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join([str(tmp_path / "empty"), str(kubeconfig)]))
    assert reads(connect())


def test_a_token_file_that_can_be_read_goes_before_the_token(altered, tmp_path, token):
    assert reads(connect(kubeconfig=altered(user={"token": token, "tokenFile": "token"})))
    (tmp_path / "token").write_text(token + "\n")
    assert reads(connect(kubeconfig=altered(user={"token": "expired", "tokenFile": "token"})))


def test_a_plugin_is_found_beside_the_file_that_names_it(kubeconfig, tmp_path, token, monkeypatch):
    answer = json.dumps({"apiVersion": PLUGIN_API, "kind": "ExecCredential", "status": {"token": token}})
    (tmp_path / "login").write_text(f"#!/bin/sh\necho '{answer}'\n")
    (tmp_path / "login").chmod(0o700)
    user = yaml.safe_load(kubeconfig.read_text())["users"][0]
    user["user"] = {"exec": {"apiVersion": PLUGIN_API, "command": "./login"}}
    (tmp_path / "users").write_text(yaml.safe_dump({"users": [user]}))
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join([str(tmp_path / "users"), str(kubeconfig)]))
    assert reads(connect())


def test_an_oidc_issuer_is_verified(altered, kubeconfig, tmp_path, token, monkeypatch):
    certificate = kubeconfig.parent / "apiserver.crt"
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, certificate.with_suffix(".key"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with WebServer(tmp_path, tls=tls) as issuer:
        renewed = {"access_token": "a", "id_token": token, "refresh_token": "second"}
        issuer.routes = {
            "/.well-known/openid-configuration": b'{"token_endpoint": "%s/token"}' % issuer.url.encode(),
            "/token": json.dumps(renewed).encode(),
        }
        expired = "e30." + base64.urlsafe_b64encode(b'{"exp":1}').decode() + ".e30"
        settings = {"idp-issuer-url": issuer.url, "client-id": "a", "client-secret": "b"}
        tokens = {"id-token": expired, "refresh-token": "first"}
        file = altered(user={"auth-provider": {"name": "oidc", "config": settings | tokens}})
        with pytest.raises(GitopsError):
            connect(kubeconfig=file)
        assert not issuer.requests
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert reads(connect(kubeconfig=file))
    saved = yaml.safe_load((tmp_path / "config").read_text())["users"][0]["user"]["auth-provider"]["config"]
    assert saved == settings | {"id-token": token, "refresh-token": "second"}
