"""Real Git servers on loopback that want a login, and keys that sign commits.

Each `secret()` is the decoded data of a Flux Secret.
"""

import os
import socketserver
import ssl
import subprocess
import tempfile
import threading
from pathlib import Path

import pytest
import trustme
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from gitops.sandbox.install import Package, install
from tests.support.web_server import Request, WebServer

# For `from tests.support.git_servers import *` in a conftest.
__all__ = [
    "git_client_folders",
    "git_clients",
    "https_git",
    "openpgp_signer",
    "ssh_git",
    "ssh_signer",
    "sshd",
]

NSS_WRAPPER = Package("nss_wrapper", "1.1.16")


class SshKey:
    def __init__(self, key=None):
        self.key = key or Ed25519PrivateKey.generate()
        self.public = self.key.public_key().public_bytes(
            serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH
        )

    def private(self, *, form="OpenSSH", passphrase=None):
        """`form` may be PKCS8, as Flux writes, or TraditionalOpenSSL."""
        lock = serialization.BestAvailableEncryption(passphrase) if passphrase else None
        form = getattr(serialization.PrivateFormat, form)
        return self.key.private_bytes(serialization.Encoding.PEM, form, lock or serialization.NoEncryption())

    def save(self, path):
        path.touch(0o600)
        path.write_bytes(self.private())
        return path


class HttpsGitServer(WebServer):
    """git-http-backend behind TLS. Set `login` ("name:password") or `token` to ask for one."""

    def __init__(self, git_root, *, wants_certificate=False):
        self.authority = trustme.CA()
        self.token = None
        self.wants_certificate = wants_certificate
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.authority.issue_cert("127.0.0.1").configure_cert(context)
        if wants_certificate:
            self.authority.configure_trust(context)
            context.verify_mode = ssl.CERT_REQUIRED
        super().__init__(git_root, tls=context)
        self.RequestHandlerClass = _TokenRequest

    def url_of(self, repo):
        return f"{self.url}/{repo.remote.relative_to(self.git_root)}"

    def secret(self):
        data = {"ca.crt": self.authority.cert_pem.bytes()}
        if self.login:
            data["username"], data["password"] = self.login.encode().split(b":", 1)
        if self.token:
            data["bearerToken"] = self.token.encode()
        if self.wants_certificate:
            client = self.authority.issue_cert("client.invalid")
            data |= {"tls.crt": client.cert_chain_pems[0].bytes(), "tls.key": client.private_key_pem.bytes()}
        return data


class _TokenRequest(Request):
    def do_GET(self):  # noqa: N802
        if self.server.token and self.headers["Authorization"] != f"Bearer {self.server.token}":
            self.answer(401, {"WWW-Authenticate": "Bearer"})
        else:
            super().do_GET()


class SshGitServer(socketserver.ThreadingTCPServer):
    """OpenSSH's sshd, started for each connection as inetd would. It lets in `key`, for git-upload-pack."""

    def __init__(self, sshd, nss_wrapper, folder):
        super().__init__(("127.0.0.1", 0), None)
        self.folder = folder
        self.port = self.server_address[1]
        self.connections = 0
        self.change_host_key()
        self.key = self.authorize(SshKey())
        settings = {
            "AuthorizedKeysFile": folder / "authorized_keys",
            "HostKey": folder / "host_key",
            "KbdInteractiveAuthentication": "no",
            "PasswordAuthentication": "no",
            "StrictModes": "no",
            "AcceptEnv": "GIT_PROTOCOL",
            "SetEnv": f'"PATH={os.environ["PATH"]}"',
            "DisableForwarding": "yes",
            "ForceCommand": 'git shell -c "$SSH_ORIGINAL_COMMAND"',
        }
        (folder / "config").write_text("".join(f"{name} {value}\n" for name, value in settings.items()))
        self._environment = _accounts(nss_wrapper, folder)
        self._command = [sshd, "-i", "-f", folder / "config", "-E", folder / "log"]
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def url_of(self, repo):
        return f"ssh://git@127.0.0.1:{self.port}{repo.remote}"

    def secret(self):
        known_hosts = b"[127.0.0.1]:%d %b\n" % (self.port, self.host_key.public)
        identity = self.key.private(form="PKCS8")
        return {"identity": identity, "identity.pub": self.key.public, "known_hosts": known_hosts}

    def authorize(self, key):
        """Let in this key, and no other."""
        (self.folder / "authorized_keys").write_bytes(key.public + b"\n")
        return key

    def change_host_key(self):
        self.host_key = SshKey()
        self.host_key.save(self.folder / "host_key")

    def finish_request(self, request, client_address):
        self.connections += 1
        subprocess.run(self._command, stdin=request, stdout=request, env=self._environment, timeout=120)

    def server_close(self):
        self.shutdown()
        super().server_close()


