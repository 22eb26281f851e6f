"""Waiting for the health of applied units. One thread looks after all, so that none holds up another."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from gitops.cluster.resources import Resource
from gitops.health.expressions import Expressions
from gitops.health.status import Health, State, assess, is_ready_on_arrival
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Body, ObjectId, split_api_version
from gitops.render.units.unit import GENERATOR_GROUP, KUSTOMIZE_GROUP, SOURCE_GROUP, Unit, UnitId
from gitops.sync.live_objects import WORTH_A_LIST
from gitops.sync.planning.step import Plan
from gitops.sync.reporting.report import WRITES, Action, Outcome
from gitops.sync.requests import Requests
from gitops.sync.targets import FATAL

FIRST_PAUSE_SECONDS = 0.1
LONGEST_PAUSE_SECONDS = 2.0
PAUSE_GROWTH = 1.25
MAX_OBJECTS_NAMED = 3

_UNIT_HEALTH = {
    Outcome.APPLIED: State.CURRENT,
    Outcome.SUSPENDED: State.CURRENT,
    Outcome.SKIPPED: State.CURRENT,
    Outcome.UNHEALTHY: State.FAILED,
}
_UNSEEN = Health(State.IN_PROGRESS, "not looked at")
_READ_BY_US = (
    (SOURCE_GROUP, "GitRepository"),
    (SOURCE_GROUP, "OCIRepository"),
    (SOURCE_GROUP, "ExternalArtifact"),
    (GENERATOR_GROUP, "ArtifactGenerator"),
)

Rules = dict[tuple[str, str], Expressions]  # by API group and kind; an empty kind covers the group


class Finding(NamedTuple):
    unit: UnitId
    outcome: Outcome
    reason: str


@dataclass(slots=True, eq=False)
class _Check:
    id: ObjectId
    api_version: str
    plan: Plan
    rule: Expressions | None
    resource: Resource | None = None
    ours: bool = False  # It has the instance's labels, and so shows in its lists.
    untouched: bool = False  # Any list of this sync is recent enough for a first look.
    health: Health = _UNSEEN

    @property
    def is_unit(self) -> bool:
        return self._is_our_instruction(KUSTOMIZE_GROUP, "Kustomization")

    @property
    def is_read_by_us(self) -> bool:
        """Nothing reconciles it once Flux has gone: we fetch it ourselves."""
        return any(self._is_our_instruction(*kind) for kind in _READ_BY_US)

    def _is_our_instruction(self, group: str, kind: str) -> bool:
        return self.id[:2] == (group, kind) and self.plan.rendered.unit.spec.kube_config is None


def health_rules(unit: Unit) -> Rules:
    rules = {}
    for index, rule in enumerate(unit.spec.health_check_exprs):
        try:
            compiled = Expressions(current=rule.current, in_progress=rule.in_progress, failed=rule.failed)
        except GitopsError as error:
            raise error.at(unit.locate("healthCheckExprs", index)) from None
        rules[split_api_version(rule.api_version)[0], rule.kind] = compiled
    return rules


class Readiness:
    """`since` says when each unit's wait began. It outlives the sync, so the next one goes on from there."""

    def __init__(
        self, requests: Requests, since: dict[UnitId, float], outcome_of: Callable[[UnitId], Outcome | None]
    ) -> None:
        self._requests = requests
        self._since = since
        self._outcome_of = outcome_of
        self._watched: dict[UnitId, tuple[Unit, list[_Check]]] = {}
        self._pause = FIRST_PAUSE_SECONDS
        self._due_at = 0.0

    def __bool__(self) -> bool:
        return bool(self._watched)

    def seconds_until_due(self) -> float:
        return max(self._due_at - time.monotonic(), 0.0)

    def watch(self, plan: Plan) -> bool:
        """False when the unit has nothing to wait for."""
        unit = plan.rendered.unit
        checks = _checks(plan) if unit.spec.wait or unit.spec.health_checks else []
        checks = [check for check in checks if not check.is_read_by_us]
        if any(change.action in WRITES and not change.drift for change in plan.changes):
            for renewed in self._since.keys() & {unit.id, *unit.ancestors}:
                self._since[renewed] = time.monotonic()
        if not checks:
            self._since.pop(unit.id, None)
            return False
        self._since.setdefault(unit.id, time.monotonic())
        self._watched[unit.id] = unit, checks
        self._pause = FIRST_PAUSE_SECONDS
        self._due_at = min(self._due_at, time.monotonic() + FIRST_PAUSE_SECONDS / 4)
        return True

    def look(self, *, idle: bool, last: bool) -> list[Finding]:
        """The units whose wait has ended. `idle` says that no unit is being applied, or about to be.

        With `last`, every wait ends, once a look has settled none: a verdict may be what another waits for.
        """
        self._read([check for _, checks in self._watched.values() for check in checks])
        watched = list(self._watched.values())
        for _, checks in watched:
            checks[:] = [check for check in checks if check.health.state is not State.CURRENT]
        findings = self._verdicts(one for one in watched if not _are_units(one[1]))
        if idle and not findings:
            # Only now has each unit had its turn, which a deadline from an earlier sync must not cut short.
            findings = self._verdicts(watched)
            if not findings and all(_are_units(checks) for _, checks in watched):
                # All wait for units that this sync can get no further with.
                findings = [_unhealthy(unit, checks) for unit, checks in watched]
        if last and not findings:
            findings = [Finding(unit.id, Outcome.PROGRESSING, _described(checks)) for unit, checks in watched]
        for finding in findings:
            del self._watched[finding.unit]
        self._pause = min(self._pause * PAUSE_GROWTH, LONGEST_PAUSE_SECONDS)
        self._due_at = time.monotonic() + (0 if findings and self._waits_for_units() else self._pause)
        return findings

    def _waits_for_units(self) -> bool:
        return any(check.is_unit for _, checks in self._watched.values() for check in checks)

    def _verdicts(self, watched: Iterable[tuple[Unit, list[_Check]]]) -> list[Finding]:
        return [finding for unit, checks in watched if (finding := self._verdict(unit, checks))]

    def _verdict(self, unit: Unit, checks: list[_Check]) -> Finding | None:
        if not checks:
            del self._since[unit.id]
            return Finding(unit.id, Outcome.APPLIED, "")
        if failed := [check for check in checks if check.health.state is State.FAILED]:
            return _unhealthy(unit, failed)
        if time.monotonic() - self._since[unit.id] >= (seconds := unit.spec.timeout_seconds):
            return _unhealthy(unit, checks, f" after {seconds:g}s")
        return None

    def _read(self, checks: list[_Check]) -> None:
        groups: dict[tuple[str, Resource | None], list[_Check]] = defaultdict(list)
        for check in checks:
            if check.is_unit:
                outcome = self._outcome_of(
                    UnitId(check.id.namespace or check.plan.rendered.unit.id.namespace, check.id.name)
                )
                check.health = Health(_unit_state(outcome), outcome or "not applied yet")
            else:
                groups[check.plan.target.cluster, check.resource if check.ours else None].append(check)
        singles = [check for (_, resource), group in groups.items() for check in _not_listed(resource, group)]
        for check, body in self._requests.each(_read_one, singles):
            if isinstance(body, GitopsError):
                check.health = Health(State.IN_PROGRESS, body.cause)
            else:
                _judge(check, body)


