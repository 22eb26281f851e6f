"""From a decryption Secret to a sops that has those keys and no others."""

import os
import threading
from collections import OrderedDict
from collections.abc import Mapping

from gitops.manifest.errors import GitopsError
from gitops.sops.cache import PlaintextCache
from gitops.sops.credentials import Credentials
from gitops.sops.environment import access_for
from gitops.sops.program import Sops

MAX_KEY_SETS = 1024

_KeySet = tuple[bool, tuple[tuple[str, bytes], ...]]


class Keyring:
    """Lives as long as the process. Safe to share among threads."""

    def __init__(self) -> None:
        self._known: OrderedDict[_KeySet, Sops] = OrderedDict()
        self._cache = PlaintextCache()
        self._lock = threading.Lock()

    def sops_for(self, secret: Mapping[str, bytes], *, name: str, ambient: bool) -> Sops:
        """The same keys give the same object. `name` is how errors name the Secret.

        With `ambient`, sops may also use the cloud identity of this process.
        """
        keys = (ambient, tuple(sorted(secret.items())))
        with self._lock:
            if keys not in self._known:
                access = access_for(_credentials(secret, name, ambient=ambient), os.environ)
                self._known[keys] = Sops(access, self._cache)
                if len(self._known) > MAX_KEY_SETS:
                    self._known.popitem(last=False)[1].close()
            self._known.move_to_end(keys)
            return self._known[keys]

    def close(self) -> None:
        """Forget every key and plaintext, and stop the processes that wait for work."""
        with self._lock:
            while self._known:
                self._known.popitem()[1].close()
            self._cache.clear()


def _credentials(secret: Mapping[str, bytes], name: str, *, ambient: bool) -> Credentials:
    credentials = Credentials(ambient)
    for entry, content in sorted(secret.items()):
        try:
            credentials.add(entry, content)
        except GitopsError as error:
            raise GitopsError(f"{entry} in {name} {error.cause}", hint=error.hint) from None
    return credentials
