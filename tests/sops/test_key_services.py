"""What sops is told of cloud key services and Vault. The real program only ever meets a Vault on loopback."""

import base64
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from gitops.manifest.errors import GitopsError
from tests.conftest import run

ENTRIES = {
    "age": [{"recipient": "age1a", "enc": "a"}],
    "kms": [{"arn": "arn:key", "enc": "b"}],
    "gcp_kms": [{"resource_id": "projects/key", "enc": "c"}],
    "azure_kv": [{"vault_url": "https://vault.invalid", "enc": "d"}],
    "hckms": [{"key_id": "region:key", "enc": "e"}],
    "hc_vault": [{"vault_address": "https://vault.invalid", "key_name": "key", "enc": "f"}],
}
DOCUMENT = json.dumps({"a": "b", "sops": ENTRIES}).encode()
POD = dict.fromkeys(
    ["AWS_ROLE_ARN", "AWS_SESSION_TOKEN", "AZURE_FEDERATED_TOKEN_FILE", "GOOGLE_APPLICATION_CREDENTIALS"],
    "pod",
) | dict.fromkeys(["VAULT_TOKEN", "SOPS_AGE_KEY_CMD", "SOPS_KEYSERVICE", "SSH_AUTH_SOCK"], "pod")


@pytest.fixture
def given(keyring, spy, monkeypatch):
    """Hands a document to a stand-in for sops, which calls nobody."""
    spy.install("wc -c #")
    for name, value in POD.items():
        monkeypatch.setenv(name, value)

    def hand(secret, document=DOCUMENT, kind="json", *, ambient=False):
        data = {name: text.encode() for name, text in secret.items()}
        keyring.sops_for(data, name="keys", ambient=ambient).decrypt(document, kind, kind)
        return spy

    return hand


def test_a_tenant_without_keys_starts_no_sops(given, spy):
    with pytest.raises(GitopsError, match="it is encrypted for age1a, arn:key"):
        given({})
    assert spy.starts == 0


def test_the_pods_cloud_identity_is_passed_on_and_nothing_else(given):
    spy = given({}, ambient=True)
    assert spy.metadata.keys() == {"kms", "gcp_kms", "azure_kv", "hckms"}
    assert {name for name, value in spy.environment.items() if value == "pod"} == set(list(POD)[:4])
    assert spy.environment["HOME"] == os.devnull


@pytest.mark.parametrize(
    ("entry", "content", "kind", "variable"),
    [
        ("sops.vault-token", "own\n", "hc_vault", "VAULT_TOKEN"),
        ("sops.aws-kms", "aws_access_key_id: a\naws_secret_access_key: own", "kms", "AWS_SECRET_ACCESS_KEY"),
        ("sops.azure-kv", "{tenantId: a, clientId: b, clientSecret: own}", "azure_kv", "AZURE_CLIENT_SECRET"),
        ("sops.azure-kv", '{"tenant": "a", "appId": "own", "password": "c"}', "azure_kv", "AZURE_CLIENT_ID"),
        (
            "sops.azure-kv",
            "{tenantId: own, clientId: b, clientCertificate: c}",
            "azure_kv",
            "AZURE_TENANT_ID",
        ),
        ("sops.gcp-kms", '{"type": "service_account", "a": "own"}', "gcp_kms", "GOOGLE_CREDENTIALS"),
    ],
)
def test_a_tenant_calls_only_the_service_that_it_has_credentials_for(entry, content, kind, variable, given):
    spy = given({entry: content})
    assert spy.metadata == {kind: ENTRIES[kind]}
    assert "own" in spy.environment[variable]
    assert "pod" not in spy.environment.values()
    assert spy.environment["AWS_EC2_METADATA_DISABLED"] == "true"


def test_a_sovereign_clouds_address_is_passed_on(given, monkeypatch):
    monkeypatch.setenv("SOPS_GCP_KMS_UNIVERSE_DOMAIN", "cloud.invalid")
    assert given({}, ambient=True).environment["SOPS_GCP_KMS_UNIVERSE_DOMAIN"] == "cloud.invalid"


def test_a_secrets_credentials_are_not_mixed_with_the_pods(given):
    spy = given({"sops.aws-kms": "{aws_access_key_id: 0123, aws_secret_access_key: b}"}, ambient=True)
    assert spy.environment["AWS_ACCESS_KEY_ID"] == "0123"
    assert not any(value == "pod" for name, value in spy.environment.items() if name.startswith("AWS_"))


