import json
import os
import shlex
import subprocess
import tempfile

import pytest

from gitops.sops.keyring import Keyring
from tests.sops.fleet import fleet  # noqa: F401
from tests.support.sops import AgeKey


class PgpKey:
    """Made and used by the real gpg, in a home of its own."""

    def __init__(self, tool, home, algorithm, passphrase=""):
        self.home = home
        self._sops = tool("sops")
        self._env = {"PATH": f"{tool('gpg').parent}{os.pathsep}{os.environ['PATH']}", "GNUPGHOME": home}
        gpg = [tool("gpg"), "--batch", "--pinentry-mode", "loopback", "--passphrase", passphrase]
        owner = f"{algorithm}-{os.urandom(4).hex()}@example.com"
        usage = "default" if algorithm == "future-default" else "encr"
        self._run(*gpg, "--quick-generate-key", owner, algorithm, usage, "never")
        listing = self._run(*gpg, "--list-keys", "--with-colons", owner)
        self.public = next(line for line in listing.splitlines() if line.startswith("fpr:")).split(":")[9]
        self.private = self._run(*gpg, "--export-secret-keys", "--armor", owner)

    def encrypt(self, text, kind="yaml", fields=None, *, before=()):
        recipients = ",".join(key.public for key in (*before, self))
        options = [
            "--input-type",
            kind,
            "--output-type",
            kind,
            *(["--encrypted-regex", fields] * bool(fields)),
        ]
        return self._run(self._sops, "--encrypt", "--pgp", recipients, *options, "/dev/stdin", input=text)

    def _run(self, *command, input=None):
        return subprocess.run(
            command, input=input, env=self._env, capture_output=True, text=True, check=True
        ).stdout


@pytest.fixture(scope="session")
def new_pgp_key(tool):
    # The path of the agent's socket must be short, which pytest's folders are not.
    with tempfile.TemporaryDirectory() as home:
        yield lambda algorithm="future-default", passphrase="": PgpKey(tool, home, algorithm, passphrase)
        subprocess.run([tool("gpgconf"), "--homedir", home, "--kill", "all"], check=True)


@pytest.fixture(scope="session")
def pgp(new_pgp_key):
    return new_pgp_key()


@pytest.fixture(scope="session")
def age(tool):
    return AgeKey(tool)


@pytest.fixture
def keyring():
    keyring = Keyring()
    yield keyring
    keyring.close()


class Spy:
    """Stands first on PATH as `sops`, and notes what each process is given."""

    def __init__(self, folder):
        self.folder = folder

    def install(self, program):
        """The document goes on to `program`."""
        script = self.folder / "sops"
        notes = shlex.quote(str(self.folder))
        script.write_text(f'#!/bin/sh\nenv > {notes}/$$.env\ntee {notes}/$$.in | {program} "$@"\n')
        script.chmod(0o755)

    @property
    def starts(self):
        return len(list(self.folder.glob("*.env")))

    @property
    def documents(self):
        return [text for path in self.folder.glob("*.in") if (text := path.read_text())]

    @property
    def metadata(self):
        (document,) = self.documents
        return json.loads(document)["sops"]

    @property
    def environment(self):
        (path,) = self.folder.glob("*.env")
        return dict(line.partition("=")[::2] for line in path.read_text().splitlines())


@pytest.fixture
def spy(tool, tmp_path_factory, monkeypatch):
    spy = Spy(tmp_path_factory.mktemp("spy"))
    spy.install(shlex.quote(str(tool("sops"))))
    monkeypatch.setenv("PATH", f"{spy.folder}{os.pathsep}{os.environ['PATH']}")
    return spy
