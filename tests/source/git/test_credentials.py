import os
import subprocess
import sys
import threading

import psutil
import pytest
import trustme
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from gitops.source.git.credentials import GitCredentials
from gitops.source.git.repository import GitRef
from tests.support.git_servers import HttpsGitServer, SshKey
from tests.support.waiting import eventually

CANARY = "canary-0f3a9c"


@pytest.fixture
def repo(git_repo):
    git_repo.commit({"a": "1"})
    return git_repo


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ({"githubAppID": b"1", "githubAppPrivateKey": CANARY.encode()}, "GitHub App keys are not supported"),
        ({"token": CANARY.encode()}, "has no Git credentials"),
        ({"tls.key": CANARY.encode()}, "needed together"),
        ({"tls.crt": b"x", "tls.key": CANARY.encode()}, "not a PEM certificate"),
        ({"caFile": CANARY.encode()}, "not a PEM certificate"),
        ({"bearerToken": f"{CANARY}\nHost: other".encode()}, "bearerToken is not one line"),
        ({"password": CANARY.encode() + b"\xff"}, "password is not one line"),
    ],
)
def test_an_unusable_secret_is_named_and_never_quoted(refusal, data, cause):
    message = refusal(GitCredentials.from_secret, data, name="ns/auth")
    assert cause in message and "ns/auth" in message and CANARY not in message


def test_credentials_are_a_key_and_show_nothing():
    one, same, other = (
        GitCredentials.from_secret({"username": b"me", "password": word.encode()}, name="auth")
        for word in (CANARY, f"\ufeff{CANARY}\r\n", "other")
    )
    assert len({one, same, other}) == 2
    assert repr(one) == "GitCredentials(name='auth')"


@pytest.mark.parametrize(("kind", "key"), [("login", "password"), ("token", "bearerToken")])
def test_https_logins(repo, https_git, source, refusal, kind, key):
    setattr(https_git, kind, f"me:{CANARY} $'é" if kind == "login" else CANARY)
    url, secret = https_git.url_of(repo), https_git.secret()
    assert source(url, secret).fetch().read("a") == b"1"
    message = refusal(source(url, secret | {key: f"{CANARY}-wrong".encode()}).fetch)
    assert "refused the login" in message and "ns/auth" in message and CANARY not in message
    assert "asks for a login" in refusal(source(url, {"caFile": secret["ca.crt"]}).fetch)


def test_the_servers_certificate_is_checked_whatever_the_environment(
    repo, https_git, source, refusal, monkeypatch
):
    monkeypatch.setenv("GIT_SSL_NO_VERIFY", "1")
    wrong = {"ca.crt": trustme.CA().cert_pem.bytes(), "caFile": https_git.secret()["ca.crt"]}
    assert "certificate" in refusal(source(https_git.url_of(repo), wrong).fetch)


def test_a_client_certificate(repo, git_clients, tmp_path_factory, source, refusal):
    with HttpsGitServer(tmp_path_factory.getbasetemp(), wants_certificate=True) as server:
        url, secret = server.url_of(repo), server.secret()
        assert source(url, secret).fetch().read("a") == b"1"
        assert "cannot fetch" in refusal(source(url, {"ca.crt": secret["ca.crt"]}).fetch)
        mixed = secret | {"tls.key": server.secret()["tls.key"]}
        assert "tls.key is not the key of tls.crt" in refusal(source, url, mixed)


@pytest.mark.parametrize("secret", [{"bearerToken": b"t0ken"}, {"username": b"me", "password": b"s3cret"}])
def test_a_redirect_takes_no_login_to_another_server(repo, web, served, https_git, source, refusal, secret):
    https_git.login = "me:s3cret"
    target = {"Location": f"{https_git.url_of(repo)}/info/refs?service=git-upload-pack"}
    web.routes["/moved/info/refs"] = lambda request: request.answer(302, target)
    secret = secret | {"ca.crt": https_git.secret()["ca.crt"]}
    assert "redirects" in refusal(source(f"{web.url}/moved", secret).fetch)
    assert not any(headers["Authorization"] for _, headers in https_git.requests)


def test_what_a_server_echoes_is_redacted(web, source, refusal):
    def echo(request):
        line = b"ERR " + b"x" * 270 + request.headers["Authorization"].encode()
        kind = {"Content-Type": "application/x-git-upload-pack-advertisement"}
        request.answer(200, kind, b"%04x%b" % (len(line) + 4, line))

    web.routes["/echo/info/refs"] = echo
    message = refusal(source(f"{web.url}/echo", {"bearerToken": CANARY.encode()}).fetch)
    assert "Bearer ***" in message


