"""One replica of an instance: it follows the settings, leads or stands by, and syncs while it leads."""

import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial

from msgspec.structs import replace

from gitops import __version__
from gitops.cluster.client import Client
from gitops.cluster.secret_data import read_secret
from gitops.config.settings import ReconcilerConfig
from gitops.images.digests import LastDigests
from gitops.manifest.objects import ObjectId
from gitops.manifest.tracing import span
from gitops.process.logs import log, log_failure, set_level
from gitops.process.settings_watch import SettingsWatch
from gitops.service.attachment import Attachment
from gitops.service.job import Job
from gitops.service.schedule import Schedule
from gitops.sync.instance import Instance
from gitops.sync.reporting.journal import Journal, News
from gitops.sync.reporting.report import Report
from gitops.sync.reporting.status import Status
from gitops.sync.state.control import Controls
from gitops.sync.state.lock import Lock

LOOK_SECONDS = 5.0  # for each request of `look_around`
# On the Lease while a sync runs, so that whoever takes over from a killed leader does not wait to finish it.
UNFINISHED = "sync.gitops/unfinished"
# After a sync that ended early, as when a fetch fails.
FIRST_RETRY_SECONDS = 10.0
LONGEST_RETRY_SECONDS = 300.0


class Replica:
    """The main thread calls `look_around` again and again. It is the `View` of its attachments."""

    def __init__(
        self,
        client: Client,
        instance: Instance,
        settings: SettingsWatch[ReconcilerConfig],
        *,
        home: ObjectId | None,
        default_namespace: str | None,
    ) -> None:
        self.instance = instance
        self.attachments: list[Attachment] = []
        self.schedule = Schedule()
        self._client, self._settings = client, settings
        self._home, self._default_namespace = home, default_namespace
        self._quick = client.within(LOOK_SECONDS, guarded=False)
        self._lock, self._controls = Lock(client, instance), Controls(self._quick, instance)
        self._journal, self._journal_lock = Journal(client, instance), threading.Lock()
        self._config: ReconcilerConfig | None = None
        self._job: Job | None = None
        self._last_digests = LastDigests()
        self._running: Job | None = None
        self._leads: bool | None = None  # None until the cluster has said
        self._request = ""
        self._in_tick = threading.Lock()
        self._missed_at: datetime | None = None  # when a sync was last due that it was not the one to run
        self._retry_seconds = 0.0
        self._waiting_from = datetime.now(UTC)
        self._looked_at = time.monotonic()
        self._complaints: dict[tuple[str, object], str] = {}

    @property
    def config(self) -> ReconcilerConfig:
        return self._config or ReconcilerConfig()

    @property
    def has_settings(self) -> bool:
        return self._config is not None

    @property
    def is_leader(self) -> bool:
        return self._lock.lease.held

    @property
    def is_ready(self) -> bool:
        return self.has_settings and self._leads is not None

    @property
    def is_stuck(self) -> bool:
        unattended = time.monotonic() - self._looked_at - 4 * LOOK_SECONDS
        return max(self.schedule.stalled_for(), unattended) > self.config.http.stuck_seconds

    @property
    def settings_are_valid(self) -> bool:
        return self._settings.error is None

    def status(self) -> Status:
        return self._journal.status if self._leads else self._journal.stored()

    def trigger(self) -> None:
        if self.is_leader:
            self.schedule.trigger()
        else:
            self._controls.ask_for_sync()

    def read_secret(self, name: str) -> dict[str, bytes]:
        return read_secret(self._quick, self.instance.namespace, name)

    def look_around(self) -> None:
        """Never raises. What keeps failing is logged once."""
        self._try("cannot read the settings", self._follow_settings)
        for attachment in self.attachments:
            self._try("cannot serve", attachment.maintain, by=attachment)
        self._try("cannot take the lead", self._follow_lease)
        self._try("cannot read the controls", self._follow_controls)
        self._looked_at = time.monotonic()

    def tell(self, what: Callable[[Attachment], None]) -> None:
        for attachment in self.attachments:
            self._try("cannot report", partial(what, attachment), by=attachment)

    def tick(self, fetch: bool) -> float | None:
        """Never raises, since that would end the schedule."""
        with self._in_tick:
            try:
                report = self._sync(fetch)
            except Exception as error:
                log_failure("sync failed", error)
                report = None
        if report:
            self._retry_seconds = 0
            return report.again_in
        self._retry_seconds = min(2 * self._retry_seconds or FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS)
        return self._retry_seconds if self._running and self._leads and self.is_leader else None

    def cancel(self) -> None:
        if self._running:
            self._running.cancel()

    def step_down(self) -> None:
        if self._running:
            self._running.close()
        self._lock.lease.release()

    def _sync(self, fetch: bool) -> Report | None:
        if self._running and self._running is not self._job:
            self._running.close()
        job = self._running = self._job
        if job is None:
            return None
        started, request, lease = datetime.now(UTC), self._request if fetch else None, self._lock.lease
        if not self._leads or not self.is_leader:
            self._missed_at = started if fetch else self._missed_at
            return None
        lease.notes[UNFINISHED] = "true"
        if fetch:
            lease.renew()
        with span("sync"):
            result = job.tick(fetch=fetch, progress=self.schedule.note_progress)
        if job.cancelled or not self.is_leader:
            return None
        if not self.schedule.due.is_set():
            del lease.notes[UNFINISHED]
            if fetch:
                lease.renew()
        source, path = job.follower.address, job.follower.source.path
        report = result if isinstance(result, Report) else None
        with self._journal_lock:
            news = self._journal.record(
                result, started=started, source=source, path=path, settings=self.config.sync, request=request
            )
        if run := self._journal.status.last_run:
            self.tell(lambda attachment: attachment.ran(run, report))
        self._announce(news)
        return report

    def _follow_settings(self) -> None:
        self._settings.look()
        self._note("the settings are invalid", self._settings.error)
        if self._settings.current and self._settings.current != self._config:
            self._adopt(self._settings.current)

    def _adopt(self, config: ReconcilerConfig) -> None:
        old, self._config = self._config, config
        set_level(config.log_level)
        reshaped = old is None or _what_shapes_a_sync(old) != _what_shapes_a_sync(config)
        if reshaped or self._job is None:
            self._job = Job(
                config,
                self._client,
                self.instance,
                home=self._home,
                default_namespace=self._default_namespace,
                hurry=self.schedule.due,
                last_digests=self._last_digests,
            )
        follower, interval = self._job.follower, config.scheduling.repeat_interval
        facts = {"source": follower.address, "path": follower.source.path, "interval": interval}
        log(
            "info",
            "settings changed" if old else "started",
            version=__version__,
            instance=str(self.instance),
            **facts,
        )
        if old is None:
            self._waiting_from = datetime.now(UTC)
        if self._leads and (old is None or old.scheduling != config.scheduling):
            self._plan(self.schedule.last)
        if self._leads and old and reshaped and self.schedule.last:
            self.schedule.trigger()
        elif old and reshaped:
            self._missed_at = datetime.now(UTC)

    def _follow_lease(self) -> None:
        if self._leads and not self.is_leader:
            log("warning", "lost the lead")
            self._leads = False
            self.schedule.pause()
            if self._in_tick.locked():
                self.schedule.trigger()  # This ends its waits for health.
        # With the Lease back, a sync from before would write again, over whatever another has synced since.
        if not self._leads and not self._in_tick.locked():
            if self._lock.try_acquire():
                self._take_over(stood_by=self._leads is not None)
            elif self._leads is None:
                log("info", "standing by", leader=self._lock.lease.holder)
                self._leads = False
        if self._leads and self._journal_lock.acquire(blocking=False):
            try:
                news = self._journal.record_settings(self._settings.error)
            finally:
                self._journal_lock.release()
            self._announce(news)

    def _take_over(self, *, stood_by: bool) -> None:
        self._last_digests.forget()  # Another leader may have rolled out newer ones.
        with self._journal_lock:
            self._journal.load()
        status = self._journal.status
        self._request, self._leads = status.request, True
        if stood_by:
            log("info", "took the lead")
            self.schedule.last = status.last_fetch
        if self._job:
            self._plan(self.schedule.last)
            place = (self._job.follower.address, self._job.follower.source.path)
            moved = status.last_fetch and (status.source, status.path) != place
            missed = self._missed_at and status.last_fetch and status.last_fetch < self._missed_at
            if stood_by and (moved or missed or UNFINISHED in self._lock.lease.notes):
                self.schedule.trigger()

    def _plan(self, last: datetime | None) -> None:
        scheduling = self.config.scheduling
        first = None if scheduling.begin_immediately else self._waiting_from
        self.schedule.plan(scheduling.repeat_seconds, after=last or first)

    def _follow_controls(self) -> None:
        if self._leads and self._job and (request := self._controls.read().request) != self._request:
            self._request = request
            self.schedule.trigger()

    def _announce(self, news: list[News]) -> None:
        if news:
            self.tell(lambda attachment: attachment.announce(news))

    def _try(self, complaint: str, step: Callable[[], None], *, by: object = None) -> None:
        try:
            step()
        except Exception as error:
            self._note(complaint, error, by)
        else:
            self._note(complaint, None, by)

    def _note(self, complaint: str, error: Exception | None, by: object = None) -> None:
        if error and self._complaints.get((complaint, by)) != str(error):
            log_failure(complaint, error)
        self._complaints[complaint, by] = str(error or "")


def _what_shapes_a_sync(config: ReconcilerConfig) -> object:
    usual = ReconcilerConfig()
    looking_on = ("scheduling", "log_level", "otlp_endpoint", "profile", "http", "status_page", "components")
    sync = replace(usual.sync, mode=config.sync.mode, strict_substitute=config.sync.strict_substitute)
    return replace(config, sync=sync, **{name: getattr(usual, name) for name in looking_on})
