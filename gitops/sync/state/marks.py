"""Short marks of what was sent and of what is live, which together show that an object needs no apply."""

import hashlib
import secrets

import msgspec

from gitops.cluster.protocol.wire import Metadata
from gitops.cluster.resources import Resource

KEY_BYTES = 32
MARK_BYTES = 12

# It has a generation, which the server does not raise when the object is edited.
_STUCK_GENERATION = "priorityclasses"


def new_key() -> bytes:
    return secrets.token_bytes(KEY_BYTES)


class Marks:
    """Keyed, so that whoever reads the state cannot test guesses at a Secret against it."""

    def __init__(self, key: bytes) -> None:
        self._key = key

    def digest(self, payload: bytes, ignored: tuple[str, ...] = ()) -> bytes:
        """With the ignored fields, so that they are corrected when their rule goes."""
        return hashlib.blake2b(
            payload + "\n".join(ignored).encode(), key=self._key, digest_size=MARK_BYTES
        ).digest()

    def fingerprint(self, resource: Resource, live: Metadata) -> bytes:
        """Changes with any edit to the object, but not with its status where the kind has a generation."""
        facts: tuple[object, ...] = (live.uid, live.resource_version)
        if live.generation and resource.plural != _STUCK_GENERATION:
            facts = (live.uid, live.generation, live.labels, live.annotations)
        return self.digest(msgspec.json.encode(facts, order="deterministic"))