@pytest.mark.parametrize(
    ("make", "form", "passphrase"),
    [
        (lambda: None, "PKCS8", None),
        (lambda: None, "OpenSSH", b"open sesame"),
        (lambda: ec.generate_private_key(ec.SECP384R1()), "PKCS8", b"open sesame"),
        (lambda: rsa.generate_private_key(65537, 2048), "TraditionalOpenSSL", None),
    ],
)
def test_ssh_keys_in_each_format(repo, ssh_git, source, refusal, make, form, passphrase):
    identity = ssh_git.authorize(SshKey(make())).private(form=form, passphrase=passphrase)
    secret = {key: text.replace(b"\n", b"\r\n") for key, text in ssh_git.secret().items()}
    secret["identity"] = identity.replace(b"\n", b"\r\n").rstrip()
    url = ssh_git.url_of(repo).replace("git@", "")
    assert source(url, secret | {"password": passphrase or b"unused"}).fetch().read("a") == b"1"
    if passphrase:
        assert "there is no password" in refusal(source(url, secret).fetch)
        assert "not the passphrase" in refusal(source(url, secret | {"password": b"wrong"}).fetch)


def test_ssh_failures_name_their_cause(repo, ssh_git, source, refusal):
    url, secret = ssh_git.url_of(repo), ssh_git.secret()
    for change, cause in [
        ({"identity": SshKey().private()}, "refused the login"),
        ({"identity": ssh_git.key.public}, "identity is not an RSA"),
        ({"identity": b""}, "needs the key identity"),
        ({"known_hosts": b""}, "needs the key known_hosts"),
        ({"known_hosts": b"other.invalid " + ssh_git.host_key.public}, "host key is not in known_hosts"),
        ({"known_hosts": b"@revoked " + secret["known_hosts"]}, "host key is revoked"),
    ]:
        assert cause in refusal(source(url, secret | change).fetch)
    follower = source(url, secret)
    follower.fetch()
    ssh_git.change_host_key()
    assert "host key has changed" in refusal(follower.fetch)


def test_a_force_push_and_a_corrupt_clone_over_ssh(repo, ssh_git, source, slots):
    follower = source(ssh_git.url_of(repo), ssh_git.secret(), GitRef(branch="main"))
    follower.fetch()
    repo.git("commit", "--amend", "--message", "Rewrite")
    repo.commit({"a": "2"})
    unread = follower.fetch()
    for pack in slots()[0].glob("objects/pack/*.pack"):
        pack.unlink()
    (slots()[0] / "shallow.lock").touch()
    assert unread.read("a") == b"2"


def test_a_kill_during_a_fetch_leaves_no_secret_anywhere(repo, https_git, cache, tmp_path):
    """The request is held, so that every process is looked at while it has the secrets."""
    https_git.token = CANARY
    client = https_git.authority.issue_cert("client.invalid")
    secret = https_git.secret() | {
        "tls.crt": client.cert_chain_pems[0].bytes(),
        "tls.key": client.private_key_pem.bytes(),
    }
    release = threading.Event()
    path = https_git.url_of(repo).removeprefix(https_git.url) + "/git-upload-pack"
    https_git.routes[path] = lambda _: release.wait(120)
    script = """
import ast, logging, sys
from gitops.source.git.credentials import GitCredentials
from gitops.source.git.repository import GitRef, GitSource
logging.basicConfig(level="DEBUG")
credentials = GitCredentials.from_secret(ast.literal_eval(input()), name="auth")
GitSource(sys.argv[1], GitRef(commit=sys.argv[2]), credentials=credentials).fetch()
"""
    command = [sys.executable, "-c", script, https_git.url_of(repo), repo.git("rev-parse", "HEAD")]
    env = os.environ | {"TMPDIR": str(tmp_path), "HOME": str(tmp_path)}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, env=env) as process:
        try:
            process.stdin.write(f"{secret}\n".encode())
            process.stdin.flush()
            eventually(lambda: any(asked == path for asked, _ in https_git.requests))
            arguments = [child.cmdline() for child in psutil.Process(process.pid).children(recursive=True)]
        finally:
            process.kill()
            release.set()
        log = process.stderr.read()
    files = [file.read_bytes() for file in (*cache.rglob("*"), *tmp_path.rglob("*")) if file.is_file()]
    assert "fetch" in str(arguments) and b"fetch" in log
    assert not any(word in f"{arguments} {log} {files}" for word in (CANARY, "PRIVATE KEY"))


def test_a_clone_made_with_secrets_goes_with_its_process(repo, web, served, slots):
    script = "import sys; from gitops.source.git.repository import GitSource; GitSource(sys.argv[1]).fetch()"
    for login, kept in (("me:s3cret@", 0), ("", 1)):
        subprocess.run([sys.executable, "-c", script, served(repo).replace("//", f"//{login}")], check=True)
        assert len(slots()) == kept
