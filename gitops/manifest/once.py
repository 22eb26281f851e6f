"""Work that is done once for each key, however many threads want it."""

import threading
from collections.abc import Callable, Hashable
from copy import copy
from typing import Generic, TypeVar

from gitops.manifest.errors import GitopsError

T = TypeVar("T")


class Once(Generic[T]):
    """Different keys are worked on side by side. A `GitopsError` is remembered as a result is."""

    def __init__(self) -> None:
        self._locks: dict[Hashable, threading.Lock] = {}
        self._outcomes: dict[Hashable, T | GitopsError] = {}

    def get(self, key: Hashable, work: Callable[[], T]) -> T:
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._outcomes:
                try:
                    self._outcomes[key] = work()
                except GitopsError as error:
                    self._outcomes[key] = error
            outcome = self._outcomes[key]
        if isinstance(outcome, GitopsError):
            own = copy(outcome)  # Each caller adds its own place to it.
            own.trail = list(own.trail)
            raise own
        return outcome

    def forget(self, key: Hashable, stale: T) -> None:
        """Unless another thread has already replaced `stale`."""
        with self._locks[key]:
            if self._outcomes.get(key) is stale:
                del self._outcomes[key]
