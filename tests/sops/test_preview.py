"""Encrypted files in a preview: masked without a key, and shown with --decrypt."""

import base64
import os

import pytest

from tests.support.flux import config_map, objects_in, resource, secret, unit
from tests.support.sops import SECRET_FIELDS, AgeKey

CANARY = "canary-7c1d"
FILES = {
    "yaml": f"word: {CANARY}\n",
    "json": f'{{\n\t"word": "{CANARY}"\n}}',
    "dotenv": f"WORD={CANARY}\n",
    "ini": f"[main]\nword = {CANARY}\n",
    "binary": f"\x01{CANARY}",
}


@pytest.fixture(scope="module")
def key(tool):
    return AgeKey(tool)


@pytest.fixture
def build(write_files, gitops, key, tool):
    def run(files, *, decrypt=False, private=key.private):
        # Without --decrypt there is no sops on PATH, and no key.
        env = {"PATH": f"{tool('sops').parent}", "SOPS_AGE_KEY": private} if decrypt else {"PATH": os.devnull}
        result = gitops("build", "all", "root", *["--decrypt"] * decrypt, cwd=write_files(files), env=env)
        assert "Traceback" not in result.stderr
        assert CANARY not in result.stderr
        result.objects = objects_in(result.stdout)
        return result

    return run


def text_of(data):
    return {name: base64.b64decode(value).decode() for name, value in data.items()}


def test_values_of_any_kind(build, key):
    spec = {"plain": "seen", "values": {"port": 5432, "on": True, "hosts": [{"a": CANARY}, {"a": "b"}, "c"]}}
    release = resource("pottery.example/v1", "Kiln", "kiln", spec=spec).replace("- c\n", "# note\n    - c\n")
    files = {
        "root/kiln.yaml": key.encrypt(release, fields="^values$"),
        "root/map.yaml": key.encrypt(config_map("map", word=CANARY), fields=SECRET_FIELDS),
    }
    masked = build(files)
    assert masked.objects["ConfigMap/map"]["data"] == {"word": "**SOPS**"}
    assert masked.objects["Kiln/kiln"]["spec"]["values"]["port"] == "**SOPS**"
    assert "ENC[" not in masked.stdout
    assert "sops:" not in masked.stdout

    shown = build(files, decrypt=True).objects
    assert shown["Kiln/kiln"]["spec"] == spec
    assert shown["ConfigMap/map"]["data"] == {"word": CANARY}


@pytest.mark.parametrize("kind", FILES)
def test_generator_files_of_every_format(kind, build, key):
    generator = f"secretGenerator: [{{name: s, files: [file.{kind}]}}]\n"
    files = {"root/kustomization.yaml": generator, f"root/file.{kind}": key.encrypt(FILES[kind], kind)}
    (masked,) = build(files).objects.values()
    assert text_of(masked["data"]) == {f"file.{kind}": "**SOPS**"}
    (shown,) = build(files, decrypt=True).objects.values()
    assert text_of(shown["data"])[f"file.{kind}"].strip() == FILES[kind].strip()


def test_an_env_file_is_masked_by_value_and_hashed_as_plaintext(build, key):
    generator = {"root/kustomization.yaml": "secretGenerator: [{name: s, envs: [a.env]}]\n"}
    (plain,) = build(generator | {"root/a.env": FILES["dotenv"]}).objects.values()
    encrypted = generator | {"root/a.env": key.encrypt(FILES["dotenv"], "dotenv").replace("\n", "\r\n")}
    (masked,) = build(encrypted).objects.values()
    assert text_of(masked["data"]) == {"WORD": "**SOPS**"}
    assert list(build(encrypted, decrypt=True).objects.values()) == [plain]


def test_an_encrypted_patch_and_a_plain_patch_on_an_encrypted_object(build, key):
    files = {
        "root/kustomization.yaml": "namespace: moved\nresources: [all.yaml, s.yaml]\n"
        "patches: [{path: p.yaml}, {path: q.yaml}]",
        "root/all.yaml": config_map("map", kept="k"),
        "root/s.yaml": key.encrypt(secret("s", word=CANARY), fields=SECRET_FIELDS),
        "root/p.yaml": key.encrypt(config_map("map", word=CANARY), fields=SECRET_FIELDS),
        "root/q.yaml": secret("s", added="plain"),
    }
    assert build(files).objects["ConfigMap/map"]["data"] == {"kept": "k", "word": "**SOPS**"}
    shown = build(files, decrypt=True).objects
    assert shown["ConfigMap/map"]["data"] == {"kept": "k", "word": CANARY}
    assert shown["Secret/s"]["stringData"] == {"word": CANARY, "added": "plain"}


