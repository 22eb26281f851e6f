"""One sync: render, plan, record and apply each unit as the schedule lets it start.

One thread renders, plans and keeps the inventory. Only applying happens in others.
"""

from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import suppress
from queue import SimpleQueue
from typing import NamedTuple

from gitops.cluster.errors import UnreachableError
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import ObjectId
from gitops.render.repository import Repository
from gitops.render.unit import Unit, UnitId
from gitops.render.walk import walk
from gitops.sync.admit import held_back
from gitops.sync.apply import Applier, Result
from gitops.sync.inventory import Origin
from gitops.sync.plan import Plan, Planner
from gitops.sync.redaction import redact
from gitops.sync.report import Action, Change, Outcome, UnitReport
from gitops.sync.schedule import Schedule, account_for_all
from gitops.sync.store import Store

UNITS_AT_ONCE = 8
FIRST_BATCH_UNITS = 2

Progress = Callable[[int, int], None]  # units finished, and units known so far

_GOT_DONE = (Action.CREATED, Action.CONFIGURED, Action.UNCHANGED)


class Parts(NamedTuple):
    repository: Repository
    planner: Planner
    applier: Applier
    store: Store
    pool: Executor  # of UNITS_AT_ONCE threads


class Walk:
    def __init__(
        self, parts: Parts, *, origin: Origin, revision: str, sandbox: bool, progress: Progress | None
    ) -> None:
        self._repository, self._planner, self._applier, self._store, self._pool = parts
        self._origin = origin
        self._revision = revision
        self._sandbox = sandbox
        self._progress = progress
        self._schedule = Schedule(self._repository.unknown_inputs)
        self._reports: dict[UnitId, UnitReport] = {}
        self._got_done: dict[UnitId, dict[ObjectId, Change]] = {}
        self._finished: SimpleQueue[Future[Result]] = SimpleQueue()
        self._running: dict[Future[Result], Plan] = {}

    def run(self) -> list[UnitReport]:
        """Units start in batches that share one write of the state. The first is small, so that the server
        has work early; doubling keeps the writes few.
        """
        schedule, batch_size = self._schedule, FIRST_BATCH_UNITS
        schedule.add([self._repository.root])
        while schedule.ready or self._running or schedule.revive():
            batch_is_full = len(schedule.ready) >= batch_size
            worth_starting = batch_is_full or (schedule.ready and len(self._running) < UNITS_AT_ONCE // 2)
            if worth_starting and self._finished.empty():
                self._start([schedule.ready.popleft() for _ in range(min(batch_size, len(schedule.ready)))])
                batch_size *= 2 if batch_is_full else 1
            else:
                future = self._finished.get()
                self._finish(self._running.pop(future), future.result())
        self._store.save()
        return account_for_all(self._all_units(), self._reports)

    def _start(self, units: list[Unit]) -> None:
        inventory = self._store.inventory
        plans = [plan for unit in units if (plan := self._plan(unit))]
        untracked = [
            inventory.intend(self._origin, plan.rendered.unit, _api_versions(plan)) for plan in plans
        ]
        if any(untracked):
            self._store.save()
        for plan in plans:
            unit = plan.rendered.unit.id
            future = self._pool.submit(
                self._applier.apply, plan, inventory.units[unit].objects, self._got_done.pop(unit, {})
            )
            self._running[future] = plan
            future.add_done_callback(self._finished.put)

    def _plan(self, unit: Unit) -> Plan | None:
        if report := held_back(unit, sandbox=self._sandbox):
            self._conclude(unit.id, report)
            return None
        try:
            return self._planner.plan(self._repository.render(unit))
        except UnreachableError as error:
            raise UnreachableError(error.cause) from None
        except GitopsError as error:
            self._schedule.note_lack(unit.id, self._repository.unknown_inputs(unit))
            self._conclude(unit.id, UnitReport(str(unit.id), Outcome.FAILED, errors=[error]))
            return None

    def _finish(self, plan: Plan, result: Result) -> None:
        rendered, unit = plan.rendered, plan.rendered.unit.id
        self._store.inventory.confirm(unit, result.entries, revision=None if plan.errors else self._revision)
        self._schedule.provide(result.provided)
        if plan.lacks:
            self._schedule.note_lack(unit, plan.lacks)
            self._got_done[unit] = {
                change.id: change for change in plan.changes if change.action in _GOT_DONE
            }
        if not plan.errors:
            self._schedule.provide(rendered.catalog)
            self._schedule.add(self._repository.accept(rendered))
        outcome = Outcome.FAILED if plan.errors else Outcome.APPLIED
        report = UnitReport(str(unit), outcome, "", plan.changes, plan.errors, list(rendered.warnings))
        redact(report, rendered.secret_values)
        self._conclude(unit, report)

    def _conclude(self, unit: UnitId, report: UnitReport) -> None:
        self._reports[unit] = report
        if report.outcome in (Outcome.APPLIED, Outcome.SKIPPED):
            self._schedule.done(unit)
        if self._progress:
            self._progress(len(self._reports), len(self._schedule.units))

    def _all_units(self) -> dict[UnitId, Unit]:
        """With those below units that were not applied, or a dependency on one would seem missing."""
        units = dict(self._schedule.units)
        for unit in self._schedule.units.values():
            if unit.id not in self._reports or self._reports[unit.id].outcome is not Outcome.APPLIED:
                with suppress(GitopsError):
                    units |= {found.unit.id: found.unit for found in walk(self._repository, unit)}
        return units


def _api_versions(plan: Plan) -> dict[ObjectId, str]:
    return {step.id: step.resource.api_version for steps in plan.stages.values() for step in steps}