def _accounts(nss_wrapper, folder):
    """An environment in which sshd finds ourselves as "git", and the account that it needs under root."""
    (folder / "passwd").write_text(
        f"git:*:{os.getuid()}:{os.getgid()}::{folder}:/bin/sh\nsshd:*:65534:65534::/:/bin/false\n"
    )
    (folder / "group").write_text(f"git:*:{os.getgid()}:\n")
    if os.getuid() == 0:
        # Under root, sshd locks itself into an empty folder. conda-forge's and Debian's differ in which.
        for jail in ("/var/empty", "/run/sshd"):
            os.makedirs(jail, 0o755, exist_ok=True)
    return {
        "LD_PRELOAD": str(nss_wrapper),
        "NSS_WRAPPER_PASSWD": str(folder / "passwd"),
        "NSS_WRAPPER_GROUP": str(folder / "group"),
    }


class OpenPgpSigner:
    """One key in a GnuPG home of its own. `options` go to git, before `commit -S` or `tag -s`."""

    entry = "author.asc"

    def __init__(self, gpg, home):
        self._gpg, self.home = gpg, Path(home)
        self.program = self.home / "gpg"
        self.program.write_text(f'#!/bin/sh\nexec "{gpg}" --homedir "{home}" --batch "$@"\n')
        self.program.chmod(0o755)
        self.gpg("--passphrase=", "--quick-generate-key", "test@example.invalid", "ed25519", "sign", "never")
        self.options = ["-c", f"gpg.program={self.program}", "-c", "user.signingKey=test@example.invalid"]

    def gpg(self, *args, **options):
        return subprocess.run([self.program, *args], capture_output=True, check=True, **options).stdout

    def secret(self):
        return {self.entry: self.gpg("--export", "--armor")}

    def close(self):
        subprocess.run([self._gpg.with_name("gpgconf"), "--homedir", self.home, "--kill", "all"], check=True)


class SshSigner:
    entry = "author.sshpub"

    def __init__(self, folder):
        self.key = SshKey()
        self.options = ["-c", "gpg.format=ssh", "-c", f"user.signingKey={self.key.save(folder / 'key')}"]

    def secret(self):
        return {self.entry: self.key.public + b" author\n"}


def signed_commit(repo, signer, files):
    """Like `repo.commit`."""
    repo.commit(files)
    repo.git(*signer.options, "commit", "--amend", "--allow-empty", "--no-edit", "--gpg-sign")
    repo.git("push", "--force", "origin", "HEAD")
    return repo.git("rev-parse", "HEAD")


@pytest.fixture(scope="session")
def git_client_folders(tool):
    return [str(tool("ssh").parent), str(tool("gpg").parent)]


@pytest.fixture
def git_clients(git_client_folders, monkeypatch):
    """Puts ssh, ssh-keygen and gpg on PATH, and takes any proxy out of the way of loopback."""
    monkeypatch.setenv("PATH", os.pathsep.join([os.environ["PATH"], *git_client_folders]))
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def https_git(git_clients, tmp_path_factory):
    with HttpsGitServer(tmp_path_factory.getbasetemp()) as server:
        yield server


@pytest.fixture(scope="session")
def sshd(tool):
    """Got before any test moves the cache, which holds the installed tools."""
    return tool("sshd"), install(
        NSS_WRAPPER, program="nss_wrapper.pl"
    ).parent.parent / "lib/libnss_wrapper.so"


@pytest.fixture
def ssh_git(git_clients, sshd, tmp_path_factory):
    with SshGitServer(*sshd, tmp_path_factory.mktemp("sshd")) as server:
        yield server


@pytest.fixture
def openpgp_signer(git_clients, tool):
    # Not under tmp_path, which may be too long for the agent's socket.
    with tempfile.TemporaryDirectory() as home:
        signer = OpenPgpSigner(tool("gpg"), home)
        yield signer
        signer.close()


@pytest.fixture
def ssh_signer(git_clients, tmp_path_factory):
    return SshSigner(tmp_path_factory.mktemp("signer"))
