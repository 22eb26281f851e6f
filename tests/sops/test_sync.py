"""Encrypted repositories through the real command, into a real API server."""

import re

import pytest

from tests.sops.fleet import sealed
from tests.support.flux import config_map, resource
from tests.support.sops import SECRET_FIELDS, AgeKey

KUSTOMIZATION = """\
resources: [whole.yaml, map.yaml]
patches: [{path: patch.yaml}]
generatorOptions: {disableNameSuffixHash: true}
secretGenerator: [{name: generated, envs: [a.env], files: [b.bin, c.yaml]}]
"""


@pytest.mark.parametrize(("kind", "entry"), [("age", "a.agekey"), ("pgp", "a.asc")])
def test_objects_generator_files_and_patches(kind, entry, fleet, request):
    key = request.getfixturevalue(kind)
    fleet.give("keys", {entry: key.private})
    files = {
        "app/kustomization.yaml": KUSTOMIZATION,
        "app/whole.yaml": sealed(key, "whole", word="one"),
        "app/map.yaml": config_map("map", kept="plain"),
        "app/patch.yaml": key.encrypt(config_map("map", word="two"), fields=SECRET_FIELDS),
        "app/a.env": key.encrypt("WORD=three\n", "dotenv"),
        "app/b.bin": key.encrypt("\x01four", "binary"),
        "app/c.yaml": key.encrypt("word: five\n"),
    }
    result = fleet.sync(files | fleet.unit("app", "keys"))
    assert result.returncode == 0, result.stderr
    assert fleet.data("secret", "whole") == {"word": "one"}
    assert fleet.data("configmap", "map") == {"kept": "plain", "word": "two"}
    assert fleet.data("secret", "generated") == {
        "WORD": "three",
        "b.bin": "\x01four",
        "c.yaml": "word: five\n",
    }


def test_each_unit_sees_only_its_own_keys(fleet, age, tool, monkeypatch):
    monkeypatch.setenv("SOPS_AGE_KEY", age.private)
    fleet.give("ours", {"a.agekey": age.private})
    fleet.give("theirs", {"a.agekey": AgeKey(tool).private})
    # One file under two names, so that a cache could hand it to the wrong unit.
    files = {"app/s.yaml": sealed(age, "s", word="one")} | fleet.unit("app", "ours")
    files |= fleet.unit("other", "theirs", path="./app", namePrefix="other-", needs=["app"])
    result = fleet.sync(files)
    assert result.returncode == 2
    assert "none of the available keys fits" in result.stderr
    assert fleet.data("secret", "s") == {"word": "one"}
    assert fleet.data("secret", "other-s") is None


FAULTS = {
    "wrong key": "none of the available keys fits",
    "damaged value": "the ciphertext is damaged",
    "damaged metadata": "sops metadata is damaged",
    "lost metadata": "holds values that are encrypted with SOPS",
    "no keys": "holds values that are encrypted with SOPS",
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named_and_nothing_is_applied_or_pruned(fault, fleet, age, tool):
    fleet.give("keys", {"a.agekey": age.private})
    files = {"app/s.yaml": sealed(age, "s", word="one"), "app/old.yaml": config_map("old", a="b")}
    assert fleet.sync(files | fleet.unit("app", "keys")).returncode == 0

    text = sealed(AgeKey(tool) if fault == "wrong key" else age, "s", word="two")
    text = {
        "damaged value": re.sub(r"(word: ENC\[AES256_GCM,data:)", r"\1AAAA", text),
        "damaged metadata": re.sub(r"(?m)^    age:", "    age: 5\n    other:", text),
        "lost metadata": text.partition("sops:")[0],
    }.get(fault, text)
    files = {"app/s.yaml": text, "app/old.yaml": None, "app/new.yaml": config_map("new", a="b")}
    result = fleet.sync(files | fleet.unit("app", None if fault == "no keys" else "keys"))
    assert result.returncode == 2
    assert re.search(rf"app/s.yaml:\d+: Secret/\S*s: .*{FAULTS[fault]}", result.stderr), result.stderr
    assert fleet.data("secret", "s") == {"word": "one"}
    assert (fleet.data("configmap", "old"), fleet.data("configmap", "new")) == ({"a": "b"}, None)


def test_ciphertext_is_not_applied_from_where_nothing_decrypts_it(fleet, age):
    fleet.give("keys", {"a.agekey": age.private})
    copy = "{source: {kind: Secret, fieldPath: stringData.word}, targets: [{select: {kind: ServiceAccount}, "
    files = {
        "map/kustomization.yaml": "configMapGenerator: [{name: map, envs: [a.env]}]",
        "map/a.env": age.encrypt("WORD=one\n", "dotenv"),
        "copy/kustomization.yaml": "resources: [s.yaml, a.yaml]\n"
        f"replacements: [{copy}fieldPaths: [metadata.annotations.word]}}]}}]",
        "copy/s.yaml": sealed(age, "s", word="one"),
        "copy/a.yaml": resource("v1", "ServiceAccount", "a", metadata={"annotations": {"word": "x"}}),
    }
    result = fleet.sync(files | fleet.unit("map", "keys") | fleet.unit("copy", "keys"))
    assert result.stderr.count("holds values that are encrypted with SOPS") == 2
    everything = fleet.kubectl("get", "configmap,secret,serviceaccount", "-n", fleet.namespace, "-o", "yaml")
    assert not re.search(r"ENC\[|\*\*SOPS|placeholder|name: map-", everything.stdout)
