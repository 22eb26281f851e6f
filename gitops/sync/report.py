"""What a sync did, as a value."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import ObjectId


class Action(StrEnum):
    CREATED = "created"
    CONFIGURED = "configured"
    UNCHANGED = "unchanged"
    SKIPPED = "skipped"
    UNCHECKED = "unchecked"  # The sandbox lacks its kind, or its real values.
    FAILED = "failed"


class Outcome(StrEnum):
    APPLIED = "applied"
    FAILED = "failed"
    BLOCKED = "blocked"  # A unit that it needs has failed.
    SUSPENDED = "suspended"
    WAITING = "waiting"  # A unit that it needs is suspended.
    SKIPPED = "skipped"  # It is meant for another cluster than the sandbox.


class Change(NamedTuple):
    id: ObjectId
    action: Action
    reason: str = ""


@dataclass(slots=True)
class UnitReport:
    name: str
    outcome: Outcome
    reason: str = ""
    changes: list[Change] = field(default_factory=list)
    errors: list[GitopsError] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Report:
    revision: str
    units: list[UnitReport]

    @property
    def ok(self) -> bool:
        return not any(unit.outcome in (Outcome.FAILED, Outcome.BLOCKED) for unit in self.units)

    @property
    def errors(self) -> list[GitopsError]:
        return [error for unit in self.units for error in unit.errors]

    def counts(self) -> dict[Action, int]:
        counted = Counter(change.action for unit in self.units for change in unit.changes)
        return {action: counted[action] for action in Action if counted[action]}

    def summary(self) -> str:
        """Such as "3 created, 20 unchanged; 1 unit failed"."""
        objects = ", ".join(f"{count} {action}" for action, count in self.counts().items()) or "no objects"
        outcomes = Counter(unit.outcome for unit in self.units if unit.outcome is not Outcome.APPLIED)
        units = ", ".join(f"{count} unit{'s' * (count > 1)} {outcome}" for outcome, count in outcomes.items())
        return f"{objects}; {units}" if units else objects
