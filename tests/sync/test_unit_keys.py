import base64
import os

import pytest

from gitops.manifest.objects import ObjectId
from gitops.sync.instance import Instance
from gitops.sync.reconciler import Reconciler
from gitops.sync.renders import Renders
from tests.support.cluster import namespace_object
from tests.support.flux import secret, unit
from tests.support.reports import outcomes
from tests.support.sops import SECRET_FIELDS, AgeKey
from tests.support.tenants import problems, tenant_root

NAMED = {"provider": "sops", "secretRef": {"name": "keys"}}


@pytest.fixture(autouse=True)
def sops_on_path(tool, monkeypatch):
    monkeypatch.setenv("PATH", os.path.dirname(tool("sops")), prepend=os.pathsep)


@pytest.fixture
def key(tool):
    return AgeKey(tool)


@pytest.fixture
def word(live):
    return lambda name: (found := live("secret", name)) and base64.b64decode(found["data"]["word"]).decode()


def sealed(key, name, namespace):
    return key.encrypt(secret(name, namespace, word="open-sesame"), fields=SECRET_FIELDS)


def key_secret(key, namespace, name="keys"):
    return secret(name, namespace, **{"age.agekey": key.private})


def test_a_unit_waits_for_its_key_and_follows_its_rotation(sync, key, tool, namespace, word):
    root = namespace_object(namespace) + unit("a", namespace=namespace, decryption=NAMED)
    report = sync({"root/all.yaml": root, "a/all.yaml": sealed(key, "a", namespace)})
    assert outcomes(report) == {"a": "waiting"}
    assert sync({"root/key.yaml": key_secret(key, namespace)}).ok
    assert word("a") == "open-sesame"
    assert outcomes(sync({"root/key.yaml": key_secret(AgeKey(tool), namespace)})) == {"a": "failed"}


def test_a_root_can_hold_its_own_key_encrypted(sync, key, namespace, word, kubectl):
    kubectl("apply", "-f", "-", input=namespace_object(namespace) + key_secret(key, namespace))
    files = {
        "root/unit.yaml": unit("root", namespace=namespace, decryption=NAMED),
        "root/key.yaml": key.encrypt(key_secret(key, namespace), fields=SECRET_FIELDS),
        "root/a.yaml": sealed(key, "a", namespace),
    }
    report = sync(files)
    assert report.ok, problems(report)
    assert word("a") == "open-sesame"


@pytest.mark.parametrize("whose", ["settings", "user"])
def test_shared_keys_serve_all_but_tenants(sync, client, key, namespace, word, monkeypatch, whose):
    monkeypatch.setenv("SOPS_AGE_KEY", key.private)
    files = {
        "root/all.yaml": tenant_root(namespace) + key_secret(key, namespace) + unit("a"),
        "a/all.yaml": sealed(key, "a", namespace),
        "team/all.yaml": sealed(key, "stolen", namespace),
    }
    assert outcomes(sync(files)) == {"a": "failed", "team": "failed"}
    renders = (
        Renders(decrypt=True) if whose == "user" else Renders(keys=ObjectId("", "Secret", namespace, "keys"))
    )
    report = sync(using=Reconciler(client, Instance(namespace, "test"), renders=renders))
    assert outcomes(report) == {"a": "applied", "team": "failed"}
    assert (word("a"), word("stolen")) == ("open-sesame", None)


@pytest.mark.parametrize("encrypted", [False, True], ids=["in plain", "for the settings' keys"])
def test_a_unit_brings_the_key_that_it_names(sync, client, key, namespace, word, encrypted):
    own = key_secret(key, namespace)
    root = namespace_object(namespace) + ("", key_secret(key, namespace, "shared"))[encrypted]
    files = {
        "root/all.yaml": root + unit("a", namespace=namespace, decryption=NAMED),
        "a/key.yaml": key.encrypt(own, fields=SECRET_FIELDS) if encrypted else own,
        "a/all.yaml": sealed(key, "a", namespace),
    }
    renders = Renders(keys=ObjectId("", "Secret", namespace, "shared"))
    reconciler = Reconciler(client, Instance(namespace, "test"), renders=renders)
    for _ in range(2):
        report = sync(files, using=reconciler)
        assert report.ok, problems(report)
        assert word("a") == "open-sesame"
