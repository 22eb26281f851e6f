"""One allowance of time, shared by all the steps of a fetch."""

import threading
import time
from collections.abc import Callable
from typing import TypeVar

from gitops.manifest.errors import GitopsError

T = TypeVar("T")


class DeadlineError(GitopsError):
    pass


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._end = time.monotonic() + seconds

    def remaining(self) -> float:
        """The seconds left. Raises `GitopsError` when there are none."""
        left = self._end - time.monotonic()
        if left <= 0:
            raise self.missed()
        return left

    def wait_for(self, work: Callable[[], T]) -> T:
        """Socket timeouts bound neither a name lookup nor headers that trickle in, so wait on a thread."""
        from concurrent.futures import Future

        outcome: Future[T] = Future()

        def run() -> None:
            try:
                outcome.set_result(work())
            except Exception as error:
                outcome.set_exception(error)

        left = self.remaining()
        threading.Thread(target=run, name="timed", daemon=True).start()
        try:
            return outcome.result(left)
        except TimeoutError:
            raise self.missed() from None

    def missed(self) -> GitopsError:
        return DeadlineError(f"timed out after {self._seconds:g}s")
