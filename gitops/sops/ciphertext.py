"""Recognising what sops has encrypted."""

import base64
import binascii
import re
from typing import Any

import msgspec

from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Body, Manifest, mapping_at

CIPHERTEXT_MARK = "ENC[AES256_GCM,"

# How the YAML, JSON, dotenv and INI formats each record the MAC, which every encrypted file has.
_FILE_MAC = re.compile(r"""(?:\bmac|sops_mac)["']?\s*[:=]\s*["']?ENC\[AES256_GCM,""")
_JSON_CIPHERTEXT = re.compile(rb'"ENC\[AES256_GCM,data:(?<!\\"ENC\[AES256_GCM,data:)')


def is_ciphertext(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(CIPHERTEXT_MARK)


def holds_ciphertext(body: Body) -> bool:
    """In any field: a replacement can copy one out of its object, and the metadata can be lost."""
    return _JSON_CIPHERTEXT.search(msgspec.json.encode(body, enc_hook=str)) is not None


def is_encrypted_file(text: str) -> bool:
    return CIPHERTEXT_MARK in text and "sops" in text and _FILE_MAC.search(text) is not None


def is_encrypted_object(body: Body) -> bool:
    return "sops" in body and is_ciphertext(mapping_at(body, "sops").get("mac"))


def stays_encrypted(body: Body) -> bool:
    """Whether the object is marked as one that something in the cluster decrypts."""
    mark = mapping_at(body, "metadata", "annotations").get("kustomize.toolkit.fluxcd.io/decrypt")
    return str(mark).lower() == "disabled"


def require_readable_identity(manifest: Manifest) -> None:
    """kustomize works on the object before it is decrypted, so what identifies it must be plain."""
    if CIPHERTEXT_MARK in f"{manifest.body.get('apiVersion')} {manifest.id}":
        raise GitopsError(
            "apiVersion, kind and metadata are encrypted, and must stay unencrypted",
            location=manifest.origin,
            hint="encrypt the file with `encrypted_regex: ^(data|stringData)$`",
        )


def decoded(value: Any) -> str:
    """The text inside a base64 value. Empty when it is not base64."""
    try:
        return base64.b64decode(value).decode(errors="replace")
    except (binascii.Error, TypeError, ValueError):
        return ""
