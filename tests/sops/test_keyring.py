"""age and PGP keys from a Secret, with the real sops."""

import os
import subprocess
import tempfile

import pytest

from gitops.manifest.errors import GitopsError
from gitops.sops import keyring as keyring_module
from gitops.sops.cache import PlaintextCache
from tests.support.sops import AgeKey

pytestmark = pytest.mark.usefixtures("spy")

FILES = {
    "yaml": "# a note\nword: 日本語\nlist:\n    - 1.50\n---\ntext: |\n    a\n\n    sops: b\n",
    "json": '{"word": "日本語", "large": 1234567890123, "a": [1.5, null]}',
    "dotenv": "# a note\nWORD=日本語\nEMPTY=\n",
    "ini": "top = 1\n[main]\n; a note\nword = 日本語\n",
    "binary": "\x01日本語",
}


@pytest.fixture
def sops_with(keyring):
    def make(ambient=False, **keys):
        secret = {name.replace("_", "."): text.encode() for name, text in keys.items()}
        return keyring.sops_for(secret, name="Secret a/keys", ambient=ambient)

    return make


def opened(sops, encrypted, kind="dotenv"):
    return sops.decrypt(encrypted.encode(), kind, kind).decode()


@pytest.mark.parametrize("kind", FILES)
def test_the_plaintext_is_what_sops_alone_gives(kind, sops_with, age, pgp, tool):
    command = [tool("sops"), "--decrypt", "--input-type", kind, "--output-type", kind, "/dev/stdin"]
    encrypted = age.encrypt(FILES[kind], kind)
    expected = subprocess.run(
        command, input=encrypted, env={"SOPS_AGE_KEY": age.private}, capture_output=True, encoding="utf-8"
    ).stdout
    assert "日本語" in expected
    sops = sops_with(a_agekey=age.private, b_asc=pgp.private)
    assert opened(sops, encrypted, kind) == expected
    assert opened(sops, pgp.encrypt(FILES[kind], kind), kind) == expected


def test_several_keys_as_editors_leave_them(sops_with, age, pgp, new_pgp_key, tool):
    other, rsa = AgeKey(tool), new_pgp_key("rsa2048")
    sops = sops_with(
        a_agekey=f"\ufeff# created\r\n{age.private} \r\n\r\n{other.private}",
        b_asc=(pgp.private + rsa.private).replace("\n", "\r\n"),
        README="ignored",
    )
    for key in (age, other, pgp, rsa):
        assert opened(sops, key.encrypt("A=b\n", "dotenv")) == "A=b\n"
    assert opened(sops_with(b_asc=rsa.private), rsa.encrypt("A=b\n", "dotenv", before=[pgp])) == "A=b\n"


@pytest.mark.parametrize("kind", ["yaml", "dotenv"])
def test_enough_key_groups_are_enough(kind, sops_with, age, tool, tmp_path):
    other, absent = AgeKey(tool), AgeKey(tool)
    groups = ", ".join(f"{{age: [{key.public}]}}" for key in (absent, age, other))
    (tmp_path / "rules").write_text(f"creation_rules: [{{shamir_threshold: 2, key_groups: [{groups}]}}]")
    command = [
        tool("sops"),
        "--config",
        tmp_path / "rules",
        "-e",
        "--input-type",
        kind,
        "--output-type",
        kind,
    ]
    text = {"yaml": "A: b\n", "dotenv": "A=b\n"}[kind]
    encrypted = subprocess.run([*command, "/dev/stdin"], input=text, capture_output=True, text=True).stdout
    # The first group becomes one of a kind for which the Secret has no key.
    for written, changed in (("- hc_vault: []\n          age:", "- pgp:"), ("0__map_age", "0__map_pgp")):
        encrypted = encrypted.replace(written, changed, 1 if kind == "yaml" else -1)
    assert opened(sops_with(a_agekey=f"{age.private}\n{other.private}"), encrypted, kind) == text
    with pytest.raises(GitopsError, match="none of the available keys fits"):
        opened(sops_with(a_agekey=age.private), encrypted, kind)


@pytest.mark.parametrize("ambient", [False, True])
def test_the_users_own_keys_are_not_used(
    ambient, sops_with, age, pgp, new_pgp_key, tool, tmp_path, monkeypatch
):
    key_file = tmp_path / ".config/sops/age/keys.txt"
    key_file.parent.mkdir(parents=True)
    key_file.write_text(age.private)
    own = {"HOME": tmp_path, "XDG_CONFIG_HOME": tmp_path / ".config", "GNUPGHOME": pgp.home}
    own |= {"SOPS_AGE_KEY": age.private, "SOPS_AGE_KEY_FILE": key_file, "SOPS_AGE_KEY_CMD": f"cat {key_file}"}
    for name, value in own.items():
        monkeypatch.setenv(name, str(value))
    sops = sops_with(ambient, a_agekey=AgeKey(tool).private, b_asc=new_pgp_key().private)
    for key in (age, pgp):
        with pytest.raises(GitopsError, match=f"keys fits\n  it is encrypted for {key.public}"):
            opened(sops, key.encrypt("A=b\n", "dotenv"))


