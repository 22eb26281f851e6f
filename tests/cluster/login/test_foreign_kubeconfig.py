import base64
import json
import sys
import tempfile

import pytest
import trustme
import yaml

from gitops.cluster.client import connect, connect_with
from gitops.cluster.resources import NAMESPACES
from gitops.manifest.errors import GitopsError
from gitops.sandbox.cluster import Sandbox

CANARY = "canary"


def text(kubeconfig, *, user=None, cluster=None):
    settings = yaml.safe_load(kubeconfig.read_text())
    settings["users"][0]["user"] |= user or {}
    settings["clusters"][0]["cluster"] |= cluster or {}
    return yaml.safe_dump(settings).encode()


def refusal(data):
    with pytest.raises(GitopsError, match="the kubeconfig team/remote") as raised:
        connect_with(data, name="team/remote").get(NAMESPACES, "", "default")
    assert CANARY not in str(raised.value)
    return str(raised.value)


def test_acting_as_replaces_the_kubeconfigs_impersonation(kubeconfig):
    data = text(kubeconfig, user={"as": "first", "as-groups": ["system:masters"]})
    with connect_with(b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"), name="a") as client:
        assert (client.whoami(), client.can("list", NAMESPACES)) == ("first", True)
        other = client.acting_as("second")
        assert (other.whoami(), other.can("list", NAMESPACES)) == ("second", False)


@pytest.mark.parametrize(
    ("section", "key", "value", "expected"),
    [
        ("user", "exec", {"command": CANARY}, "sets exec"),
        ("user", "auth-provider", {"name": CANARY}, "sets auth-provider"),
        ("user", "tokenFile", CANARY, "local file"),
        ("user", "client-key", CANARY, "local file"),
        ("user", "client-certificate", CANARY, "local file"),
        ("cluster", "certificate-authority", CANARY, "local file"),
        ("cluster", "insecure-skip-tls-verify", True, "trusts any server"),
        ("cluster", "server", CANARY, "no http"),
        ("cluster", "server", f"https://127.0.0.1:{CANARY}", "not valid"),
        ("cluster", "certificate-authority-data", CANARY, "cannot be read"),
        ("user", "client-certificate-data", CANARY + "==", "cannot be used"),
        ("user", "token", [CANARY], "not text"),
        ("user", "token", f"a\n{CANARY}", "characters"),
        ("user", "token", CANARY, "refused the credentials"),
        ("user", "as-groups", [f"a\n{CANARY}"], "not valid"),
    ],
)
def test_what_is_unsafe_or_broken_is_refused(kubeconfig, section, key, value, expected):
    assert expected in refusal(text(kubeconfig, **{section: {key: value}}))


@pytest.mark.parametrize(
    "data", [b"", b"\xff", b"- canary", b"a: [canary", b"{current-context: canary, contexts: 1}"]
)
def test_other_text_is_not_quoted(data):
    assert refusal(data)


def test_a_client_key_logs_in_and_stays_off_the_disk(tmp_path, monkeypatch):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.crt")
    issued = authority.issue_cert("alice.example", common_name="alice")
    certificate, key = issued.cert_chain_pems[0].bytes(), issued.private_key_pem.bytes()
    inline = {"client-certificate-data": certificate, "client-key-data": key}
    inline = {name: base64.b64encode(pem).decode() for name, pem in inline.items()}
    (tmp_path / "crt").write_bytes(certificate)
    (tmp_path / "key").write_bytes(key)
    api = "client.authentication.k8s.io/v1"
    status = {"clientCertificateData": certificate.decode(), "clientKeyData": key.decode()}
    answer = json.dumps({"apiVersion": api, "kind": "ExecCredential", "status": status})
    plugin = {"exec": {"apiVersion": api, "command": sys.executable, "args": ["-c", f"print({answer!r})"]}}
    scratch = tmp_path / "scratch"

    with (
        Sandbox(api_server_flags=[f"--client-ca-file={tmp_path / 'ca.crt'}"]) as sandbox,
        monkeypatch.context() as patch,
    ):

        def name_of(user):
            (tmp_path / "config").write_bytes(text(sandbox.kubeconfig, user={"token": "", **user}))
            return connect(kubeconfig=str(tmp_path / "config")).whoami()

        patch.setattr(tempfile, "tempdir", str(scratch))  # Not there, so that any use of it fails.
        assert (
            connect_with(text(sandbox.kubeconfig, user={"token": "", **inline}), name="a").whoami() == "alice"
        )
        assert name_of(inline) == "alice"
        assert name_of({"client-certificate": "crt", "client-key": "key"}) == "alice"
        scratch.mkdir()
        assert name_of(plugin) == name_of(plugin) == "alice"
        assert list(scratch.iterdir()) == []
