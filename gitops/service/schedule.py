"""Calls one function at a fixed interval, never twice at once."""

import logging
import threading
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler

from gitops.config.settings import Scheduling


class Schedule:
    """A turn that comes while the function is still running is dropped."""

    def __init__(self, tick: Callable[[], None], scheduling: Scheduling) -> None:
        self._tick = tick
        self._scheduling = scheduling
        self._busy = threading.Lock()
        self._stopped = False
        # APScheduler warns of every dropped turn, which a long first sync would fill the log with.
        logging.getLogger("apscheduler").setLevel(logging.ERROR)
        self._scheduler = BackgroundScheduler(timezone=UTC, executors={"default": ThreadPoolExecutor(1)})

    def start(self) -> None:
        interval = self._scheduling.repeat_seconds
        first = datetime.now(UTC) + timedelta(seconds=0 if self._scheduling.begin_immediately else interval)
        self._scheduler.add_job(
            self._turn,
            "interval",
            seconds=interval,
            next_run_time=first,
            # By default a turn that is a second late is skipped. Ours runs late, and once for all missed.
            misfire_grace_time=None,
            coalesce=True,
            max_instances=1,
        )
        self._scheduler.start()

    def stop(self) -> None:
        """Start no further turn. One may still be running."""
        self._stopped = True
        if self._scheduler.running:
            self._scheduler.shutdown(wait=False)

    def wait_until_idle(self, seconds: float) -> bool:
        """False when a turn is still running after `seconds`."""
        if idle := self._busy.acquire(timeout=seconds):
            self._busy.release()
        return idle

    def _turn(self) -> None:
        with self._busy:
            if not self._stopped:
                self._tick()
