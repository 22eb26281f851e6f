"""Many requests at a time."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from typing import TypeVar

from gitops.manifest.errors import GitopsError
from gitops.sync.targets import FATAL, CancelledError

Item = TypeVar("Item")
Answer = TypeVar("Answer")


class Requests:
    """One sync's pool, which its units share. Once `stop` is set, nothing more starts."""

    def __init__(self, pool: Executor, stop: threading.Event) -> None:
        self._pool = pool
        self._stop = stop

    def each(
        self, work: Callable[[Item], Answer], items: Iterable[Item]
    ) -> Iterator[tuple[Item, Answer | GitopsError]]:
        """Each item with its result or its error, in order. Only an error that ends the sync is raised."""

        def attempt(item: Item) -> Answer | GitopsError:
            self.pause(0)
            try:
                return work(item)
            except FATAL:
                raise
            except GitopsError as error:
                return error

        futures = [(item, self._pool.submit(attempt, item)) for item in items]
        try:
            yield from ((item, future.result()) for item, future in futures)
        finally:
            for _, future in futures:
                future.cancel()

    def pause(self, seconds: float) -> None:
        if self._stop.wait(seconds) if seconds else self._stop.is_set():
            raise CancelledError
