"""Which signatures a source must carry, and whose."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from gitops.manifest.deadline import Deadline
from gitops.manifest.errors import GitopsError
from gitops.source.git.credentials import plain_lines, secret_error
from gitops.source.git.signature_programs import openpgp_fault, ssh_fault

MODES = ("HEAD", "head", "Tag", "TagAndHEAD")

_SSH_KEY = re.compile(rb"(?:^|\s)((?:ssh|ecdsa|sk)-\S+)\s+(AAAA[A-Za-z0-9+/=]+)(?:\s|$)")
_SIGNATURE_HEADER = re.compile(rb"^(gpgsig(?:-sha256)?) (.*\n(?: .*\n)*)", re.MULTILINE)
_SIGNATURE_START = re.compile(
    rb"^-----BEGIN (?:PGP SIGNATURE|SSH SIGNATURE|SIGNED MESSAGE)-----", re.MULTILINE
)


@dataclass(frozen=True, kw_only=True)
class Verification:
    """`name` is the Secret's, for messages."""

    name: str
    mode: str
    openpgp_keys: tuple[bytes, ...] = field(repr=False)
    ssh_keys: tuple[bytes, ...] = field(repr=False)

    @classmethod
    def from_secret(cls, data: Mapping[str, bytes], *, mode: str = "HEAD", name: str) -> Self:
        """As in Flux, `*.sshpub` holds SSH public keys, and every other entry armored OpenPGP keys."""
        if mode not in MODES:
            raise GitopsError(f"{mode!r} is not a verification mode", hint="use HEAD, Tag or TagAndHEAD")
        openpgp_keys, ssh_keys = [], []
        for entry in sorted(data):
            text = plain_lines(data[entry])
            if b"PRIVATE KEY" in text:
                raise secret_error(name, f"{entry} holds a private key", hint="give the public key alone")
            if entry.endswith(".sshpub"):
                lines = [line for line in map(bytes.strip, text.splitlines()) if line[:1] not in b"#"]
                found = list(filter(None, map(_SSH_KEY.search, lines)))
                if len(found) < len(lines):
                    raise secret_error(name, f"{entry} is not a list of SSH public keys")
                ssh_keys += [b" ".join(key.groups()) for key in found]
            elif b"-----BEGIN PGP PUBLIC KEY BLOCK-----" in text:
                openpgp_keys.append(text)
            elif text:
                raise secret_error(
                    name,
                    f"{entry} is not an armored OpenPGP public key",
                    hint="use gpg --export --armor, or a name that ends in .sshpub for SSH keys",
                )
        if not openpgp_keys and not ssh_keys:
            raise secret_error(name, "it has no public keys")
        mode = "HEAD" if mode == "head" else mode
        return cls(name=name, mode=mode, openpgp_keys=tuple(openpgp_keys), ssh_keys=tuple(ssh_keys))

    @property
    def of_commit(self) -> bool:
        return self.mode != "Tag"

    @property
    def of_tag(self) -> bool:
        return self.mode != "HEAD"

    def check_commit(self, commit: str, content: bytes, deadline: Deadline) -> None:
        """`content` is the commit object, as `git cat-file` gives it."""
        end = content.find(b"\n\n") + 1 or len(content)
        headers, message = content[:end], content[end:]
        own = b"gpgsig" if len(commit) == 40 else b"gpgsig-sha256"
        folded = b"".join(value for header, value in _SIGNATURE_HEADER.findall(headers) if header == own)
        signed = _SIGNATURE_HEADER.sub(b"", headers) + message
        self._check(f"the commit {commit}", signed, folded.replace(b"\n ", b"\n"), deadline)

    def check_tag(self, tag: str, content: bytes | None, deadline: Deadline, *, same_name: bool) -> None:
        """`content` is None for a lightweight tag.

        `same_name` refuses an old release that was pushed again under a higher version.
        """
        content = content or b""
        start = max((found.start() for found in _SIGNATURE_START.finditer(content)), default=len(content))
        self._check(f"the tag {tag}", content[:start], content[start:], deadline)
        if same_name and f"tag {tag}".encode() not in content.partition(b"\n\n")[0].split(b"\n"):
            raise GitopsError(f"the tag {tag} was signed under another name")

    def _check(self, what: str, signed: bytes, signature: bytes, deadline: Deadline) -> None:
        fault: str | None
        if not signature:
            fault = "is not signed"
        elif signature.startswith(b"-----BEGIN PGP SIGNATURE-----"):
            fault = openpgp_fault(signed, signature, self.openpgp_keys, deadline)
        elif signature.startswith(b"-----BEGIN SSH SIGNATURE-----"):
            fault = ssh_fault(signed, signature, self.ssh_keys, deadline)
        else:
            fault = "has a signature that is neither OpenPGP nor SSH"
        if fault:
            raise GitopsError(
                f"{what} {fault}", hint=f"it needs a valid signature by a key in the Secret {self.name}"
            )
