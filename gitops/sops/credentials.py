"""Reads the entries of a Flux decryption Secret. No error quotes one."""

import base64
import binascii
import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from gitops.manifest.errors import GitopsError
from gitops.manifest.yaml import read_documents, source_text

_AGE_KEY = re.compile(r"AGE-SECRET-KEY-(1[0-9A-Z]{58}|PQ-1[0-9A-Z]+)")
_PGP_BLOCK = re.compile(r"-----BEGIN PGP (PRIVATE|PUBLIC) KEY BLOCK-----([^-]*(?:-(?!----)[^-]*)*)-----END")
_PGP_SECRET_KEY_TAGS = (b"\x94", b"\x95", b"\x96", b"\xc5")
# The other types have Google's library read a file, call an address or run a program for the identity.
_SELF_CONTAINED_GCP_TYPES = ("service_account", "authorized_user")


@dataclass
class Credentials:
    """What a Secret holds, in the form that sops takes. `ambient` allows the pod's identity."""

    ambient: bool
    kinds: set[str] = field(default_factory=set)
    environment: dict[str, str] = field(default_factory=dict, repr=False)
    files: dict[str, bytes] = field(default_factory=dict, repr=False)
    pgp_keys: bytes = field(default=b"", repr=False)

    def add(self, name: str, content: bytes) -> None:
        """As in Flux, an entry with any other name is ignored."""
        if known := _ENTRIES.get(name) or _ENTRIES.get(f"*.{name.rpartition('.')[2]}" if "." in name else ""):
            kind, read = known
            read(self, content)
            self.kinds.add(kind)


def _age(into: Credentials, content: bytes) -> None:
    lines = [line for line in map(str.strip, _text(content).splitlines()) if line and line[0] != "#"]
    if any(line.startswith("AGE-PLUGIN-") for line in lines):
        raise GitopsError("is the identity of an age plugin, which would run a program")
    if not lines or not all(map(_AGE_KEY.fullmatch, lines)):
        raise GitopsError("is not an age private key", hint="it should be what `age-keygen` writes")
    into.environment["SOPS_AGE_KEY"] = "\n".join([*into.environment.get("SOPS_AGE_KEY", "").split(), *lines])


def _pgp(into: Credentials, content: bytes) -> None:
    if content.startswith(_PGP_SECRET_KEY_TAGS):
        into.pgp_keys += content
        return
    blocks = _PGP_BLOCK.findall(content.decode(errors="replace"))
    keys = [_without_armor(body) for kind, body in blocks if kind == "PRIVATE"]
    if not blocks or not all(key.startswith(_PGP_SECRET_KEY_TAGS) for key in keys):
        raise GitopsError(
            "is not a PGP key", hint="it should be what `gpg --export-secret-keys --armor` writes"
        )
    into.pgp_keys += b"".join(keys)


def _without_armor(body: str) -> bytes:
    # Headers have a colon, and the checksum starts with an equals sign.
    lines = [line for line in map(str.strip, body.splitlines()) if not re.fullmatch(r"=\S{4}|.*:.*", line)]
    try:
        return base64.b64decode("".join(lines), validate=True)
    except (binascii.Error, ValueError):
        return b""


def _vault(into: Credentials, content: bytes) -> None:
    token = _text(content).strip()
    if not token:
        raise GitopsError("is empty")
    into.environment["VAULT_TOKEN"] = token


def _aws(into: Credentials, content: bytes) -> None:
    fields = _fields(content)
    if not fields.keys() >= {"aws_access_key_id", "aws_secret_access_key"}:
        raise GitopsError("needs aws_access_key_id and aws_secret_access_key")
    for name in ("aws_access_key_id", "aws_secret_access_key", "aws_session_token"):
        into.environment[name.upper()] = fields.get(name, "")


def _azure(into: Credentials, content: bytes) -> None:
    fields = _fields(content)
    variables = {"AZURE_TOKEN_CREDENTIALS": "EnvironmentCredential"}
    names = {"authorityhost": "AUTHORITY_HOST", "tenantid": "TENANT_ID", "clientid": "CLIENT_ID"}
    if fields.keys() >= {"tenantid", "clientid", "clientsecret"}:
        names["clientsecret"] = "CLIENT_SECRET"
    elif fields.keys() >= {"tenantid", "clientid", "clientcertificate"}:
        into.files["AZURE_CLIENT_CERTIFICATE_PATH"] = fields["clientcertificate"].encode()
        names["clientcertificatepassword"] = "CLIENT_CERTIFICATE_PASSWORD"
        names["clientcertificatesendchain"] = "CLIENT_SEND_CERTIFICATE_CHAIN"
    elif fields.keys() >= {"tenant", "appid", "password"}:
        names |= {"tenant": "TENANT_ID", "appid": "CLIENT_ID", "password": "CLIENT_SECRET"}
    elif "clientid" not in fields:
        raise GitopsError("needs tenantId, clientId, and clientSecret or clientCertificate")
    elif into.ambient:
        variables["AZURE_TOKEN_CREDENTIALS"] = "ManagedIdentityCredential"
    else:
        raise GitopsError("asks for a managed identity of the pod, which a tenant may not use")
    into.environment |= variables | {f"AZURE_{names[name]}": fields[name] for name in names if name in fields}


def _gcp(into: Credentials, content: bytes) -> None:
    try:
        account = json.loads(_text(content))
    except (ValueError, RecursionError):
        account = None
    if not isinstance(account, dict) or [name for name in account if name.lower() == "type"] != ["type"]:
        raise GitopsError("is not a Google credentials file")
    if not into.ambient and account["type"] not in _SELF_CONTAINED_GCP_TYPES:
        raise GitopsError("takes its identity from the pod, which a tenant may not use")
    into.environment["GOOGLE_CREDENTIALS"] = json.dumps(account)


def _fields(content: bytes) -> dict[str, str]:
    """Those with a value. Flux reads their names in any case."""
    text = _text(content)
    try:
        (document,) = read_documents(text, "", keep_spelling=True)
        fields: dict[str, Any] = dict(document.value)
    except (GitopsError, TypeError, ValueError):
        raise GitopsError("is not a YAML or JSON mapping") from None
    texts = {str(name).lower(): source_text(value) for name, value in fields.items() if value is not None}
    return {name: _text(value.encode()) for name, value in texts.items() if value}


def _text(content: bytes) -> str:
    # PowerShell redirects into UTF-16.
    text = content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace")
    if "\0" in text:
        raise GitopsError("is not text")
    return text


_ENTRIES: dict[str, tuple[str, Callable[[Credentials, bytes], None]]] = {
    "*.agekey": ("age", _age),
    "*.asc": ("pgp", _pgp),
    "sops.vault-token": ("hc_vault", _vault),
    "sops.aws-kms": ("kms", _aws),
    "sops.azure-kv": ("azure_kv", _azure),
    "sops.gcp-kms": ("gcp_kms", _gcp),
}
