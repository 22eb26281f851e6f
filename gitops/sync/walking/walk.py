"""The applying part of a sync: render, plan, record and apply each unit as the schedule lets it start.

One thread renders, plans, keeps the inventory and looks after health. Only applying happens in others.
"""

import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import AbstractContextManager
from queue import Empty, SimpleQueue
from typing import NamedTuple

from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import ObjectId
from gitops.manifest.redaction import Redactor
from gitops.manifest.tracing import span
from gitops.render.pipeline import Rendered
from gitops.render.repository import Repository
from gitops.render.sources.resolver import ForeignSourceError
from gitops.render.steps.variables import offered_by
from gitops.render.supply.inputs import MissingInputError
from gitops.render.units.unit import Unit, UnitId
from gitops.render.walk import prefetch_images
from gitops.sync.applying.apply import Applier
from gitops.sync.applying.preview import Previewer
from gitops.sync.planning.plan import Planner
from gitops.sync.planning.step import Plan
from gitops.sync.reporting.report import WRITES, Action, Change, Outcome, UnitReport
from gitops.sync.requests import Requests
from gitops.sync.rules import Mode
from gitops.sync.state.inventory import Access, Address
from gitops.sync.state.store import Store
from gitops.sync.takeover.flux import Flux
from gitops.sync.targets import FATAL, Targets
from gitops.sync.walking.gate import Gate
from gitops.sync.walking.readiness import Readiness, health_rules
from gitops.sync.walking.schedule import Schedule

UNITS_AT_ONCE = 8
FIRST_BATCH_UNITS = 2
HURRY_CHECK_SECONDS = 0.05

Progress = Callable[[int, int], None]  # units finished, and units known so far

_GOT_DONE = (Action.CREATED, Action.CONFIGURED, Action.REPLACED, Action.UNCHANGED)


class Parts(NamedTuple):
    repository: Repository
    gate: Gate
    targets: Targets
    planner: Planner
    applier: Applier | Previewer
    store: Store
    requests: Requests
    pool: Executor  # of UNITS_AT_ONCE threads
    flux: Flux


class Pace(NamedTuple):
    waiting_since: dict[UnitId, float]
    hurry: threading.Event  # Ends the waits for health.
    is_new_revision: bool
    progress: Progress | None


