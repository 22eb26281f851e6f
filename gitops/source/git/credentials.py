"""The keys of a Flux Git Secret."""

import codecs
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

from gitops.manifest.errors import GitopsError

_KEYS = ("username", "password", "bearerToken", "ca.crt", "caFile", "tls.crt", "tls.key")
_SSH_KEYS = ("identity", "known_hosts")


@dataclass(frozen=True, kw_only=True)
class GitCredentials:
    """`name` is the Secret's, for messages. Which of the rest count depends on the URL's scheme."""

    name: str
    username: str = field(default="", repr=False)
    password: str = field(default="", repr=False)
    bearer_token: str = field(default="", repr=False)
    authority: bytes = field(default=b"", repr=False)
    certificate: bytes = field(default=b"", repr=False)
    certificate_key: bytes = field(default=b"", repr=False)
    identity: bytes = field(default=b"", repr=False)
    known_hosts: bytes = field(default=b"", repr=False)

    @classmethod
    def from_secret(cls, data: Mapping[str, bytes], *, name: str) -> Self:
        """`data` is decoded. Other keys, `identity.pub` among them, are not needed."""
        values = {key: plain_lines(data.get(key, b"")) for key in (*_KEYS, *_SSH_KEYS)}
        has_login = any(values[key] for key in ("password", "bearerToken", "identity"))
        if not has_login and any(key.startswith("githubApp") for key in data):
            raise secret_error(
                name,
                "GitHub App keys are not supported",
                hint="use a deploy key (identity, known_hosts) or a token (username, password)",
            )
        if not any(values.values()):
            raise secret_error(name, "it has no Git credentials", hint="its keys may be " + ", ".join(values))
        credentials = cls(
            name=name,
            username=_one_line(values, "username", name),
            password=_one_line(values, "password", name),
            bearer_token=_one_line(values, "bearerToken", name),
            authority=values["ca.crt"] or values["caFile"],
            certificate=values["tls.crt"],
            certificate_key=values["tls.key"],
            identity=values["identity"],
            known_hosts=values["known_hosts"],
        )
        if credentials.authority or credentials.certificate or credentials.certificate_key:
            credentials._check_certificates()
        return credentials

    @cached_property
    def unlocked_identity(self) -> bytes:
        """In OpenSSH's format with no passphrase. Flux writes PKCS #8, which ssh reads only in part."""
        from cryptography.exceptions import UnsupportedAlgorithm
        from cryptography.hazmat.primitives import serialization as keys

        is_openssh = b"BEGIN OPENSSH PRIVATE KEY" in self.identity
        load = keys.load_ssh_private_key if is_openssh else keys.load_pem_private_key
        cause = "identity is not an RSA, ECDSA or Ed25519 private key"
        try:
            try:
                key = load(self.identity, None)
            except TypeError:
                if not self.password:
                    raise self.error("identity has a passphrase, and there is no password") from None
                cause = "password is not the passphrase of identity"
                key = load(self.identity, self.password.encode())
            return key.private_bytes(keys.Encoding.PEM, keys.PrivateFormat.OpenSSH, keys.NoEncryption())
        except (ValueError, UnsupportedAlgorithm):
            raise self.error(cause) from None

    def error(self, cause: str, *, hint: str | None = None) -> GitopsError:
        return secret_error(self.name, cause, hint=hint)

    def _check_certificates(self) -> None:
        from cryptography.exceptions import UnsupportedAlgorithm
        from cryptography.hazmat.primitives.serialization import load_pem_private_key
        from cryptography.x509 import load_pem_x509_certificates

        if bool(self.certificate) != bool(self.certificate_key):
            raise self.error("tls.crt and tls.key are needed together")
        if self.authority and b"-----BEGIN CERTIFICATE-----" not in self.authority:
            raise self.error("ca.crt or caFile is not a PEM certificate")
        if not self.certificate:
            return
        try:
            certified = load_pem_x509_certificates(self.certificate)[0].public_key()
            matches = certified == load_pem_private_key(self.certificate_key, None).public_key()
        except (TypeError, ValueError, UnsupportedAlgorithm):
            raise self.error("tls.crt and tls.key are not a PEM certificate and an unencrypted key") from None
        if not matches:
            raise self.error("tls.key is not the key of tls.crt")


def plain_lines(value: bytes) -> bytes:
    """Without what an editor adds: a BOM, CRLF and blank lines at the end. Empty, or ends in one newline."""
    text = value.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n").rstrip(b"\n")
    return text + b"\n" if text else b""


def secret_error(name: str, cause: str, *, hint: str | None = None) -> GitopsError:
    return GitopsError(f"the Secret {name} is not usable: {cause}", hint=hint)


def _one_line(values: Mapping[str, bytes], key: str, name: str) -> str:
    line = values[key].removesuffix(b"\n")
    try:
        if not re.search(rb"[\x00-\x08\x0a-\x1f\x7f]", line):
            return line.decode()
    except UnicodeDecodeError:
        pass
    raise secret_error(name, f"{key} is not one line of UTF-8 text")
