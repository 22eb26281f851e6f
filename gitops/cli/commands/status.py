"""`gitops status`: how an instance's last sync went."""

import gc
from typing import TYPE_CHECKING, Any

import click

from gitops.cli.options.common import instance_of, instance_options, report_option

if TYPE_CHECKING:
    from gitops.sync.reporting.status import Status, UnitStatus
    from gitops.sync.state.control import Control

JSON_VERSION = 1


@click.command("status", short_help="Show each unit's revision, health, drift and errors.")
@report_option
@instance_options
def command(output: str, **options: Any) -> int:
    """Show what an instance's last sync found. It reads the cluster only, and no repository."""
    gc.disable()  # Importing the libraries is most of its work, and leaves no garbage.
    import msgspec

    from gitops.cli.output.sync import echo_json, echo_lines
    from gitops.cluster.client import connect
    from gitops.sync.reporting.status import StatusStore, no_such_instance
    from gitops.sync.state.control import Controls

    instance = instance_of(options)
    with connect(kubeconfig=options["kubeconfig"], context=options["context"]) as client:
        status = StatusStore(client, instance).read()
        if status is None:
            raise no_such_instance(client, instance)
        control = Controls(client, instance).read()
    if output == "json":
        head = {"version": JSON_VERSION, "instance": str(instance), "suspended": control.suspended}
        echo_json(head | msgspec.to_builtins(status))
    else:
        echo_lines([*_heading(str(instance), status, control), *_table(status), *_details(status)])
    return 0


def _heading(instance: str, status: "Status", control: "Control") -> list[str]:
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


def _table(status: "Status") -> list[str]:
    rows = [("UNIT", "STATE", "HEALTH", "REVISION", "OBJECTS", "DRIFT", "HELD"), *map(_row, status.units)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    lines += [f"and {status.units_left_out} more units"] if status.units_left_out else []
    return ["", *lines] if status.units else []


def _row(unit: "UnitStatus") -> tuple[str, ...]:
    from gitops.sync.reporting.status import short_revision

    revision = short_revision(unit.revision)
    counts = (unit.objects, unit.drift.count, unit.held.count)
    return (unit.name, unit.state, unit.health or "-", revision or "-", *map(str, counts))


def _details(status: "Status") -> list[str]:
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