AGE = "age: [{recipient: a, enc: b}]"
FLAT = "age__list_0__map_enc=a\n"
HIDDEN = [
    ("json", '{"sops": {"age": [{"enc": "a"}], "KMS": [{"arn": "foreign"}]}}'),
    ("json", '{"sops": {"kms": [{"arn": "foreign"}]}, "sops": {"age": [{"enc": "a"}]}}'),
    ("json", '{"sops": {"age": [{"enc": "a"}]}, "Sops": {"kms": [{"arn": "foreign"}]}}'),
    ("json", '{"sops": {"kms": [{"arn": "foreign"}], "key_groups": [{"age": [{"enc": "a"}]}]}}'),
    ("yaml", f"sops:\n  {AGE}\n  <<: {{kms: [{{arn: foreign}}]}}\n"),
    ("yaml", f'"sops": {{kms: [{{arn: foreign}}]}}\n---\nsops:\n  {AGE}\n'),
    ("yaml", f"sops:\n  {AGE}\n# note\n  kms: [{{arn: foreign}}]\n"),
    ("yaml", f"sops:\n  key_groups: [{{{AGE}}}, {{kms: [{{arn: foreign}}]}}]\n"),
    ("dotenv", f"sops_{FLAT}sops_kms__map_arn=foreign\nsops_Kms__list_0__map_arn=foreign\n"),
    ("ini", f"[sops]\n{FLAT}[a]\n [sops] ; again\nkms__list_0__map_arn: foreign\n"),
    ("ini", f'[sops]\n{FLAT}mac=a"""\\nkms__list_0__map_arn=foreign\n'),
]


@pytest.mark.parametrize(("kind", "document"), HIDDEN)
def test_no_spelling_gets_another_key_entry_to_sops(kind, document, given, spy, age):
    try:
        given({"a.agekey": age.private}, document.encode(), kind)
    except GitopsError as error:
        outcome = "refused" if "metadata is damaged" in str(error) else str(error)
    else:
        outcome = "foreign" if "foreign" in spy.documents[0] else "removed"
    assert outcome in ("refused", "removed")


@pytest.fixture
def vault():
    """A transit engine whose ciphertext is the plaintext. `tokens` are those that it was shown."""

    class Transit(BaseHTTPRequestHandler):
        def do_PUT(self):
            server.tokens.append(self.headers["X-Vault-Token"])
            (value,) = json.loads(self.rfile.read(int(self.headers["Content-Length"]))).values()
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"data": {"plaintext": value, "ciphertext": value}}).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Transit) as server:
        server.tokens, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.usefixtures("spy")
def test_a_vault_token_goes_only_where_it_belongs(vault, keyring, tool, monkeypatch):
    command = [tool("sops"), "-e", "--hc-vault-transit", f"{vault.url}/v1/transit/keys/a", "/dev/stdin"]
    encrypted = run(command, input="word", env={"VAULT_TOKEN": "author"}).stdout.encode()
    monkeypatch.setenv("VAULT_TOKEN", "pod")

    def decrypt(secret, *, ambient, address):
        monkeypatch.setenv("VAULT_ADDR", address)
        keyring.close()
        return keyring.sops_for(secret, name="keys", ambient=ambient).decrypt(encrypted, "binary", "binary")

    for ambient, address in ((False, vault.url), (True, f"{vault.url}/another"), (True, "")):
        with pytest.raises(GitopsError, match="none of the available keys fits"):
            decrypt({}, ambient=ambient, address=address)
    assert decrypt({"sops.vault-token": b"own\n"}, ambient=False, address="") == b"word"
    assert decrypt({}, ambient=True, address=vault.url) == b"word"
    monkeypatch.setenv("SOPS_HC_VAULT_ALLOWLIST", f"{vault.url}/another")
    for ambient in (False, True):
        with pytest.raises(GitopsError, match="none of the available keys fits"):
            decrypt({"sops.vault-token": b"own\n"}, ambient=ambient, address="")
    assert vault.tokens == ["author", "own", "pod"]


def test_an_age_plugin_that_a_document_names_is_not_run(keyring, spy, age, tmp_path):
    plugin = spy.folder / "age-plugin-kiln"
    plugin.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    plugin.chmod(0o755)
    document = json.loads(age.encrypt("word", "binary"))
    stanza = base64.b64encode(b"age-encryption.org/v1\n-> kiln\n\n--- " + b"A" * 43 + b"\n").decode()
    label = "AGE ENCRYPTED FILE-----"
    armored = f"-----BEGIN {label}\n{stanza[:64]}\n{stanza[64:]}\n-----END {label}\n"
    document["sops"]["age"].insert(0, {"recipient": "age1kiln1qqqqqq", "enc": armored})
    sops = keyring.sops_for({"a.agekey": age.private.encode()}, name="keys", ambient=False)
    assert sops.decrypt(json.dumps(document).encode(), "binary", "binary") == b"word"
    assert not (tmp_path / "ran").exists()
