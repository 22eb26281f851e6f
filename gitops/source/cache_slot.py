"""Folders of the cache that threads and processes share, within a bound on age and size."""

import atexit
import fcntl
import hashlib
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from gitops.manifest.deadline import Deadline
from gitops.manifest.limits import MAX_CACHE_BYTES, MAX_CACHE_DAYS
from gitops.source.cache import cache_dir, unwritable

# A change of layout takes a new folder, so that two releases can share a cache.
_LAYOUT = "sources-v1"
_LOCK_RETRY_SECONDS = 0.02

_passing: set[Path] = set()


class Slot:
    """The folder for one key. Hold `locked()` to change it.

    A slot that is not `lasting` has a key that no other process can make, and goes when this one exits.
    """

    def __init__(self, *key: str, lasting: bool = True) -> None:
        name = hashlib.sha256(repr(key).encode()).hexdigest()[:32]
        self.path = cache_dir(_LAYOUT, "slots") / name
        if not lasting:
            _passing.add(self.path)

    @contextmanager
    def locked(self, deadline: Deadline) -> Iterator[None]:
        """The kernel holds the lock, so a killed process leaves none behind."""
        try:
            cache_dir(_LAYOUT, "slots")
            with self._lock_file(self.path) as lock:
                while not _try_lock(lock):
                    time.sleep(min(_LOCK_RETRY_SECONDS, deadline.remaining()))
                yield
                with suppress(FileNotFoundError):
                    os.utime(self.path)
        except OSError as error:
            raise unwritable(self.path.parent, error) from error

    def create(self) -> None:
        """Start empty, and make room by dropping the slots that went unused for longest."""
        self.discard()
        self._trim()
        self.path.mkdir(mode=0o700)

    def discard(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)

    def _trim(self) -> None:
        last_used = {}
        for slot in self.path.parent.iterdir():
            with suppress(FileNotFoundError):
                last_used[slot] = slot.stat().st_mtime
        expiry = time.time() - MAX_CACHE_DAYS * 86400
        total = 0
        for slot in sorted(last_used, key=last_used.__getitem__, reverse=True):
            total += disk_use(slot)
            if total > MAX_CACHE_BYTES or last_used[slot] < expiry:
                with self._lock_file(slot) as lock:
                    if _try_lock(lock):
                        shutil.rmtree(slot, ignore_errors=True)

    def _lock_file(self, slot: Path) -> IO[bytes]:
        # Deleting a lock file would race with its next user, so slots share a fixed set of them.
        return (cache_dir(_LAYOUT, "locks") / slot.name[:3]).open("ab")


@atexit.register
def discard_passing() -> None:
    """Drop what was fetched with secrets. Call it before `os._exit`, which skips exit handlers."""
    for folder in _passing.copy():
        shutil.rmtree(folder, ignore_errors=True)


def disk_use(folder: Path) -> int:
    """The bytes in a folder that may be changing."""
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                total += os.lstat(os.path.join(parent, name)).st_size
    return total


def _try_lock(file: IO[bytes]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
