"""Replacing encrypted values by a stand-in, which needs no key and no sops program."""

import base64
import json
from collections.abc import Callable, Iterable
from typing import Any

from gitops.manifest.objects import Body, Manifest, mapping_at
from gitops.manifest.redaction import MASK
from gitops.manifest.tree import blob_id
from gitops.sops.ciphertext import (
    decoded,
    holds_ciphertext,
    is_ciphertext,
    is_encrypted_file,
    is_encrypted_object,
    require_readable_identity,
    stays_encrypted,
)

# The fields in which generators put files, and whether each holds base64.
_DATA_FIELDS = {
    "Secret": {"data": True, "stringData": False},
    "ConfigMap": {"data": False, "binaryData": True},
}
_JSON_KEYS = frozenset({".dockerconfigjson", ".dockercfg"})


StandIn = Callable[[str], str]


def tagged_mask(ciphertext: str) -> str:
    """For comparing two revisions: a value whose ciphertext is the same has not changed."""
    return f"{MASK}#{blob_id(ciphertext.encode())[:12]}"


def mask(manifests: Iterable[Manifest], stand_in: StandIn) -> set[Manifest]:
    """Mask in place, and return the objects that held something encrypted."""
    masked = set()
    for manifest in manifests:
        body = manifest.body
        stray = holds_ciphertext(body)
        if not (stray or "sops" in body or body.get("kind") in _DATA_FIELDS) or stays_encrypted(body):
            continue
        whole = is_encrypted_object(body)
        if whole:
            require_readable_identity(manifest)
            del body["sops"]
        if _mask_data(body, stand_in, everything=whole and body.get("kind") == "Secret") or whole or stray:
            _mask_values(body, stand_in)
            masked.add(manifest)
    return masked


def _mask_data(body: Body, stand_in: StandIn, *, everything: bool) -> bool:
    found = False
    for field, is_base64 in _DATA_FIELDS.get(str(body.get("kind")), {}).items():
        entries = mapping_at(body, field)
        texts = {key: decoded(value) if is_base64 else str(value) for key, value in entries.items()}
        from_env_file = is_ciphertext(texts.get("sops_mac"))
        for key, text in texts.items():
            if from_env_file and key.startswith("sops_"):
                del entries[key]
                found = True
            elif everything or is_ciphertext(entries[key]) or is_ciphertext(text) or is_encrypted_file(text):
                entries[key] = _entry(key, stand_in(str(entries[key])), is_base64=is_base64)
                found = True
    return found


def _entry(key: str, stand_in: str, *, is_base64: bool) -> str:
    # The API server refuses registry credentials that are not JSON.
    text = json.dumps({"mask": stand_in}, separators=(",", ":")) if key in _JSON_KEYS else stand_in
    return base64.b64encode(text.encode()).decode() if is_base64 else text


def _mask_values(node: Any, stand_in: StandIn) -> None:
    for key, item in node.items() if isinstance(node, dict) else enumerate(node):
        if is_ciphertext(item):
            node[key] = stand_in(item)
        elif isinstance(item, dict | list):
            _mask_values(item, stand_in)
