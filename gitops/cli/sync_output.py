"""A sync's report, as text and as JSON, and its progress on a terminal."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click
import msgspec

from gitops.cli import main
from gitops.sync.report import Action, Outcome, Report
from gitops.sync.walk import Progress

JSON_VERSION = 1

_COLOURS = {Action.CREATED: "green", Action.CONFIGURED: "cyan", Action.FAILED: "red"}
_CLEAR_LINE = "\r\x1b[K"


def print_text(report: Report) -> None:
    """Unchanged objects are only counted."""
    actions = {action: click.style(action, fg=_COLOURS.get(action, "yellow")) for action in Action}
    lines = []
    for unit in report.units:
        lines += [
            f"{change.id} {actions[change.action]}{_because(change.reason)}"
            for change in unit.changes
            if change.action is not Action.UNCHANGED
        ]
        if unit.outcome is not Outcome.APPLIED:
            lines.append(f"unit {unit.name} {unit.outcome}{_because(unit.reason)}")
    lines.append(f"{report.revision}: {report.summary()}" if report.revision else report.summary())
    click.echo("\n".join(lines), color=False if os.environ.get("NO_COLOR") else None)


def print_json(report: Report) -> None:
    units = [
        {
            "name": unit.name,
            "outcome": unit.outcome,
            "reason": unit.reason,
            "objects": [
                {**change.id._asdict(), "action": change.action, "reason": change.reason}
                for change in unit.changes
            ],
            "errors": [str(error) for error in unit.errors],
            "warnings": unit.warnings,
        }
        for unit in report.units
    ]
    counts = {action.value: count for action, count in report.counts().items()}
    document = {"version": JSON_VERSION, "ok": report.ok, "revision": report.revision, "counts": counts}
    click.echo(msgspec.json.format(msgspec.json.encode({**document, "units": units})))


def print_problems(report: Report) -> None:
    for unit in report.units:
        for warning in unit.warnings:
            click.echo(f"warning: unit {unit.name}: {warning}", err=True)
    for error in report.errors:
        main.report(error)


@contextmanager
def status_line(first: str) -> Iterator[Progress | None]:
    """One line on stderr that is redrawn, and is gone at the end. Nothing when that is no terminal."""
    if not sys.stderr.isatty():
        yield None
        return

    def show(text: str) -> None:
        click.echo(_CLEAR_LINE + text, err=True, nl=False)

    show(first)
    try:
        yield lambda finished, known: show(f"synced {finished} of {known} units")
    finally:
        show("")


def _because(reason: str) -> str:
    return f": {reason}" if reason else ""
