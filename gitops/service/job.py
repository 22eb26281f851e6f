"""One tick: fetch, sync, and say what happened."""

import time
from typing import NamedTuple, Self

from gitops.config.loader import ConfigText, load_config
from gitops.config.settings import ReconcilerConfig
from gitops.manifest.errors import GitopsError, Location
from gitops.service.logs import log, log_failure
from gitops.source.git import GitRef, GitSource
from gitops.source.git_process import kill_running
from gitops.sync.reconciler import Reconciler
from gitops.sync.report import Action, Report

_WRITES = (Action.CREATED, Action.CONFIGURED)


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
    def __init__(self, assignment: Assignment, reconciler: Reconciler) -> None:
        self._assignment = assignment
        self._reconciler = reconciler
        self._synced_revision: str | None = None
        self._cancelled = False

    def tick(self) -> None:
        """Never raises: a failure is logged, and the next tick starts afresh."""
        _, source, path = self._assignment
        started = time.monotonic()
        known: dict[str, str] = {}
        try:
            tree = source.fetch()
            known["revision"] = tree.revision
            if not self._cancelled:
                report = self._reconciler.sync(tree, path, source=source.url, revision=tree.revision)
                self._log(report, seconds=round(time.monotonic() - started, 3))
        except Exception as error:
            self._synced_revision = None
            if not self._cancelled:
                log_failure("sync failed" if known else "fetch failed", error, **known)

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
                if change.action in _WRITES:
                    log("debug", change.action, unit=unit.name, object=str(change.id))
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
        elif is_news or any(action in counts for action in _WRITES):
            log("info", "synced", **facts)
        else:
            log("debug", "up to date", **facts)
