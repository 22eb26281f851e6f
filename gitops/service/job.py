"""One tick: fetch, sync, and say what happened."""

import time
from typing import NamedTuple, Self

from gitops.config.loader import ConfigText, load_config
from gitops.config.settings import LogLevel, ReconcilerConfig
from gitops.manifest.errors import GitopsError, Location
from gitops.service.logs import log, log_failure
from gitops.source.git import GitRef, GitSource
from gitops.source.git_process import kill_running
from gitops.sync.reconciler import Reconciler
from gitops.sync.renders import Snapshot
from gitops.sync.report import WRITES, Action, Report
from gitops.sync.rules import Rules
from gitops.sync.state.lock import Lock

STANDBY_SECONDS = 5.0


class Assignment(NamedTuple):
    """Settings that are fit to run, and the source that they name."""

    config: ReconcilerConfig
    source: GitSource
    path: str

    @classmethod
    def from_text(cls, text: ConfigText) -> Self:
        config = load_config(text)
        if config.source is None:
            raise GitopsError("source.url is required", location=Location(text.file))
        written = config.source.ref
        with text.checking("source", "ref"):
            ref = GitRef(branch=written.branch, tag=written.tag, commit=written.commit)
        with text.checking("source", "url"):
            return cls(config, GitSource(config.source.url, ref), config.source.path)


class Job:
    def __init__(self, assignment: Assignment, reconciler: Reconciler, lock: Lock, rules: Rules) -> None:
        self._assignment = assignment
        self._reconciler = reconciler
        self._lock = lock
        self._rules = rules
        self._snapshot: Snapshot | None = None
        self._synced_revision: str | None = None
        self._cancelled = False

    def tick(self, fetch: bool) -> float | None:
        """Never raises: a failure is logged, and the next tick starts afresh."""
        _, source, path = self._assignment
        started = time.monotonic()
        known: dict[str, str] = {}
        try:
            if fetch or self._snapshot is None:
                self._snapshot = Snapshot.fetched(source, path)
            known["revision"] = self._snapshot.revision
            if not self._lock.try_acquire():
                log("info", "standing by", leader=self._lock.lease.holder)
                return STANDBY_SECONDS
            if self._cancelled:
                return None
            report = self._reconciler.sync(self._snapshot, self._rules)
            self._log(report, seconds=round(time.monotonic() - started, 3))
        except Exception as error:
            self._synced_revision = None
            if not self._cancelled:
                log_failure("sync failed" if known else "fetch failed", error, **known)
            return None
        return report.again_in

    def cancel(self) -> None:
        """From any thread: end the running tick as soon as the requests under way are answered."""
        self._cancelled = True
        self._reconciler.cancel()
        kill_running()

    def _log(self, report: Report, *, seconds: float) -> None:
        """A tick that finds nothing to do shows only at debug level."""
        is_news = report.revision != self._synced_revision
        self._synced_revision = report.revision if report.ok else None
        for unit in report.units:
            for change in unit.changes:
                if change.action in WRITES:
                    level: LogLevel = (
                        "debug" if change.action is Action.CREATED and not change.drift else "info"
                    )
                    log(level, change.action, unit=unit.name, object=str(change.id), reason=change.reason)
                elif change.action is Action.HELD and is_news:
                    log("warning", "held", unit=unit.name, object=str(change.id), reason=change.reason)
            for warning in unit.warnings if is_news else ():
                log("warning", warning, unit=unit.name)
            for error in unit.errors:
                log_failure("unit failed", error, unit=unit.name, revision=report.revision)
            if unit.reason and is_news:
                log("info", f"unit {unit.outcome}", unit=unit.name, reason=unit.reason)
        counts = report.counts()
        facts = {"revision": report.revision, "objects": counts, "seconds": seconds}
        if not report.ok:
            log("error", "sync failed", error=report.summary(), **facts)
        elif is_news or any(action in counts for action in WRITES):
            log("info", "synced", **facts)
        else:
            log("debug", "up to date", **facts)
