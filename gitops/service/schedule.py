"""When the next sync is due. One that comes due during a sync runs after it, once."""

import threading
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from apscheduler.schedulers.background import BackgroundScheduler

from gitops.config.settings import Scheduling

# Takes whether to fetch, and gives the seconds after which a unit wants another turn, if any does.
Tick = Callable[[bool], float | None]

SHORTEST_UNIT_INTERVAL_SECONDS = 1.0


class Schedule:
    """`due` is set while a turn that fetches is waiting to start."""

    def __init__(self, scheduling: Scheduling) -> None:
        self.due = threading.Event()
        self._scheduling = scheduling
        self._stopped = False
        self._scheduler = BackgroundScheduler(timezone=UTC)
        self._worker: threading.Thread | None = None

    def start(self, tick: Tick) -> None:
        interval = self._scheduling.repeat_seconds
        first = datetime.now(UTC) + timedelta(seconds=0 if self._scheduling.begin_immediately else interval)
        # By default a turn that is a second late is skipped. Ours runs late, and once for all missed.
        self._scheduler.add_job(
            self.due.set,
            "interval",
            seconds=interval,
            next_run_time=first,
            misfire_grace_time=None,
            coalesce=True,
        )
        self._worker = threading.Thread(target=self._work, args=(tick,), name="sync")
        self._worker.start()
        self._scheduler.start()

    def stop(self) -> None:
        """Start no further turn. One may still be running."""
        self._stopped = True
        self.due.set()
        if self._scheduler.running:
            self._scheduler.shutdown(wait=False)

    def wait_until_idle(self, seconds: float) -> bool:
        """After `stop`. False when a turn is still running after `seconds`."""
        if self._worker:
            self._worker.join(seconds)
        return not (self._worker and self._worker.is_alive())

    def _work(self, tick: Tick) -> None:
        again_in = None
        while not self._stopped:
            if fetch := self.due.wait(again_in and max(again_in, SHORTEST_UNIT_INTERVAL_SECONDS)):
                self.due.clear()
            if not self._stopped:
                again_in = tick(fetch)
