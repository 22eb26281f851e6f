"""When the next sync is due. However many come due during a sync, one runs after it."""

import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from apscheduler.schedulers.background import BackgroundScheduler

# Takes whether to fetch, and gives the seconds after which a unit wants another turn, if any does.
Tick = Callable[[bool], float | None]

SHORTEST_UNIT_INTERVAL_SECONDS = 1.0
# Every turn syncs all units, so one short interval may keep us at work for a tenth of the time at most.
REST_PER_SECOND_OF_WORK = 9.0
_JOB = "sync"


class Schedule:
    """`due` is set while a turn that fetches is waiting to start. `last` is when the last such turn began."""

    def __init__(self) -> None:
        self.due = threading.Event()
        self.last: datetime | None = None
        self._stopped = False
        self._due_since = self._progress_at = time.monotonic()
        self._scheduler = BackgroundScheduler(timezone=UTC)
        self._worker: threading.Thread | None = None

    def start(self, tick: Tick) -> None:
        """No turn comes until one is planned or asked for."""
        self._worker = threading.Thread(target=self._work, args=(tick,), name="sync")
        self._worker.start()
        self._scheduler.start()

    def plan(self, interval: float, *, after: datetime | None) -> None:
        """A turn one interval `after` that time, or now if that is past or None; then one every interval."""
        now = datetime.now(UTC)
        self._scheduler.add_job(
            self.trigger,
            "interval",
            seconds=interval,
            next_run_time=max(now, min(after, now) + timedelta(seconds=interval)) if after else now,
            # By default a turn that is a second late is skipped. Ours runs late, and once for all missed.
            misfire_grace_time=None,
            coalesce=True,
            id=_JOB,
            replace_existing=True,
        )

    def pause(self) -> None:
        self._scheduler.remove_all_jobs()

    def trigger(self) -> None:
        if not self.due.is_set():
            self._due_since = time.monotonic()
        self.due.set()

    def note_progress(self) -> None:
        self._progress_at = time.monotonic()

    def stalled_for(self) -> float:
        """The seconds for which a turn has been due while the running one made no progress."""
        if self._worker and not self._worker.is_alive():
            return float("inf")
        return time.monotonic() - max(self._due_since, self._progress_at) if self.due.is_set() else 0.0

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
        patience = None
        while not self._stopped:
            if fetch := self.due.wait(patience):
                self.due.clear()
                self.last = datetime.now(UTC)
            if not self._stopped:
                began = time.process_time()
                again_in = tick(fetch)
                # A turn that fetches may bring a whole new revision, and says nothing of the next one's cost.
                patience = pause_before(again_in, worked=0 if fetch else time.process_time() - began)


def pause_before(again_in: float | None, *, worked: float) -> float | None:
    """Of a turn that a unit wants. With 0, a wait for health is to go on, which is no new work."""
    if again_in is None:
        return None
    rest = worked * REST_PER_SECOND_OF_WORK if again_in else 0
    return max(again_in, SHORTEST_UNIT_INTERVAL_SECONDS, rest)
