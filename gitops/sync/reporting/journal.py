"""Turns each sync into the instance's status, and what is news in it into Events."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from msgspec.structs import replace

from gitops.cluster import events
from gitops.cluster.client import Client
from gitops.config.settings import Sync
from gitops.manifest.errors import GitopsError
from gitops.sync.instance import Instance
from gitops.sync.reporting.report import TAKEN_OVER, WRITES, Action, Change, Outcome, Report, UnitReport
from gitops.sync.reporting.status import Listing, Run, Status, StatusStore, UnitStatus

MAX_LINES = 20
MAX_TEXT_LENGTH = 1500
MAX_RUNS = 200  # good ones, and as many failed ones
MAX_EVENTS = 25  # of one sync
WRITE_SECONDS = 10.0

_GONE = (Action.DELETED, Action.RELEASED, Action.HELD, Action.KEPT)
_NOT_OURS_TO_READY = (Outcome.SUSPENDED, Outcome.SKIPPED, Outcome.REMOVED)


class News(NamedTuple):
    reason: str  # as an Event has it
    message: str
    warning: bool = False

    @property
    def is_recovery(self) -> bool:
        return self.reason.endswith("Recovered")


class Journal:
    """`status` is replaced and never changed, so other threads may read it. Record from one at a time."""

    def __init__(self, client: Client, instance: Instance) -> None:
        self._client = client.within(WRITE_SECONDS)
        self._store = StatusStore(self._client, instance)
        self.status = self._stored = Status()
        self._unsent: list[News] = []

    def stored(self) -> Status:
        """From any thread. A status is no loss if it cannot be read."""
        with suppress(GitopsError):
            return self._store.read() or Status()
        return self._stored

    def load(self) -> None:
        """Go on from what the last holder of the lock left, unless that was this journal."""
        stored = self.stored()
        if (stored.last_run, stored.settings_error) != (self._stored.last_run, self._stored.settings_error):
            self.status = self._stored = stored
            self._unsent = []

    def record(
        self,
        result: Report | GitopsError,
        *,
        started: datetime,
        source: str,
        path: str,
        settings: Sync,
        request: str | None = None,
    ) -> list[News]:
        """`request` is the one in the controls that this sync answers. With one, the sync has fetched."""
        old, now = self.status, datetime.now(UTC)
        seconds = round((now - started).total_seconds(), 3)
        new = replace(old, source=source, path=path, mode=settings.mode, error="", units_left_out=0)
        if request is not None:
            new.request, new.last_fetch = request, started
        if isinstance(result, GitopsError):
            new.error = _cut(str(result))
            new.last_run = Run(started, seconds, False, summary=new.error.partition("\n")[0])
        else:
            before = {unit.name: unit for unit in old.units}
            new.mode = "apply" if result.applied else "observe"  # The settings may have changed since.
            new.units = [
                _unit(one, before.get(one.name), now, applies=result.applied) for one in result.units
            ]
            new.revision = result.revision
            success = is_success(result, settings.success_ratio)
            summary = result.summary() + ("" if result.applied else " (observed: nothing was changed)")
            new.last_run = Run(started, seconds, success, result.revision, summary)
        new.runs = _recent([*old.runs, new.last_run], now, settings)
        return self._publish(new, list(_news(old, new, now)))

    def record_settings(self, error: GitopsError | None) -> list[News]:
        """Call it often: it also stores what the cluster did not take before."""
        text = _cut(str(error or ""))
        if text == self.status.settings_error:
            return [] if self.status is self._stored else self._publish(self.status, [])
        news = (
            News("InvalidSettings", text, True)
            if error
            else News("SettingsRecovered", "the settings are valid")
        )
        return self._publish(replace(self.status, settings_error=text), [news])

    def _publish(self, status: Status, news: list[News]) -> list[News]:
        self.status = status
        self._unsent = sorted([*self._unsent, *news], key=lambda one: not one.warning)[:MAX_EVENTS]
        with suppress(GitopsError):
            about = self._store.write(status)
            self._stored, unsent, self._unsent = status, self._unsent, []
            for reason, message, warning in unsent:
                events.record(self._client, about, reason=reason, message=message, warning=warning)
        return news


def is_success(report: Report, ratio: float) -> bool:
    """A unit that is still within its timeout is not counted against it."""
    counted = [
        unit
        for unit in report.units
        if unit.taken and (unit.outcome not in _NOT_OURS_TO_READY or not unit.ok)
    ]
    return not counted or sum(unit.ok for unit in counted) / len(counted) >= ratio


def _unit(report: UnitReport, before: UnitStatus | None, now: datetime, *, applies: bool) -> UnitStatus:
    unit = report.unit
    status = UnitStatus(
        report.name,
        report.outcome,
        ready=report.outcome is Outcome.APPLIED and report.ok,
        reason=_cut(report.reason),
        error=_cut("\n".join(map(str, report.errors[:MAX_LINES]))),
        revision=report.revision,
        taken=report.taken,
        parent=report.parent,
        depends_on=report.depends_on,
    )
    status.failing = bool(status.error or (before and before.failing and not status.ready))
    if report.outcome in (Outcome.PROGRESSING, Outcome.UNHEALTHY):
        status.health = report.outcome
    elif report.outcome is Outcome.APPLIED and unit and (unit.spec.wait or unit.spec.health_checks):
        status.health = "healthy"
    notable = [change for change in report.changes if change.action is not Action.UNCHANGED]
    status.objects = len(report.changes) - sum(change.action in _GONE for change in notable)
    status.held = _listing(change for change in notable if change.action is Action.HELD)
    written = [change for change in notable if change.action in WRITES]
    if not applies:
        status.drift = _listing((one for one in written if one.reason != TAKEN_OVER), applied=False)
        return status
    status.drift = _listing(change for change in written if change.drift)
    if written:
        status.changes, status.changed_at = _listing(written), now
    elif before:
        status.changes, status.changed_at = before.changes, before.changed_at
    if before and not status.drift.count and before.changed_at and before.revision == status.revision != "":
        status.drift = before.drift
    return status


def _news(old: Status, new: Status, now: datetime) -> Iterator[News]:
    if new.error:
        if _differ(new.error, old.error):
            yield News("SyncFailed", new.error, True)
        return
    if old.error:
        yield News("SyncRecovered", f"synced {new.revision}".strip())
    before = {unit.name: unit for unit in old.units}
    for unit in new.units:
        yield from _unit_news(before.get(unit.name, UnitStatus("", "", False)), unit, now)
    changed = any(unit.changed_at == now for unit in new.units)
    if new.last_run and (changed or new.revision != old.revision):
        reason = "Synced" if new.mode == "apply" else "Observed"
        yield News(reason, ": ".join(filter(None, [new.revision, new.last_run.summary])))


def _unit_news(old: UnitStatus, new: UnitStatus, now: datetime) -> Iterator[News]:
    # An unhealthy unit's message follows its objects' status, and is no news while it stays unhealthy.
    if new.error and _differ(new.error, old.error) and not new.state == old.state == Outcome.UNHEALTHY:
        yield News(
            "UnitUnhealthy" if new.state == Outcome.UNHEALTHY else "UnitFailed",
            f"{new.name}: {new.error}",
            True,
        )
    elif old.failing and new.ready:
        yield News("UnitRecovered", f"{new.name} is ready")
    if new.held.count and new.held != old.held:
        yield News("DeletionHeld", f"{new.name}: {_joined(new.held)}", True)
    if new.drift.count and (new.drift is not old.drift if new.changed_at == now else new.drift != old.drift):
        corrected = new.changed_at == now
        yield News(
            "DriftCorrected" if corrected else "DriftFound",
            f"{new.name}: {_joined(new.drift)}",
            not corrected,
        )


def _recent(runs: list[Run], now: datetime, settings: Sync) -> list[Run]:
    lifetimes = {True: settings.cleanup.success_seconds, False: settings.cleanup.failure_seconds}
    counts: Counter[bool] = Counter()
    kept = []
    for run in reversed(runs):
        counts[run.success] += 1
        ended = run.started + timedelta(seconds=run.seconds)
        if counts[run.success] <= MAX_RUNS and (now - ended).total_seconds() < lifetimes[run.success]:
            kept.append(run)
    return kept[::-1]


def _listing(changes: Iterable[Change], *, applied: bool = True) -> Listing:
    changes = list(changes)
    shown = changes[:MAX_LINES]
    lines = (
        str(one) if applied else str(one).replace(f"{one.id} ", f"{one.id} would be ", 1) for one in shown
    )
    return Listing(len(changes), tuple(map(_cut, lines)))


def _joined(listing: Listing) -> str:
    more = listing.count - len(listing.lines)
    return "; ".join(listing.lines) + (f"; and {more} more" if more else "")


def _differ(error: str, other: str) -> bool:
    """An outage is news once, although each attempt names another duration, port or address."""
    return re.sub("[0-9]+", "", error) != re.sub("[0-9]+", "", other)


def _cut(text: str) -> str:
    text = text.encode(errors="replace").decode()  # A file's name need not be UTF-8, and JSON must be.
    return text if len(text) <= MAX_TEXT_LENGTH else f"{text[:MAX_TEXT_LENGTH]} ..."
