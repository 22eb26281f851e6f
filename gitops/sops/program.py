"""Decrypts with the sops program. No part of a document enters an error."""

import hashlib
import re
import weakref
from collections.abc import Hashable

from gitops.manifest.errors import GitopsError
from gitops.sops.access import Access
from gitops.sops.cache import PlaintextCache
from gitops.sops.key_entries import Restricted, no_key_fits, restrict
from gitops.sops.process import Format, Starter

# sops's exit statuses. Its own words can quote the document, so they are never passed on.
_NO_KEY = 128
_CANNOT_WRITE = 4
_DAMAGED = frozenset({24, 25})
_KEY_NAME = re.compile(r"^\s*([\w:/@.+-]+): FAILED$", re.MULTILINE)


class Sops:
    """`access` is all that the program gets; None gives it our environment, and so the user's own keys."""

    def __init__(self, access: Access | None = None, cache: PlaintextCache | None = None) -> None:
        self._access = access
        self._cache = cache or PlaintextCache()
        # Keeps our entries apart in a cache that other keys share.
        self._owner = object()
        self._starter = Starter(access)
        weakref.finalize(self, self._starter.close)

    def decrypt(self, content: bytes, stored: Format, wanted: Format) -> bytes:
        key = (self._owner, hashlib.sha256(content).digest(), stored, wanted)
        plain = self._cache.get(key)
        if plain is None:
            plain = self._run(content, stored, wanted, refusal_key=(*key, "refused"))
            self._cache.put(key, plain)
        return plain

    def close(self) -> None:
        """Stop the processes that wait for work. The object can still be used."""
        self._starter.close()

    def _run(self, content: bytes, stored: Format, wanted: Format, *, refusal_key: Hashable) -> bytes:
        """A refusal is remembered too, where the same keys can only give the same answer."""
        restricted = Restricted(content, [], calls_out=True)
        if self._access:
            restricted = restrict(content, stored, self._access)
        if refusal := self._cache.get(refusal_key):
            status, plain, complaint = int(refusal), b"", b""
        else:
            status, plain, complaint = self._starter.take(stored, wanted).finish(restricted.content)
        if status in _DAMAGED or (status == _NO_KEY and not restricted.calls_out):
            self._cache.put(refusal_key, b"%d" % status)
        if status == _NO_KEY:
            raise no_key_fits(restricted.key_names or _KEY_NAME.findall(complaint.decode(errors="replace")))
        if status in _DAMAGED:
            raise GitopsError("cannot decrypt: the ciphertext is damaged, or was moved to another field")
        if status == _CANNOT_WRITE:
            raise GitopsError(
                f"cannot decrypt: the content does not fit the format {wanted}, which its name asks for"
            )
        if status:
            raise GitopsError(
                f"cannot decrypt: sops does not accept this as an encrypted document (status {status})"
            )
        return plain
