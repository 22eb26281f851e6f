"""Verdicts on the kinds that run containers."""

from datetime import UTC, datetime, timedelta

from gitops.health.verdict import (
    Health,
    State,
    condition,
    number_at,
    status_entries,
    verdict,
    verdict_of_condition,
)
from gitops.manifest.objects import Body, mapping_at

SCHEDULING_GRACE = timedelta(seconds=15)
_NO_PROGRESS_DEADLINE = 2**31 - 1

# What each counter in a status says of the pods that it counts.
_COUNTERS = {
    "replicas": "created",
    "updatedReplicas": "updated",
    "availableReplicas": "available",
    "readyReplicas": "ready",
    "currentReplicas": "at the current revision",
    "fullyLabeledReplicas": "labelled",
    "currentNumberScheduled": "scheduled",
    "updatedNumberScheduled": "updated",
    "numberAvailable": "available",
    "numberReady": "ready",
}


def deployment(body: Body) -> Health:
    progress = condition(body, "Progressing", "True", "False", "Unknown")
    if progress.get("reason") == "ProgressDeadlineExceeded":
        return verdict_of_condition(State.FAILED, progress)
    wanted = _wanted(body)
    if waiting := (
        _too_few(body, wanted, "replicas", "updatedReplicas")
        or _too_many(body, wanted)
        or _too_few(body, _count(body, "updatedReplicas"), "availableReplicas")
        or _too_few(body, wanted, "readyReplicas")
    ):
        return waiting
    # Without a deadline, the controller writes no Progressing condition.
    has_deadline = number_at(body, "spec.progressDeadlineSeconds") not in (None, _NO_PROGRESS_DEADLINE)
    if has_deadline and condition(body, "Progressing", "True").get("reason") != "NewReplicaSetAvailable":
        return Health(State.IN_PROGRESS, "the rollout has not finished")
    if not condition(body, "Available", "True"):
        return Health(State.IN_PROGRESS, "not available yet")
    return _all_ready(wanted)


def stateful_set(body: Body) -> Health:
    if mapping_at(body, "spec", "updateStrategy").get("type") == "OnDelete":
        return Health(State.CURRENT, "pods are updated only when deleted")
    wanted = _wanted(body)
    if waiting := _too_few(body, wanted, "replicas", "readyReplicas") or _too_many(body, wanted):
        return waiting
    partition = number_at(body, "spec.updateStrategy.rollingUpdate.partition")
    if partition is not None:
        return _too_few(body, wanted - partition, "updatedReplicas") or _all_ready(wanted)
    if waiting := _too_few(body, wanted, "currentReplicas"):
        return waiting
    status = mapping_at(body, "status")
    if status.get("currentRevision") != status.get("updateRevision"):
        return Health(State.IN_PROGRESS, "the rollout has not finished")
    return _all_ready(wanted)


def daemon_set(body: Body) -> Health:
    wanted = number_at(body, "status.desiredNumberScheduled")
    # The server starts every counter at zero, which would pass for "no node needs it".
    if wanted is None or number_at(body, "status.observedGeneration") is None:
        return Health(State.IN_PROGRESS, "its controller has not seen it yet")
    counters = ("currentNumberScheduled", "updatedNumberScheduled", "numberAvailable", "numberReady")
    return _too_few(body, wanted, *counters) or _all_ready(wanted)


def replica_set(body: Body) -> Health:
    if failure := condition(body, "ReplicaFailure", "True"):
        return verdict_of_condition(State.IN_PROGRESS, failure)
    wanted = _wanted(body)
    counters = ("fullyLabeledReplicas", "availableReplicas", "readyReplicas")
    return _too_few(body, wanted, *counters) or _too_many(body, wanted) or _all_ready(wanted)


def job(body: Body) -> Health:
    if mapping_at(body, "spec").get("suspend") is True:
        return Health(State.CURRENT, "suspended")
    if condition(body, "Complete", "True"):
        return Health(State.CURRENT, "complete")
    if failure := condition(body, "Failed", "True"):
        return verdict_of_condition(State.FAILED, failure)
    if not mapping_at(body, "status").get("startTime"):
        return Health(State.IN_PROGRESS, "not started")
    counts = ", ".join(f"{_count(body, name)} {name}" for name in ("active", "succeeded", "failed"))
    return verdict(State.IN_PROGRESS, f"running: {counts}")


def pod(body: Body) -> Health:
    phase = mapping_at(body, "status").get("phase")
    if phase in ("Succeeded", "Failed"):
        return Health(State.CURRENT, f"finished in phase {phase}")
    if phase == "Running":
        return _running_pod(body)
    unscheduled = condition(body, "PodScheduled", "False")
    if phase == "Pending" and unscheduled.get("reason") == "Unschedulable":
        return verdict_of_condition(State.IN_PROGRESS if _is_new(body) else State.FAILED, unscheduled)
    return Health(State.IN_PROGRESS, "not running yet")


def _running_pod(body: Body) -> Health:
    if condition(body, "Ready", "True"):
        return Health(State.CURRENT, "ready")
    crashing = [
        str(container.get("name"))
        for container in status_entries(body, "containerStatuses")
        if mapping_at(container, "state", "waiting").get("reason") == "CrashLoopBackOff"
    ]
    if crashing:
        return verdict(State.FAILED, f"in CrashLoopBackOff: {', '.join(crashing)}")
    return Health(State.IN_PROGRESS, "running, but not ready")


def _is_new(body: Body) -> bool:
    try:
        created = datetime.fromisoformat(mapping_at(body, "metadata").get("creationTimestamp", ""))
        return datetime.now(UTC) - created < SCHEDULING_GRACE
    except (TypeError, ValueError):
        return False


def _wanted(body: Body) -> int:
    replicas = number_at(body, "spec.replicas")
    return 1 if replicas is None else replicas


def _count(body: Body, counter: str) -> int:
    return number_at(body, f"status.{counter}") or 0


def _too_few(body: Body, wanted: int, *counters: str) -> Health | None:
    for counter in counters:
        if (count := _count(body, counter)) < wanted:
            return verdict(State.IN_PROGRESS, f"{count} of {wanted} pods {_COUNTERS[counter]}")
    return None


def _too_many(body: Body, wanted: int) -> Health | None:
    count = _count(body, "replicas")
    return (
        verdict(State.IN_PROGRESS, f"{count - wanted} of {count} pods yet to stop")
        if count > wanted
        else None
    )


def _all_ready(wanted: int) -> Health:
    return verdict(State.CURRENT, f"{wanted} of {wanted} pods ready")
