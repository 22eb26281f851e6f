import tempfile
import time

import psutil
import pytest

from gitops.source.git.repository import GitRef, GitSource
from gitops.source.git.signatures import Verification
from tests.support.git_servers import OpenPgpSigner, SshKey, signed_commit


@pytest.fixture(params=["openpgp_signer", "ssh_signer"])
def signer(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def verified(git_repo):
    def make(secret, mode="HEAD", **ref):
        verification = Verification.from_secret(secret, mode=mode, name="ns/keys")
        return GitSource(git_repo.url, GitRef(**ref), verification=verification)

    return make


def test_only_a_signed_commit_passes(git_repo, signer, verified, refusal):
    source = verified({key: text.replace(b"\n", b"\r\n") for key, text in signer.secret().items()}, "head")
    signed_commit(git_repo, signer, {"a": "1"})
    assert source.fetch().read("a") == b"1"
    unsigned = git_repo.commit({"a": "2"})
    for _ in range(2):
        assert f"the commit {unsigned} is not signed" in refusal(source.fetch)


def test_a_signature_moved_to_other_content_is_bad(git_repo, signer, verified, refusal, tmp_path):
    signed_commit(git_repo, signer, {"a": "1"})
    (tmp_path / "changed").write_text(git_repo.git("cat-file", "commit", "HEAD") + " again\n")
    changed = git_repo.git("hash-object", "-w", "-t", "commit", tmp_path / "changed")
    git_repo.git("push", "--force", "origin", f"{changed}:refs/heads/main")
    assert "has a bad signature" in refusal(verified(signer.secret()).fetch)


def test_another_key_is_not_trusted(git_repo, signer, verified, refusal, tool):
    signed_commit(git_repo, signer, {})
    with tempfile.TemporaryDirectory() as home:
        stranger = OpenPgpSigner(tool("gpg"), home)
        others = stranger.secret()[stranger.entry]
        stranger.close()
    strangers = {"other": others, "other.sshpub": b"# team\n\n" + SshKey().public}
    for secret in (strangers, {"other": others}, {"other.sshpub": strangers["other.sshpub"]}):
        assert "which is not trusted" in refusal(verified(secret).fetch)
    assert verified(strangers | signer.secret()).fetch().names(".") == []


def test_the_modes_for_tags(git_repo, signer, verified, refusal):
    secret = signer.secret()
    git_repo.commit({"a": "1"})
    git_repo.git(*signer.options, "tag", "--sign", "--message", "Release", "v1.0.0")
    signed_commit(git_repo, signer, {"a": "2"})
    git_repo.git(*signer.options, "tag", "--sign", "--message", "Release", "v2.0.0")
    git_repo.git("tag", "light")
    git_repo.git("tag", "--message", "Release", "plain")
    git_repo.git("tag", "v9.0.0", "v1.0.0")
    git_repo.git("push", "--tags")
    assert verified(secret, "Tag", name="refs/tags/v1.0.0").fetch().read("a") == b"1"
    assert verified(secret, "TagAndHEAD", semver="2.x").fetch().read("a") == b"2"
    assert "the commit" in refusal(verified(secret, "TagAndHEAD", tag="v1.0.0").fetch)
    for tag in ("light", "plain"):
        assert f"the tag {tag} is not signed" in refusal(verified(secret, "Tag", tag=tag).fetch)
    assert "signed under another name" in refusal(verified(secret, "Tag", semver="*").fetch)
    assert "needs a ref that is a tag" in refusal(verified, secret, "Tag", branch="main")


def test_a_revoked_key(git_repo, openpgp_signer, verified, refusal):
    signed_commit(git_repo, openpgp_signer, {})
    secret = openpgp_signer.secret()
    (certificate,) = openpgp_signer.home.glob("openpgp-revocs.d/*")
    revocation = certificate.read_bytes().replace(b":-----BEGIN", b"-----BEGIN")
    assert "was revoked" in refusal(verified(secret | {"a.asc": revocation}).fetch)
    openpgp_signer.gpg("--import", input=revocation)
    assert "was revoked" in refusal(verified(openpgp_signer.secret()).fetch)


def test_an_expired_key_or_signature(git_repo, openpgp_signer, verified, refusal):
    settings = openpgp_signer.home / "gpg.conf"
    for user, key_life, signature_life, cause in [
        ("key@example.invalid", "1d", "0", "which has expired"),
        ("signature@example.invalid", "never", "1d", "that has expired"),
    ]:
        settings.write_text(f"faked-system-time {int(time.time()) - 10 * 86400}!\n")
        openpgp_signer.gpg("--passphrase=", "--quick-generate-key", user, "ed25519", "sign", key_life)
        settings.write_text(settings.read_text() + f"default-sig-expire {signature_life}\n")
        openpgp_signer.options += ["-c", f"user.signingKey={user}"]
        signed_commit(git_repo, openpgp_signer, {})
        assert cause in refusal(verified(openpgp_signer.secret()).fetch)


def test_a_damaged_key_is_an_error(git_repo, openpgp_signer, verified, refusal):
    signed_commit(git_repo, openpgp_signer, {})
    secret = openpgp_signer.secret()
    lines = secret["author.asc"].split(b"\n")
    damaged = b"\n".join([*lines[:3], *lines[4:]])
    for name in ("a.asc", "z.asc"):
        assert "keys is damaged" in refusal(verified(secret | {name: damaged}).fetch)


def test_gpg_uses_no_keys_of_the_user_and_leaves_nothing(
    git_repo, openpgp_signer, verified, refusal, tmp_path, monkeypatch
):
    signed_commit(git_repo, openpgp_signer, {})
    monkeypatch.setenv("GNUPGHOME", str(openpgp_signer.home))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert "not trusted" in refusal(verified({"other.sshpub": SshKey().public}).fetch)
    verified(openpgp_signer.secret()).fetch()
    assert list(tmp_path.iterdir()) == []
    assert not any(str(tmp_path) in str(process.info) for process in psutil.process_iter(["cmdline"]))


@pytest.mark.parametrize(
    ("data", "mode", "cause"),
    [
        ({}, "HEAD", "no public keys"),
        ({"a.pub": SshKey().public}, "HEAD", "ends in .sshpub"),
        ({"a.sshpub": b"words"}, "HEAD", "not a list of SSH public keys"),
        ({"a.sshpub": SshKey().private()}, "HEAD", "holds a private key"),
        ({"a.sshpub": SshKey().public}, "tag", "not a verification mode"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unusable_settings(refusal, data, mode, cause):
    assert cause in refusal(Verification.from_secret, data, mode=mode, name="ns/keys")