class Walk:
    def __init__(self, parts: Parts, pace: Pace, *, revision: str, mode: Mode, sandbox: bool) -> None:
        self.schedule = Schedule(parts.repository.unknown_inputs, lenient=mode is not Mode.APPLY or sandbox)
        self.reports: dict[UnitId, UnitReport] = {}
        self.applied: set[UnitId] = set()
        self.empty: set[UnitId] = set()  # applied, with no object
        self.claimed: set[Address] = set()  # by units that were applied
        self.secret_values: set[str] = set()
        self._parts, self._pace, self._revision, self._mode = parts, pace, revision, mode
        self._sandbox = sandbox
        self._alone = parts.gate.named is not None
        self._inventory = parts.store.inventory
        self._readiness = Readiness(parts.requests, pace.waiting_since, self._outcome_of)
        self._news_at = time.monotonic() if pace.is_new_revision else math.inf
        self._got_done: dict[UnitId, dict[ObjectId, Change]] = {}
        self._finished: SimpleQueue[Future[None]] = SimpleQueue()
        self._running: dict[Future[None], Plan] = {}
        self._unresolved: Unit | None = None  # the top, until the images below it have been asked for

    def run(self, top: Unit) -> None:
        """Units start in batches that share one write of the state. The first is small, so that the server
        has work early; doubling keeps the writes few.
        """
        schedule, batch_size = self.schedule, FIRST_BATCH_UNITS
        self._unresolved = top if self._parts.gate.recursive else None
        schedule.add([top], alone=self._alone)
        while schedule.ready or self._running or schedule.revive() or self._readiness:
            batch_is_full = len(schedule.ready) >= batch_size
            worth_starting = batch_is_full or (schedule.ready and len(self._running) < UNITS_AT_ONCE // 2)
            if worth_starting and self._finished.empty():
                self._start([schedule.ready.popleft() for _ in range(min(batch_size, len(schedule.ready)))])
                batch_size *= 2 if batch_is_full else 1
            else:
                self._await_news()

    def _await_news(self) -> None:
        self._parts.requests.pause(0)
        readiness = self._readiness
        idle = not self._running and not self.schedule.ready
        overdue = time.monotonic() - self._news_at > self._parts.gate.rules.report_after
        last = idle and (overdue or self._pace.hurry.is_set() or self._mode is Mode.OBSERVE)
        if readiness and (last or not readiness.seconds_until_due()):
            with span("health"):
                findings = readiness.look(idle=idle, last=last)
            for unit, outcome, reason in findings:
                self._settle(self.schedule.units[unit], outcome, reason)
            return
        try:
            future = self._finished.get(
                timeout=min(readiness.seconds_until_due(), HURRY_CHECK_SECONDS) if readiness else None
            )
        except Empty:
            return
        future.result()
        self._finish(self._running.pop(future))

    def _start(self, units: list[Unit]) -> None:
        plans = [plan for unit in units if (plan := self._plan(unit))]
        untracked = [plan for plan in plans if self._mode is Mode.APPLY and self._intend(plan)]
        if untracked:
            self._parts.store.save()
        for plan in plans:
            plan.known = {
                step.id: entry
                for step in plan.steps
                if (entry := self._inventory.objects.get(plan.address(step)))
            }
            future = self._parts.pool.submit(self._apply, plan, self._got_done.pop(plan.rendered.unit.id, {}))
            self._running[future] = plan
            future.add_done_callback(self._finished.put)

    def _intend(self, plan: Plan) -> bool:
        unit = plan.rendered.unit
        secrets, tracked = Redactor(plan.rendered.secret_values), self._inventory.objects
        # A name that holds a secret is stored only once the server has taken it, and so made it public.
        intents = {
            address: step.intent
            for step in plan.steps
            if (address := plan.address(step)) in tracked or not secrets.finds(" ".join(step.id[2:]))
        }
        return self._inventory.intend(unit, self._access(unit), intents)

    def _access(self, unit: Unit) -> Access:
        return Access() if self._sandbox else Access.of(unit)

    def _plan(self, unit: Unit) -> Plan | None:
        repository = self._parts.repository
        self.secret_values |= unit.secret_values
        try:
            if report := self._parts.gate.held_back(unit):
                if self._parts.gate.passes_through(unit):
                    self.schedule.add(repository.accept(repository.render(unit)))
                self._conclude(unit, report)
                return None
            with _span("render", unit):
                rendered = repository.render(unit)
            self.secret_values |= rendered.secret_values
            rendered = self._pin(rendered)
            self.secret_values |= rendered.secret_values
            health_rules(unit)
            self._parts.flux.check(rendered)
            target = self._parts.targets.of(self._access(unit))
            with _span("plan", unit), target.contained():
                plan = self._parts.planner.plan(rendered, target)
            self._parts.flux.adopt(plan, self._parts.requests)
            if self._mode is Mode.PREVIEW:
                plan.source_secrets = _source_secrets(unit, repository)
            return plan
        except FATAL as error:
            error.location = error.subject = None  # It is not this unit's fault.
            raise
        except GitopsError as error:
            if self._sandbox and isinstance(error, ForeignSourceError):
                self._conclude(unit, UnitReport(str(unit.id), Outcome.SKIPPED, error.cause))
                return None
            self.schedule.note_lack(unit.id, repository.unknown_inputs(unit))
            outcome = Outcome.WAITING if isinstance(error, MissingInputError) else Outcome.FAILED
            self._conclude(unit, UnitReport(str(unit.id), outcome, errors=[error.at(unit.origin)]))
            return None

    def _pin(self, rendered: Rendered) -> Rendered:
        repository = self._parts.repository
        if self._unresolved and repository.has_images_to_pin(rendered):
            gate = self._parts.gate
            prefetch_images(repository, self._unresolved, takes=gate.rules.takes, stops_at=gate.is_suspended)
            self._unresolved = None
        return repository.pin(rendered)

    def _apply(self, plan: Plan, earlier: dict[ObjectId, Change]) -> None:
        try:
            with _span("apply", plan.rendered.unit), plan.target.contained():
                self._parts.applier.apply(plan, earlier)
        except FATAL:
            raise
        except GitopsError as error:
            plan.errors.append(error.at(plan.rendered.unit.origin))

    def _finish(self, plan: Plan) -> None:
        rendered, unit = plan.rendered, plan.rendered.unit
        if self._mode is Mode.APPLY:
            self._inventory.confirm(plan.entries)
            if not plan.errors:
                self._inventory.complete(unit.id, rendered.revision or self._revision)
        if any(change.action in WRITES and not change.drift for change in plan.changes):
            self._news_at = time.monotonic()
        self.schedule.provide(plan.provided)
        if plan.lacks:
            self.schedule.note_lack(unit.id, plan.lacks)
            self._got_done[unit.id] = {one.id: one for one in plan.changes if one.action in _GOT_DONE}
        outcome = Outcome.FAILED if plan.errors else Outcome.APPLIED
        self.applied.discard(unit.id)
        if not plan.errors:
            self.applied.add(unit.id)
            if not rendered.objects:
                self.empty.add(unit.id)
            self.claimed.update(map(plan.address, plan.steps))
            self.schedule.provide(rendered.catalog)
            children = self._parts.repository.accept(rendered)
            self.schedule.add(children if self._parts.gate.recursive else (), alone=self._alone)
            if self._mode is not Mode.PREVIEW and not self._sandbox and self._readiness.watch(plan):
                outcome = Outcome.PROGRESSING
        warnings = [*rendered.warnings, *sorted(plan.warnings)]
        self._conclude(unit, UnitReport(str(unit.id), outcome, "", plan.changes, plan.errors, warnings))

    def _settle(self, unit: Unit, outcome: Outcome, reason: str) -> None:
        report = self.reports[unit.id]
        report.outcome = outcome
        if outcome is Outcome.UNHEALTHY:
            report.errors.append(
                GitopsError(reason, location=unit.origin, subject=f"Kustomization/{unit.id}")
            )
        else:
            report.reason = reason
        if outcome is Outcome.APPLIED and any(change.action in WRITES for change in report.changes):
            self._parts.targets.forget_absences()
            self.schedule.retry_the_lacking()
        self._conclude(unit, report)

    def _conclude(self, unit: Unit, report: UnitReport) -> None:
        record = self._inventory.units.get(unit.id)
        report.revision = record.revision if record else ""
        self.reports[unit.id] = report
        self.schedule.conclude(unit, report)
        if self._pace.progress:
            self._pace.progress(len(self.reports), len(self.schedule.units))

    def _outcome_of(self, unit: UnitId) -> Outcome | None:
        return self.reports[unit].outcome if unit in self.reports else None


def _span(stage: str, unit: Unit) -> AbstractContextManager[object]:
    return span(stage, unit=Redactor(unit.secret_values).clean(str(unit.id)))


def _source_secrets(unit: Unit, repository: Repository) -> set[str]:
    sources = filter(None, map(repository.look_up, unit.variable_sources))
    return {offer.values[key] for offer in map(offered_by, sources) for key in offer.secret}