def _checks(plan: Plan) -> list[_Check]:
    unit = plan.rendered.unit
    rules = health_rules(unit)

    def check(target: ObjectId, api_version: str) -> _Check:
        return _Check(target, api_version, plan, rules.get(target[:2]) or rules.get((target.group, "")))

    if not unit.spec.wait:
        return [
            check(ObjectId(split_api_version(version)[0], one.kind, one.namespace, one.name), version)
            for one in unit.spec.health_checks
            # Flux's default too.
            for version in [one.api_version or "apps/v1"]
        ]
    # A child that depends on this unit cannot start before it is ready.
    children = [
        child.id for child in plan.rendered.children if unit.id not in (child.id, *child.dependencies)
    ]
    checks = [check(ObjectId(KUSTOMIZE_GROUP, "Kustomization", *child), "") for child in children]
    actions = {change.id: change.action for change in plan.changes}
    for step in plan.steps:
        one = check(step.id, step.resource.api_version)
        if actions.get(step.id) is Action.SKIPPED:
            continue
        if one.rule or not is_ready_on_arrival(step.manifest.body):
            one.resource, one.ours, one.untouched = step.resource, True, actions[step.id] is Action.UNCHANGED
            checks.append(one)
    return checks


def _not_listed(resource: Resource | None, checks: list[_Check]) -> list[_Check]:
    """Judges those that a list can tell of, and returns the rest."""
    if resource is None:
        return checks
    target, rest = checks[0].plan.target, []
    stale = [check for check in checks if not check.untouched]
    try:
        with target.contained():
            worth_it = len(stale) >= WORTH_A_LIST
            fresh = (
                target.live.read_all(resource, (check.id.namespace for check in stale)) if worth_it else {}
            )
            for check in checks:
                body = (
                    target.live.find_whole(resource, check.id) if check.untouched else fresh.get(check.id[2:])
                )
                check.untouched = False
                if body:
                    _judge(check, body)
                else:
                    rest.append(check)
    except FATAL:
        raise
    except GitopsError:
        return checks
    return rest


def _read_one(check: _Check) -> Body | None:
    target, unit = check.plan.target, check.plan.rendered.unit
    with target.contained():
        if check.resource is None:
            target.client.discovery.forget_absences()
            check.resource = target.client.discovery.find(check.api_version, check.id.kind)
        if check.resource is None:
            raise GitopsError(f"the cluster does not serve {check.id.kind} in {check.api_version}")
        namespace = check.id.namespace or unit.spec.target_namespace or unit.id.namespace
        return target.client.get(check.resource, namespace, check.id.name)


def _judge(check: _Check, body: Body | None) -> None:
    if body is None:
        check.health = Health(State.IN_PROGRESS, "not found")
    else:
        check.health = check.rule.assess(body) if check.rule else assess(body)


def _are_units(checks: list[_Check]) -> bool:
    return bool(checks) and all(check.is_unit for check in checks)


def _unit_state(outcome: Outcome | None) -> State:
    return _UNIT_HEALTH.get(outcome, State.IN_PROGRESS) if outcome else State.IN_PROGRESS


def _unhealthy(unit: Unit, checks: list[_Check], when: str = "") -> Finding:
    return Finding(unit.id, Outcome.UNHEALTHY, f"is not healthy{when}: {_described(checks)}")


def _described(checks: list[_Check]) -> str:
    named = "; ".join(f"{check.id}: {check.health.message}" for check in checks[:MAX_OBJECTS_NAMED])
    return named + (f"; and {more} more" if (more := len(checks) - MAX_OBJECTS_NAMED) > 0 else "")
