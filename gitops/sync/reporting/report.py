"""What a sync did, or would do, as a value."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from gitops.diff.objects import Pair
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import ObjectId
from gitops.manifest.redaction import Redactor
from gitops.render.units.unit import Unit


class Action(StrEnum):
    CREATED = "created"
    CONFIGURED = "configured"
    REPLACED = "replaced"  # deleted and created, to change an immutable field
    DELETED = "deleted"
    CONFIRMED = "confirmed"  # Its deletion is no longer held.
    HELD = "held"  # It has left Git, and its deletion waits for a confirmation.
    KEPT = "kept"  # It has left Git, and stays tracked.
    RELEASED = "released"  # It has left Git, and stays in the cluster untracked.
    UNCHANGED = "unchanged"
    SKIPPED = "skipped"
    UNCHECKED = "unchecked"  # The sandbox lacks its kind, or its real values are not known.
    FAILED = "failed"


TAKEN_OVER = "only this instance's labels are added"  # the reason of a change that is no drift
WRITES = (Action.CREATED, Action.CONFIGURED, Action.REPLACED, Action.DELETED)


class Outcome(StrEnum):
    APPLIED = "applied"  # and healthy, as far as its spec asks
    PROGRESSING = "progressing"  # Applied. The next sync goes on waiting for its health.
    UNHEALTHY = "unhealthy"  # Applied, but an object has failed or the wait has timed out.
    FAILED = "failed"
    BLOCKED = "blocked"  # A unit that it needs has failed or is unhealthy.
    SUSPENDED = "suspended"
    WAITING = "waiting"  # for an input, or for a unit that has not failed
    SKIPPED = "skipped"  # It is another instance's, or is meant for another cluster than the sandbox.
    REMOVED = "removed"  # It has left Git.


class Change(NamedTuple):
    id: ObjectId
    action: Action
    reason: str = ""
    drift: bool = False  # The cluster had changed, and not Git.
    pair: Pair | None = None  # In a preview. It holds secrets, which `diff.objects.differences` hides.

    def __str__(self) -> str:
        return f"{self.id} {self.action}" + (f": {self.reason}" if self.reason else "")


@dataclass(slots=True)
class UnitReport:
    name: str
    outcome: Outcome
    reason: str = ""
    changes: list[Change] = field(default_factory=list)
    errors: list[GitopsError] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    revision: str = ""  # the last one that was applied in full
    unit: Unit | None = field(default=None, repr=False)  # None when it has left Git
    taken: bool = True  # False when the filter leaves it to another instance
    parent: str = ""
    depends_on: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        return not self.errors and self.outcome is not Outcome.BLOCKED

    def redact(self, secrets: Redactor) -> None:
        """For our own words and for names. A server's refusal, which might escape a value, is withheld."""
        clean = secrets.clean
        if self.unit:
            self.parent = clean(str(self.unit.parent or ""))
            self.depends_on = tuple(clean(str(need)) for need in self.unit.dependencies)
        if not secrets:
            return
        self.name, self.reason = clean(self.name), clean(self.reason)
        self.warnings = list(map(clean, self.warnings))
        self.changes = [
            change._replace(
                id=ObjectId(*map(clean, change.id)),
                reason=clean(change.reason),
            )
            for change in self.changes
        ]
        for error in self.errors:
            secrets.clean_error(error)


@dataclass(frozen=True, slots=True)
class Report:
    revision: str
    units: list[UnitReport]
    applied: bool = True  # False when the changes were only found

    @property
    def ok(self) -> bool:
        return all(unit.ok for unit in self.units)

    @property
    def errors(self) -> list[GitopsError]:
        return [error for unit in self.units for error in unit.errors]

    @property
    def again_in(self) -> float | None:
        """The seconds after which the most eager unit wants another sync, by its own spec."""
        if self.applied and any(report.outcome is Outcome.PROGRESSING for report in self.units):
            return 0.0
        wishes = (
            report.unit.spec.retry_seconds(succeeded=report.outcome is Outcome.APPLIED and report.ok)
            for report in self.units
            if report.unit and report.outcome not in (Outcome.SUSPENDED, Outcome.SKIPPED)
        )
        return min((seconds for seconds in wishes if seconds > 0), default=None)

    def counts(self) -> dict[Action, int]:
        counted = Counter(change.action for unit in self.units for change in unit.changes)
        return {action: counted[action] for action in Action if counted[action]}

    def summary(self) -> str:
        """Such as "3 created, 20 unchanged; 1 unit failed"."""
        objects = ", ".join(f"{count} {action}" for action, count in self.counts().items()) or "no objects"
        outcomes = Counter(unit.outcome for unit in self.units if unit.outcome is not Outcome.APPLIED)
        units = ", ".join(f"{count} unit{'s' * (count > 1)} {outcome}" for outcome, count in outcomes.items())
        return f"{objects}; {units}" if units else objects
