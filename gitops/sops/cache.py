"""What has been decrypted, in memory, so that a commit costs only the files that it changed."""

import threading
from collections import OrderedDict
from collections.abc import Hashable

MAX_CACHE_BYTES = 64 << 20
_BYTES_PER_ENTRY = 300


class PlaintextCache:
    """Forgets first what was used longest ago."""

    def __init__(self, max_bytes: int = MAX_CACHE_BYTES) -> None:
        self._entries: OrderedDict[Hashable, bytes] = OrderedDict()
        self._max_bytes = max_bytes
        self._size = 0
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> bytes | None:
        with self._lock:
            if key in self._entries:
                self._entries.move_to_end(key)
            return self._entries.get(key)

    def put(self, key: Hashable, plain: bytes) -> None:
        with self._lock:
            if key not in self._entries:
                self._entries[key] = plain
                self._size += len(plain) + _BYTES_PER_ENTRY
            while self._size > self._max_bytes:
                self._size -= len(self._entries.popitem(last=False)[1]) + _BYTES_PER_ENTRY

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()
            self._size = 0
