"""Decrypting in memory: files before a build, and objects after it, as Flux does."""

import base64
import json
import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Body, FieldPath, Manifest, mapping_at
from gitops.sops.ciphertext import (
    decoded,
    is_ciphertext,
    is_encrypted_file,
    is_encrypted_object,
    require_readable_identity,
    stays_encrypted,
)
from gitops.sops.plaintext import secret_values
from gitops.sops.process import Format
from gitops.sops.program import Sops

# Starting sops is mostly CPU, and a key service mostly waiting.
_WORKERS = min(16, 2 * (os.cpu_count() or 1))

_SUFFIXES: dict[str, Format] = {
    ".json": "json",
    ".dockerconfigjson": "json",
    ".yaml": "yaml",
    ".yml": "yaml",
    ".env": "dotenv",
    ".ini": "ini",
}
_SELECTS_FIELDS = re.compile(r"(un)?encrypted_(comment_)?(regex|suffix)")
_ALL_FIELDS = {"encrypted_regex": ".*"}


class Decryptor:
    """Serves one render. `values` gathers the plaintext, so that messages can be kept free of it."""

    def __init__(self, sops: Sops) -> None:
        self._sops = sops
        self.values: set[str] = set()

    def file(self, content: bytes, name: str) -> bytes:
        """A file's plaintext, if it is encrypted. `name`, its name from now on, can ask for a format."""
        text = content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
        if not is_encrypted_file(text):
            return content
        stored, wanted = _formats(text, name)
        plain = self._sops.decrypt(text.encode(), stored, wanted)
        self.values.update(secret_values(text, plain.decode(errors="replace"), wanted))
        return plain

    def objects(self, manifests: Iterable[Manifest]) -> set[Manifest]:
        """Decrypt in place, and return the objects that held something encrypted."""
        encrypted = [
            one
            for one in manifests
            if (is_encrypted_object(one.body) or _encrypted_entries(one.body))
            and not stays_encrypted(one.body)
        ]
        if encrypted:
            with ThreadPoolExecutor(_WORKERS) as pool:
                list(pool.map(self._object, encrypted))
        return set(encrypted)

    def _object(self, manifest: Manifest) -> None:
        body = manifest.body
        require_readable_identity(manifest)
        try:
            if is_encrypted_object(body):
                self._fields(body, body.pop("sops"))
            for key in _encrypted_entries(body):
                plain = self.file(base64.b64decode(body["data"][key]), key)
                body["data"][key] = base64.b64encode(plain).decode()
        except GitopsError as error:
            raise error.at(manifest.origin, str(manifest.id)) from None

    def _fields(self, body: Body, metadata: Body) -> None:
        """Only the encrypted values go to sops, which would refuse a plain field that a patch has added."""
        places = list(_ciphertexts(body, ()))
        settings = {name: value for name, value in metadata.items() if not _SELECTS_FIELDS.fullmatch(name)}
        skeleton: Body = {"sops": settings | _ALL_FIELDS}
        # A value is sealed to the keys above it, and not to positions, so lists can keep them all apart.
        for holder, key, (top, *below) in places:
            value = holder[key]
            for name in reversed(below):
                value = {name: value}
            skeleton.setdefault(str(top), []).append(value)
        opened = (
            json.loads(self._sops.decrypt(json.dumps(skeleton).encode(), "json", "json")) if places else {}
        )
        queues = {top: iter(values) for top, values in opened.items()}
        for holder, key, (top, *below) in places:
            value = next(queues[top])
            for name in below:
                value = value[name]
            holder[key] = value
            self.values.add(value if isinstance(value, str) else json.dumps(value))


def _ciphertexts(node: Any, keys: FieldPath) -> Iterator[tuple[Any, str | int, FieldPath]]:
    """Each encrypted value's holder, its key there, and the mapping keys above it."""
    if isinstance(node, list):
        # In a list, sops stores an encrypted comment as an item.
        node[:] = [item for item in node if not (is_ciphertext(item) and item.endswith("type:comment]"))]
    for key, item in node.items() if isinstance(node, dict) else enumerate(node):
        above = (*keys, key) if isinstance(node, dict) else keys
        if is_ciphertext(item):
            yield node, key, above
        elif isinstance(item, dict | list):
            yield from _ciphertexts(item, above)


def _encrypted_entries(body: Body) -> list[str]:
    """The keys of a Secret whose values are whole encrypted files."""
    data = mapping_at(body, "data") if body.get("kind") == "Secret" else {}
    return [key for key, value in data.items() if is_encrypted_file(decoded(value))]


def _formats(text: str, name: str) -> tuple[Format, Format]:
    """How the file is stored, and how its plaintext is written."""
    named = _SUFFIXES.get(posixpath.splitext(f"_{name}")[1])
    if re.search(r"^sops_mac=", text, re.MULTILINE):
        return "dotenv", named or "dotenv"
    if re.search(r"^\[sops]", text, re.MULTILINE):
        return "ini", named or "ini"
    if not text.lstrip().startswith("{"):
        return "yaml", named or "yaml"
    return ("binary", "binary") if _wraps_bytes(text) and named != "json" else ("json", named or "json")


def _wraps_bytes(text: str) -> bool:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        return False
    return bool(document.keys() == {"data", "sops"} and isinstance(document["data"], str))
