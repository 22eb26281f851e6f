"""Telling an instance what to do, from outside it."""

import time

from gitops.cluster.client import Client
from gitops.cluster.lease import LEASES
from gitops.manifest.errors import GitopsError, did_you_mean
from gitops.manifest.objects import mapping_at
from gitops.manifest.redaction import REDACTED
from gitops.sync.instance import Instance
from gitops.sync.pruning.confirmation import stored_inventory
from gitops.sync.reporting.report import Outcome
from gitops.sync.reporting.status import Status, StatusStore, no_such_instance
from gitops.sync.rules import Mode
from gitops.sync.state.control import Control, Controls

POLL_SECONDS = 0.25


def reconcile(client: Client, instance: Instance, *, seconds: float | None) -> Status | None:
    """Ask for a sync, and unless `seconds` is None, wait that long for its status."""
    lease = client.get(LEASES, instance.namespace, instance.object_name("lock"))
    if lease is None:
        raise no_such_instance(client, instance)
    if not mapping_at(lease, "spec").get("holderIdentity"):
        hint = "start it with `gitops run`, or use `gitops sync`"
        raise GitopsError(f"the instance {instance} is not running", hint=hint)
    controls, statuses = Controls(client, instance), StatusStore(client, instance)
    controls.ask_for_sync()
    if seconds is None:
        return None
    # A later request replaces ours, and the sync that answers it does for both.
    requests, deadline = set(), time.monotonic() + seconds
    status = None
    while time.monotonic() < deadline:
        requests.add(controls.read().request)
        status = statuses.read()
        if status and status.request in requests and not _is_under_way(status):
            return status
        time.sleep(POLL_SECONDS)
    fault = status.settings_error if status else ""
    hint = f"its settings are invalid: {fault}" if fault else "allow more with --timeout"
    raise GitopsError(f"the instance {instance} did not finish a sync in time", hint=hint)


def _is_under_way(status: Status) -> bool:
    waits = any(unit.state == Outcome.PROGRESSING for unit in status.units)
    return waits and status.mode == Mode.APPLY and not status.error


def set_suspended(
    client: Client, instance: Instance, names: tuple[str, ...], *, suspended: bool
) -> list[str]:
    """Of the named units, or with none of the whole instance. Returns the units' full names."""
    controls, status = Controls(client, instance), StatusStore(client, instance).read()
    if status is None and client.get(LEASES, instance.namespace, instance.object_name("lock")) is None:
        raise no_such_instance(client, instance)
    shown = {unit.name for unit in (status.units if status else ())}
    known = {name for name in shown if REDACTED not in name} | controls.read().suspended_units
    if names and not shown <= known:  # The status hides a name that holds a secret, and the state has it.
        known |= _tracked_units(client, instance, names)
    units = [_full_name(name, known) for name in names]

    def edit(control: Control) -> None:
        if not units:
            control.suspended = suspended
        elif suspended:
            control.suspended_units |= set(units)
        else:
            control.suspended_units -= set(units)

    controls.ask_for_sync(edit)
    return units


def _tracked_units(client: Client, instance: Instance, names: tuple[str, ...]) -> set[str]:
    units = stored_inventory(client, instance).units
    return {str(unit) for unit in units if str(unit) in names or unit.name in names}


def _full_name(name: str, known: set[str]) -> str:
    matches = sorted(unit for unit in known if name in (unit, unit.partition("/")[2]))
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise GitopsError(f"several units are called {name}", hint=f"name one of {', '.join(matches)}")
    spellings = known if "/" in name else {unit.partition("/")[2] for unit in known}
    hint = "give its real name, without ***" if REDACTED in name else did_you_mean(name, spellings)
    raise GitopsError(f"the instance has no unit {name}", hint=hint)
