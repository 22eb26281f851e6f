import json
import os

import pytest

from gitops.manifest.errors import GitopsError
from gitops.registry.client import Client
from gitops.registry.keychain import Keychain
from gitops.registry.reference import Reference
from tests.support.registry import IDENTITY_TOKEN, PASSWORD, USERNAME


@pytest.fixture
def configured(tmp_path, monkeypatch):
    """configured(config, helper=shell text) gives the keychain of such a Docker configuration."""

    def configure(config, helper=""):
        (tmp_path / "config.json").write_text(config if isinstance(config, str) else json.dumps(config))
        (tmp_path / "docker-credential-test").write_text(f"#!/bin/sh\n{helper}\n")
        (tmp_path / "docker-credential-test").chmod(0o755)
        monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
        monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
        return Keychain.from_docker_config()

    return configure


def digest_with(keychain, registry):
    return Client(keychain, ca=registry.ca).digest(Reference.parse(f"{registry.host}/app:1"))


@pytest.mark.parametrize(
    "entry", [{"username": USERNAME, "password": PASSWORD}, {"identitytoken": IDENTITY_TOKEN}], ids=list
)
def test_stored_logins(registry, configured, entry):
    digest = registry.push_image("app:1")
    text = "\ufeff" + json.dumps({"auths": {f"{registry.url}/v2/": entry}})
    assert digest_with(configured(text), registry) == digest


def test_a_token_service_without_oauth_is_asked_by_get(registry, configured):
    digest = registry.push_image("app:1")
    registry.intercept = lambda request: request.command == "POST" and not request.answer(404)
    entry = {"username": USERNAME, "password": PASSWORD, "identitytoken": IDENTITY_TOKEN}
    assert digest_with(configured({"auths": {registry.host: entry}}), registry) == digest
    assert [method for method, _ in registry.asked("/token")] == ["POST", "GET"]


@pytest.mark.parametrize(("name", "word"), [(USERNAME, PASSWORD), ("<token>", IDENTITY_TOKEN)])
def test_a_credential_helper(registry, configured, name, word):
    digest, answer = registry.push_image("app:1"), json.dumps({"Username": name, "Secret": word})
    helper = f"test $(cat) = {registry.host} && echo '{answer}'"
    for config in ({"credsStore": "test"}, {"credsStore": "absent", "credHelpers": {registry.host: "test"}}):
        assert digest_with(configured(config, helper), registry) == digest


def test_a_helper_that_has_nothing_or_fails(configured):
    empty = "echo credentials not found in native keychain; exit 1"
    assert configured({"credsStore": "test"}, empty).logins("a.example") == []
    with pytest.raises(GitopsError, match="docker-credential-test failed") as raised:
        configured({"credsStore": "test"}, "echo hush-hush; exit 3").logins("a.example")
    assert "hush" not in str(raised.value)


def test_the_next_secret_is_tried_after_a_stale_one(registry):
    digest = registry.push_image("app:1")
    secrets = [("old", registry.pull_secret("stale")), ("new", registry.pull_secret())]
    assert digest_with(Keychain().with_pull_secrets(secrets), registry) == digest


@pytest.mark.parametrize(
    ("key", "image", "serves"),
    [
        ("https://index.docker.io/v1/", "nginx", True),
        ("*.a.example", "eu.a.example/app", True),
        ("*.a.example", "x.eu.a.example/app", False),
        ("a.example", "a.example.test/app", False),
        ("a.example", "a.example:5000/app", False),
        ("a.example/team", "a.example/team/app", True),
        ("a.example/team", "a.example/teammate/app", False),
    ],
)
def test_which_images_a_key_serves(key, image, serves):
    data = {".dockercfg": json.dumps({key: {"username": "a", "password": "hush"}}).encode()}
    keychain, reference = Keychain().with_pull_secrets([("pull", data)]), Reference.parse(image)
    assert any(login.serves(reference.repository) for login in keychain.logins(reference.registry)) == serves
    assert "hush" not in repr(keychain)


@pytest.mark.parametrize(
    "text", ['{"hush', '["hush"]', '{"auths": ["hush"]}', '{"auths": {"a": {"auth": "hush"}}}']
)
def test_bad_logins_are_named_and_not_quoted(configured, text):
    with pytest.raises(GitopsError, match=r"config\.json") as from_file:
        configured(text)
    with pytest.raises(GitopsError, match="Secret ns/pull") as from_secret:
        Keychain().with_pull_secrets([("ns/pull", {".dockerconfigjson": text.encode()})])
    assert "hush" not in from_file.value.cause + from_secret.value.cause


def test_logins_in_dockers_variable(registry, monkeypatch):
    digest = registry.push_image("app:1")
    monkeypatch.setenv("DOCKER_AUTH_CONFIG", registry.pull_secret()[".dockerconfigjson"].decode())
    assert digest_with(Keychain.from_docker_config(), registry) == digest
    monkeypatch.setenv("DOCKER_AUTH_CONFIG", "{hush")
    with pytest.raises(GitopsError, match=r"DOCKER_AUTH_CONFIG: line 1 is not valid JSON$"):
        Keychain.from_docker_config()
