"""An instance's status, as text and as JSON."""

import msgspec

from gitops.cli.output.terminal import echo_json, echo_lines
from gitops.sync.reporting.status import Status, UnitStatus, short_revision
from gitops.sync.state.control import Control

JSON_VERSION = 1


def print_status(instance: str, status: Status, control: Control, output: str) -> None:
    if output == "json":
        head = {"version": JSON_VERSION, "instance": instance, "suspended": control.suspended}
        echo_json(head | msgspec.to_builtins(status))
    else:
        echo_lines([*_heading(instance, status, control), *_table(status), *_details(status)])


def _heading(instance: str, status: Status, control: Control) -> list[str]:
    run = status.last_run
    verdict = "succeeded" if run and run.success else "failed"
    facts = {
        "instance": instance
        + " (suspended)" * control.suspended
        + " (observes)" * (status.mode == "observe"),
        "source": status.source and f"{status.source}, path {status.path}",
        "revision": status.revision,
        "last sync": f"{verdict} at {run.started:%Y-%m-%d %H:%M:%S} UTC: {run.summary}" if run else "",
        "error": status.error,
        "settings": status.settings_error,
    }
    return [f"{name + ':':<11}{text}" for name, text in facts.items() if text]


def _table(status: Status) -> list[str]:
    rows = [("UNIT", "STATE", "HEALTH", "REVISION", "OBJECTS", "DRIFT", "HELD"), *map(_row, status.units)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    lines += [f"and {status.units_left_out} more units"] if status.units_left_out else []
    return ["", *lines] if status.units else []


def _row(unit: UnitStatus) -> tuple[str, ...]:
    revision = short_revision(unit.revision)
    counts = (unit.objects, unit.drift.count, unit.held.count)
    return (unit.name, unit.state, unit.health or "-", revision or "-", *map(str, counts))


def _details(status: Status) -> list[str]:
    lines = []
    for unit in status.units:
        notes = [f"error: {unit.error}"] if unit.error else []
        notes += [unit.reason] if unit.reason else []
        for listing in (unit.drift, unit.held):
            more = listing.count - len(listing.lines)
            notes += [*listing.lines, *([f"and {more} more"] if more else [])]
        if notes:
            lines += ["", f"{unit.name}:", *(f"  {line}" for note in notes for line in note.splitlines())]
    return lines
