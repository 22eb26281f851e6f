"""Work that is done once for each key, however many threads want it."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Generic, TypeVar

T = TypeVar("T")


class Once(Generic[T]):
    """A failure is remembered as a result is."""

    def __init__(self) -> None:
        self._outcomes: dict[Hashable, Future[T]] = {}
        self._lock = threading.Lock()

    def get(self, key: Hashable, work: Callable[[], T]) -> T:
        mine: Future[T] = Future()
        with self._lock:
            outcome = self._outcomes.setdefault(key, mine)
        if outcome is mine:
            try:
                mine.set_result(work())
            except BaseException as error:
                mine.set_exception(error)
        return outcome.result()

    def forget(self, key: Hashable, stale: T) -> None:
        """Unless another thread has already replaced `stale`."""
        with self._lock:
            outcome = self._outcomes.get(key)
            if outcome and outcome.done() and not outcome.exception() and outcome.result() is stale:
                del self._outcomes[key]