def test_a_variable_from_an_encrypted_source(build, key):
    sources = {"substituteFrom": [{"kind": "ConfigMap", "name": "vars"}]}
    files = {
        "root/unit.yaml": unit("app", postBuild=sources),
        "root/vars.yaml": key.encrypt(config_map("vars", "flux-system", WORD=CANARY), fields=SECRET_FIELDS),
        "app/x.yaml": config_map("x", url="db://${WORD}"),
    }
    assert build(files).objects["ConfigMap/x"]["data"] == {"url": "db://**SOPS**"}
    assert build(files, decrypt=True).objects["ConfigMap/x"]["data"] == {"url": f"db://{CANARY}"}


@pytest.mark.parametrize("decrypt", [False, True])
def test_an_encrypted_identity_is_refused(decrypt, build, key):
    result = build({"root/s.yaml": key.encrypt(secret("s", word=CANARY))}, decrypt=decrypt)
    assert (result.returncode, result.stdout) == (2, "")
    assert "root/s.yaml:1: apiVersion, kind and metadata are encrypted" in result.stderr
    assert "encrypted_regex" in result.stderr


def test_a_wrong_key_and_damage_are_told_apart(build, key, tool):
    text = key.encrypt(secret("s", word=CANARY), fields=SECRET_FIELDS)
    wrong = build({"root/s.yaml": text}, decrypt=True, private=AgeKey(tool).private)
    assert "root/s.yaml:1: Secret/s: cannot decrypt: none of the available keys fits" in wrong.stderr
    assert key.public in wrong.stderr
    assert "damaged" in build({"root/s.yaml": text.replace("word:", "moved:")}, decrypt=True).stderr


def test_an_object_can_opt_out_for_an_operator_that_decrypts_it(build, key):
    marked = {"annotations": {"kustomize.toolkit.fluxcd.io/decrypt": "disabled"}}
    text = key.encrypt(
        resource("x.example/v1", "Sealed", "s", metadata=marked, data={"a": CANARY}), fields=SECRET_FIELDS
    )
    assert build({"root/s.yaml": text}, decrypt=True).objects["Sealed/s"]["data"]["a"].startswith("ENC[")


@pytest.mark.parametrize(
    ("stored", "name", "expected"),
    [
        ("dotenv", "a.yaml", f"WORD: {CANARY}\n"),
        ("ini", "a.yml", f"main:\n    word: {CANARY}\n"),
        ("yaml", ".env", f"word={CANARY}\n"),
    ],
)
def test_the_key_of_a_file_decides_its_format(build, key, stored, name, expected):
    generator = f"secretGenerator: [{{name: s, files: [{name}=sealed]}}]\n"
    files = {"root/kustomization.yaml": generator, "root/sealed": key.encrypt(FILES[stored], stored)}
    (shown,) = build(files, decrypt=True).objects.values()
    assert text_of(shown["data"])[name].endswith(expected)


def test_content_that_does_not_fit_the_format_of_its_key(build, key):
    generator = "secretGenerator: [{name: s, files: [a.ini=sealed]}]\n"
    files = {"root/kustomization.yaml": generator, "root/sealed": key.encrypt(FILES["yaml"], "yaml")}
    assert "does not fit the format ini" in build(files, decrypt=True).stderr


def test_an_encrypted_file_that_is_nested_too_deep_is_refused(build, key):
    text = key.encrypt(FILES["json"], "json").replace(
        "{", '{"deep": ' + "[" * 100_000 + "]" * 100_000 + ",", 1
    )
    files = {"root/kustomization.yaml": "secretGenerator: [{name: s, files: [a.json]}]", "root/a.json": text}
    result = build(files, decrypt=True)
    assert result.returncode == 2
    assert "a.json" in result.stderr
