"""One allowance of time, shared by all the steps of a fetch."""

import time

from gitops.manifest.errors import GitopsError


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

    def missed(self) -> GitopsError:
        return GitopsError(f"timed out after {self._seconds:g}s")
