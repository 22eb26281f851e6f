"""Carrying out a unit's plan: stage after stage, and within a stage many objects at a time."""

from collections.abc import Mapping
from functools import partial
from http import HTTPStatus

from gitops.cluster.errors import ApiError
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import ObjectId
from gitops.sync.applying import drift
from gitops.sync.applying.pending import Pending, find_pending
from gitops.sync.applying.send import Sender
from gitops.sync.applying.stages import Stage, stage_of
from gitops.sync.planning.step import Plan, Step
from gitops.sync.reporting.report import Action, Change
from gitops.sync.requests import Requests
from gitops.sync.state.marks import Marks


class Applier:
    """Serves one sync. Units may be applied from several threads."""

    def __init__(self, requests: Requests, sender: Sender, marks: Marks, *, sandbox: bool) -> None:
        self._requests = requests
        self._sender = sender
        self._marks = marks
        self._sandbox = sandbox

    def apply(self, plan: Plan, earlier: Mapping[ObjectId, Change]) -> None:
        """Adds the verdicts to `plan`. `earlier` holds what a first try in this sync got done.

        A running unit is changed only once the server has accepted a dry run of all that can be tried.
        A failure keeps later stages from starting, except in a sandbox, which is there to find them all.
        """
        running = any(entry.uid for entry in plan.known.values()) and not self._sandbox
        if running and plan.errors and not plan.lacks:
            return
        pending = self._without_false_drift(plan, find_pending(plan, self._marks, earlier))
        if not running and not self._sandbox:  # No dry run is going to show the live objects' marks.
            for one in pending:
                one.live = one.live or plan.target.live.find_hands_off(one.step.resource, one.step.id)
        alone = len(pending) == 1 and pending[0].live is not None
        for stage in Stage:
            if running and not alone and any(stage_of(one.step.id) is stage for one in pending):
                pending = self._rehearse(plan, pending, stage)
            # A running unit that lacks a kind still brings its namespaces, which that kind's unit may need.
            halt_at = min(plan.halt_at, Stage.CLASSES) if running and plan.errors else plan.halt_at
            if stage >= halt_at and not self._sandbox:
                return
            due = [one for one in pending if stage_of(one.step.id) is stage]
            pending = [one for one in pending if stage_of(one.step.id) is not stage]
            for one, sent in self._requests.each(partial(self._sender.send, plan), due):
                if isinstance(sent, GitopsError):
                    note_refusal(plan, one.step, sent, halt_at=stage + 1)
                    continue
                plan.changes.append(sent.change)
                if sent.entry:
                    plan.entries[plan.address(one.step)] = sent.entry
                    plan.provided.update(one.step.provides)

    def _without_false_drift(self, plan: Plan, pending: list[Pending]) -> list[Pending]:
        """A controller's own fields change an object's fingerprint too. Those cost no write."""
        suspects = [one for one in pending if one.drift]
        listed = drift.read_ahead((one.step for one in suspects), plan)

        def examine(one: Pending) -> drift.Comparison:
            return drift.compare(one.step, plan, listed.get(one.step.id) or drift.read_live(one.step, plan))

        innocent = set()
        for one, found in self._requests.each(examine, suspects):
            if isinstance(found, GitopsError):
                continue  # The apply meets the same error, and may know a way out.
            if found.differs or found.live is None:
                if rival := drift.rival_instance(found):
                    plan.warnings.add(f"the instance {rival} applies {one.step.id} too; give it to only one")
                # An object that has lost our labels was in no list, and may be marked not to be applied.
                one.live = drift.metadata_of(found.live) if found.live else None
                one.fields, one.rehearsed = drift.changed_fields(found.pair(one.step, plan)), True
                continue
            innocent.add(one.step.id)
            plan.changes.append(Change(one.step.id, Action.UNCHANGED))
            plan.entries[plan.address(one.step)] = self._sender.entry(
                plan, one.step, drift.metadata_of(found.live)
            )
        return [one for one in pending if one.step.id not in innocent]

    def _rehearse(self, plan: Plan, pending: list[Pending], stage: Stage) -> list[Pending]:
        """Dry-runs all that has not passed yet. A later stage's refusal waits if this one may cure it."""
        coming = {provided for one in pending for provided in one.step.provides}
        absent = {provided for one in pending if one.live is None for provided in one.step.provides}
        gates = {stage_of(one.step.id) for one in pending if one.step.affects_admission}
        # A new kind cannot be tried at all. A namespace that we have not applied may well exist.
        untried = [one for one in pending if not one.rehearsed and one.step.needs[1] not in absent]
        left_alone = set()
        for one, answer in self._requests.each(partial(self._sender.rehearse, plan), untried):
            if not isinstance(answer, GitopsError):
                one.rehearsed = True
                if answer:
                    left_alone.add(one.step.id)
                    plan.changes.append(Change(one.step.id, Action.SKIPPED, answer))
            elif stage_of(one.step.id) is stage or not _may_be_cured(answer, one.step, coming, gates):
                halt_at = Stage.CLASSES if _lacks_namespace(answer) else stage
                note_refusal(plan, one.step, answer, halt_at=halt_at)
        return [one for one in pending if one.step.id not in left_alone]


def note_refusal(plan: Plan, step: Step, error: GitopsError, *, halt_at: int) -> None:
    if _lacks_namespace(error):
        plan.lacks.add(step.needs[0])
    if step.approximate:
        plan.changes.append(Change(step.id, Action.UNCHECKED, f"with placeholders for values, {error.cause}"))
    else:
        plan.fail(step.id, step.manifest, error, halt_at=halt_at)


def _lacks_namespace(error: GitopsError) -> bool:
    return isinstance(error, ApiError) and bool(error.missing_namespace)


def _may_be_cured(error: GitopsError, step: Step, coming: set[ObjectId], gates: set[Stage]) -> bool:
    """`gates` are the stages in which something that affects admission is yet to be applied."""
    namespace, kind = step.needs
    if _lacks_namespace(error) or kind in coming:
        return namespace in coming or kind in coming
    denied = isinstance(error, ApiError) and error.code in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND)
    return denied and any(gate < stage_of(step.id) for gate in gates)
