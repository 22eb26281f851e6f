"""Which parts of a decrypted file were encrypted. A generator or a patch takes the file apart."""

from collections.abc import Iterator
from typing import Any

from gitops.manifest.errors import GitopsError
from gitops.manifest.yaml import read_documents, source_text
from gitops.sops.ciphertext import is_ciphertext
from gitops.sops.process import Format


def secret_values(encrypted: str, plain: str, written: Format) -> set[str]:
    """The whole plaintext, and each value in it that the encrypted file does not show."""
    if written == "binary":
        return {plain}
    values = _assigned if written in ("dotenv", "ini") else _scalars
    public = {place for place in values(encrypted) if not is_ciphertext(place[1])}
    return {plain, *(value for key, value in values(plain) if (key, value) not in public)}


def _assigned(text: str) -> Iterator[tuple[str, str]]:
    for line in text.splitlines():
        key, _, value = line.partition("=")
        yield key.strip(), value.strip()


def _scalars(text: str) -> Iterator[tuple[str, str]]:
    try:
        documents = read_documents(text, "")
    except GitopsError:
        return  # then it can only be used whole
    for document in documents:
        yield from _leaves(document.value, "")


def _leaves(node: Any, key: str) -> Iterator[tuple[str, str]]:
    if isinstance(node, dict):
        for name, item in node.items():
            yield from _leaves(item, f"{key}/{name}")
    elif isinstance(node, list):
        for item in node:
            yield from _leaves(item, key)
    elif node is not None:
        yield key, source_text(node)