def test_a_pgp_key_with_a_passphrase_fails_and_asks_nobody(sops_with, new_pgp_key):
    locked = new_pgp_key(passphrase="open sesame")
    with pytest.raises(GitopsError, match="none of the available keys fits"):
        opened(sops_with(a_asc=locked.private), locked.encrypt("A=b\n", "dotenv"))


def test_a_pgp_key_leaves_nothing_behind(sops_with, pgp, spy, tmp_path, monkeypatch):
    encrypted = pgp.encrypt("A=b\n", "dotenv")
    (temporary := tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    assert opened(sops_with(a_asc=pgp.private), encrypted) == "A=b\n"
    assert spy.environment["GNUPGHOME"].startswith(str(temporary))
    assert os.listdir(temporary) == []


@pytest.mark.parametrize(
    ("entry", "content", "cause"),
    [
        ("a.agekey", "hunter2", "is not an age private key"),
        ("a.agekey", "", "is not an age private key"),
        ("a.agekey", "AGE-PLUGIN-HUNTER2-1QQ", "would run a program"),
        ("a.asc", "hunter2", "is not a PGP key"),
        ("a.asc", "-----BEGIN PGP PRIVATE KEY BLOCK-----\nhunter2\n-----END", "is not a PGP key"),
        ("sops.vault-token", "hunter2\0", "is not text"),
        ("sops.aws-kms", "hunter2: [", "is not a YAML or JSON mapping"),
        ("sops.aws-kms", "aws_access_key_id: hunter2", "needs aws_access_key_id and aws_secret"),
        ("sops.azure-kv", "clientId: hunter2", "which a tenant may not use"),
        ("sops.gcp-kms", '{"type": "external_account", "a": "hunter2"}', "which a tenant may not use"),
        ("sops.gcp-kms", '{"type": "service_account", "Type": "hunter2"}', "is not a Google credentials"),
        ("sops.gcp-kms", "/hunter2/key.json", "is not a Google credentials"),
    ],
)
def test_a_bad_entry_is_named_and_not_quoted(entry, content, cause, keyring):
    with pytest.raises(GitopsError, match=f"{entry} in Secret a/keys .*{cause}") as caught:
        keyring.sops_for({entry: content.encode()}, name="Secret a/keys", ambient=False)
    assert "hunter2" not in str(caught.value).lower()


def test_the_same_keys_give_the_same_object_within_a_bound(sops_with, age, monkeypatch):
    monkeypatch.setattr(keyring_module, "MAX_KEY_SETS", 2)
    first = sops_with(a_agekey=age.private)
    assert sops_with(a_agekey=age.private) is first
    assert sops_with(True, a_agekey=age.private) is not first
    sops_with()
    assert sops_with(a_agekey=age.private) is not first
    assert opened(first, age.encrypt("A=b\n", "dotenv")) == "A=b\n"


def test_a_file_is_decrypted_once_and_only_for_its_keys(sops_with, age, spy, tool):
    files = {f"A={number}\n": age.encrypt(f"A={number}\n", "dotenv") for number in range(10)}
    sops = sops_with(a_agekey=age.private)
    for _ in range(2):
        assert [opened(sops, encrypted) for encrypted in files.values()] == list(files)
        assert len(spy.documents) == len(files)
    with pytest.raises(GitopsError, match="none of the available keys fits"):
        opened(sops_with(a_agekey=AgeKey(tool).private), files["A=0\n"])


def test_the_cache_forgets_what_was_used_longest_ago():
    cache = PlaintextCache(max_bytes=3000)
    cache.put("a", b"a" * 1000)
    cache.put("b", b"b" * 1000)
    cache.get("a")
    cache.put("c", b"c" * 1000)
    assert [name for name in "abc" if cache.get(name)] == ["a", "c"]


def test_what_local_keys_cannot_open_is_tried_once(sops_with, age, tool, spy):
    sops = sops_with(ambient=True, a_agekey=age.private)
    damaged = age.encrypt("A=b\n", "dotenv").replace("A=ENC", "B=ENC")
    for text, cause in ((AgeKey(tool).encrypt("A=b\n", "dotenv"), "keys fits"), (damaged, "damaged")) * 2:
        with pytest.raises(GitopsError, match=cause):
            opened(sops, text)
    assert len(spy.documents) == 2
