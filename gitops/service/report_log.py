"""A sync's report as log lines. A tick that finds nothing to do shows only at debug level."""

from gitops.config.settings import LogLevel
from gitops.process.logs import log, log_failure
from gitops.sync.reporting.report import WRITES, Action, Report, UnitReport


class ReportLog:
    def __init__(self) -> None:
        self._revision: str | None = None
        self._warned: dict[str, set[str]] = {}

    def forget(self) -> None:
        """The next report is news, whatever it says."""
        self._revision = None

    def write(self, report: Report, *, seconds: float) -> None:
        is_news = report.revision != self._revision
        self._revision = report.revision if report.ok else None
        if is_news:
            self._warned.clear()
        for unit in report.units:
            # A warning can begin with no commit, as when a registry goes down.
            _write_unit(unit, report, self._warned.get(unit.name, set()), is_news=is_news)
            self._warned[unit.name] = set(unit.warnings)
        counts = report.counts()
        facts = {"revision": report.revision, "objects": counts, "seconds": seconds}
        if not report.ok:
            log("error", "sync failed", error=report.summary(), **facts)
        elif is_news or (report.applied and any(action in counts for action in WRITES)):
            log("info", "synced" if report.applied else "observed", **facts)
        else:
            log("debug", "up to date", **facts)


def _write_unit(unit: UnitReport, report: Report, warned: set[str], *, is_news: bool) -> None:
    for change in unit.changes:
        if change.action in WRITES:
            facts = {"unit": unit.name, "object": str(change.id), "reason": change.reason}
            if report.applied:
                level: LogLevel = "debug" if change.action is Action.CREATED and not change.drift else "info"
                log(level, change.action, **facts)
            else:
                log("info" if is_news else "debug", f"would be {change.action}", **facts)
        elif change.action is Action.HELD and is_news:
            log("warning", "held", unit=unit.name, object=str(change.id), reason=change.reason)
    for warning in unit.warnings:
        if warning not in warned:
            log("warning", warning, unit=unit.name)
    for error in unit.errors:
        log_failure("unit failed", error, unit=unit.name, revision=report.revision)
    if unit.reason and is_news:
        log("info", f"unit {unit.outcome}", unit=unit.name, reason=unit.reason)
