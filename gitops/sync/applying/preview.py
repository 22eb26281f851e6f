"""A unit's plan, tried on the server and not applied."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from gitops.cluster.errors import ApiError
from gitops.cluster.protocol.wire import decode
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Body, ObjectId, without_hash
from gitops.sync.applying import drift
from gitops.sync.applying.apply import note_refusal
from gitops.sync.applying.forcing import check_replacement, may_replace
from gitops.sync.applying.pending import Pending, find_pending
from gitops.sync.applying.stages import Stage, stage_of
from gitops.sync.instance import Instance
from gitops.sync.planning.forecast import Forecast
from gitops.sync.planning.step import Plan
from gitops.sync.planning.survey import has_stand_in
from gitops.sync.pruning.vital import Vital
from gitops.sync.reporting.report import TAKEN_OVER, Action, Change
from gitops.sync.requests import Requests
from gitops.sync.state.marks import Marks

NOT_COMPARED = "it depends on values that are encrypted or not known"


class Previewer:
    """Takes the place of `Applier`. With `keep_pairs`, each change carries the object on both sides."""

    def __init__(
        self,
        requests: Requests,
        marks: Marks,
        forecast: Forecast,
        instance: Instance,
        vital: Vital,
        *,
        keep_pairs: bool,
    ) -> None:
        self._requests = requests
        self._marks = marks
        self._forecast = forecast
        self._instance = instance
        self._vital = vital
        self._keep_pairs = keep_pairs

    def apply(self, plan: Plan, earlier: Mapping[ObjectId, Change]) -> None:
        pending = find_pending(plan, self._marks, earlier)
        listed = drift.read_ahead((one.step for one in pending), plan)
        examine = partial(self._examine, plan, listed)
        for stage in Stage:
            due = [one for one in pending if stage_of(one.step.id) is stage]
            for one, change in self._requests.each(examine, due):
                if isinstance(change, GitopsError):
                    note_refusal(plan, one.step, change, halt_at=stage)
                    continue
                plan.changes.append(change if self._keep_pairs else change._replace(pair=None))
                if change.action not in (Action.UNCHANGED, Action.SKIPPED) and change.reason != TAKEN_OVER:
                    self._forecast.expect(one.step, plan)
                    plan.provided.update(one.step.provides)

    def _examine(self, plan: Plan, listed: dict[ObjectId, Body], one: Pending) -> Change:
        step, live, action, note = one.step, listed.get(one.step.id), Action.CONFIGURED, ""
        try:
            live = live or drift.read_live(step, plan)
            if reason := drift.reason_to_leave(step, drift.metadata_of(live) if live else None):
                return Change(step.id, Action.SKIPPED, reason)
            if step.approximate:
                return _not_compared(one, plan, live)
            found = drift.compare(step, plan, live)
        except ApiError as error:
            if step.approximate:
                unseen = drift.Comparison(None, decode(step.payload, dict))
                return Change(step.id, Action.UNCHECKED, NOT_COMPARED, pair=unseen.pair(step, plan))
            if may_replace(error, step, plan):
                check_replacement(step, plan, self._instance, self._vital)
                action, note = Action.REPLACED, "an immutable field changes, so it is deleted and created"
            elif excuse := self._forecast.excuse(error, step, plan):
                note = f"not validated, as {excuse}"
            else:
                raise
            written = decode(step.payload, dict)
            found = drift.Comparison(live and _as_far_as(written, live), written)
        if not found.differs:
            return Change(step.id, Action.UNCHANGED)
        if live is None:
            action, found = Action.CREATED, drift.Comparison(None, decode(step.payload, dict))
        pair = found.pair(step, plan, note)
        if pair.before == pair.after:
            return Change(step.id, Action.CONFIGURED, TAKEN_OVER)
        one.fields = drift.changed_fields(pair) if one.drift and live else ""
        change = one.change(action)
        return change._replace(reason=note or change.reason, pair=pair)


def _not_compared(one: Pending, plan: Plan, live: Body | None) -> Change:
    step = one.step
    written = drift.Comparison(None, decode(step.payload, dict))
    name_is_sure = without_hash(step.id.name) == step.id.name and not has_stand_in(step.id)
    if live is None and name_is_sure:
        note = f"not validated, as {NOT_COMPARED}"
        return Change(step.id, Action.CREATED, note, pair=written.pair(step, plan, note))
    if live and not step.resource.is_secret:
        # Its other fields can still be compared, if the server takes the placeholders.
        with suppress(ApiError):
            written = drift.compare(step, plan, live)
    return Change(step.id, Action.UNCHECKED, NOT_COMPARED, pair=written.pair(step, plan))


def _as_far_as(written: Body, live: Body) -> Body:
    """The fields of `live` that `written` sets. With no dry run, the server's defaults cannot be told."""

    def narrowed(wanted: object, found: object) -> object:
        if isinstance(wanted, dict) and isinstance(found, dict):
            return {key: narrowed(wanted[key], found[key]) for key in wanted if key in found}
        if isinstance(wanted, list) and isinstance(found, list):
            return [*map(narrowed, wanted, found), *found[len(wanted) :]]
        return found

    return {key: narrowed(written[key], live[key]) for key in written if key in live}
