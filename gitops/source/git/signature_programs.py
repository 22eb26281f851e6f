"""Asks gpg or ssh-keygen about one signature. Each runs in a folder of its own, which holds nothing secret.

A fault is the rest of a sentence about the commit or the tag. None means that the signature is good.
"""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from gitops.manifest.deadline import Deadline
from gitops.manifest.errors import GitopsError

_BAD = "has a bad signature: it does not match the content"
_UNREADABLE = "has a signature that cannot be checked: it is damaged, or of an unsupported kind"
_UNTRUSTED = "is signed by the key {}, which is not trusted"

# By the status lines of GnuPG's doc/DETAILS. Its exit status is 0 for an expired or revoked key.
_OPENPGP_FAULTS = {
    "BADSIG": _BAD,
    "REVKEYSIG": "is signed by the key {}, which was revoked",
    "EXPKEYSIG": "is signed by the key {}, which has expired",
    "EXPSIG": "has a signature by the key {} that has expired",
    "NO_PUBKEY": _UNTRUSTED,
}
_UNREAD_KEYS = re.compile(rb"^gpg: (import from .* failed|CRC error|no valid OpenPGP data)", re.MULTILINE)
_GPG_OPTIONS = (
    "--batch",
    "--no-options",
    "--no-autostart",
    "--disable-dirmngr",
    "--no-auto-key-retrieve",
    "--trust-model=always",
    "--status-fd=1",
)


def openpgp_fault(signed: bytes, signature: bytes, keys: Sequence[bytes], deadline: Deadline) -> str | None:
    # Twice, because a revocation counts only once its key is known.
    with _folder(signature=signature, keys=b"".join(keys) * 2) as home:
        gpg = ["gpg", f"--homedir={home}", *_GPG_OPTIONS]
        imported = _run([*gpg, "--import", "keys"], b"", home, deadline)
        answer = _run([*gpg, "--verify", "signature", "-"], signed, home, deadline)
    # Going on without a damaged entry could drop a revocation.
    if keys and (imported.returncode < 0 or _UNREAD_KEYS.search(imported.stderr)):
        return "cannot be checked: one of the OpenPGP public keys is damaged"
    statuses = dict(re.findall(r"(?m)^\[GNUPG:\] (\w+) (\w+)", answer.stdout.decode(errors="replace")))
    # A key that is both expired and revoked is reported as expired alone, which is refused all the same.
    for status, fault in _OPENPGP_FAULTS.items():
        if status in statuses:
            return fault.format(statuses[status])
    return None if answer.returncode == 0 and {"GOODSIG", "VALIDSIG"} <= statuses.keys() else _UNREADABLE


def ssh_fault(signed: bytes, signature: bytes, keys: Sequence[bytes], deadline: Deadline) -> str | None:
    about = ("-n", "git", "-s", "signature")
    with _folder(signature=signature, signers=b"".join(b"trusted %b\n" % key for key in keys)) as home:
        verify = ["ssh-keygen", "-Y", "verify", *about, "-f", "signers", "-I", "trusted"]
        if _run(verify, signed, home, deadline).returncode == 0:
            return None
        by_anyone = _run(["ssh-keygen", "-Y", "check-novalidate", *about], signed, home, deadline)
    if by_anyone.returncode == 0 and (key := re.search(rb"SHA256:[\w+/]+", by_anyone.stdout)):
        return _UNTRUSTED.format(key[0].decode())
    return _BAD if b"incorrect signature" in by_anyone.stderr else _UNREADABLE


@contextmanager
def _folder(**files: bytes) -> Iterator[str]:
    try:
        with tempfile.TemporaryDirectory(prefix="gitops-") as folder:
            for name, content in files.items():
                Path(folder, name).write_bytes(content)
            yield folder
    except OSError as error:
        raise GitopsError(f"cannot check a signature in a temporary folder: {error.strerror}") from error


def _run(
    command: list[str], stdin: bytes, home: str, deadline: Deadline
) -> subprocess.CompletedProcess[bytes]:
    env = {"PATH": os.environ.get("PATH", os.defpath), "HOME": home, "LC_ALL": "C"}
    try:
        return subprocess.run(
            command, input=stdin, capture_output=True, cwd=home, env=env, timeout=deadline.remaining()
        )
    except FileNotFoundError:
        raise GitopsError(f"checking the signature needs {command[0]}, which is not on PATH") from None
    except subprocess.TimeoutExpired:
        raise deadline.missed() from None
