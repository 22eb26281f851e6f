"""Which steps of a plan may need a write, judged by the inventory and the live metadata alone."""

from collections.abc import Mapping
from dataclasses import dataclass

from gitops.cluster.protocol.wire import Metadata
from gitops.manifest.objects import ObjectId
from gitops.sync.applying.drift import reason_to_leave
from gitops.sync.planning.step import Plan, Step
from gitops.sync.reporting.report import Action, Change
from gitops.sync.state.marks import Marks


@dataclass(slots=True)
class Pending:
    step: Step
    live: Metadata | None
    drift: bool  # Git has not changed since it was applied.
    fields: str = ""  # that have drifted
    rehearsed: bool = False

    def change(self, action: Action) -> Change:
        drifted = self.drift and action is not Action.UNCHANGED
        what = "it had been deleted" if action is Action.CREATED else self.fields
        reason = (f"drift: {what}" if what else "drift") if drifted else ""
        return Change(self.step.id, action, reason, drifted)


def find_pending(plan: Plan, marks: Marks, earlier: Mapping[ObjectId, Change]) -> list[Pending]:
    """The other steps get their verdicts in `plan`."""
    pending = []
    for step in plan.steps:
        live, known = plan.target.live.find(step.resource, step.id), plan.known.get(step.id)
        if live and live.deletion_timestamp:
            plan.warnings.add(f"{step.id} is being deleted, and is created again once it is gone")
        same_in_git = known is not None and known.digest == marks.digest(step.payload, step.ignored)
        if change := earlier.get(step.id):
            plan.changes.append(change)
        elif live and known and same_in_git and known.fingerprint == marks.fingerprint(step.resource, live):
            plan.changes.append(Change(step.id, Action.UNCHANGED))
        elif reason := reason_to_leave(step, live):
            plan.changes.append(Change(step.id, Action.SKIPPED, reason))
        else:
            pending.append(Pending(step, live, drift=same_in_git))
    return pending
