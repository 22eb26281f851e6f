"""A sync's report, as text and as JSON, and its progress on a terminal."""

import sys
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

import click

from gitops.cli import main
from gitops.cli.output.terminal import echo_json, echo_lines
from gitops.sync.reporting.report import Action, Change, Outcome, Report
from gitops.sync.walking.walk import Progress

JSON_VERSION = 1

_COLOURS = {Action.CREATED: "green", Action.CONFIGURED: "cyan", Action.DELETED: "red", Action.FAILED: "red"}
_CLEAR_LINE = "\r\x1b[K"
# More objects than this that are passed over for one reason are counted, and not listed.
_MAX_LISTED = 5
_WIDTH = 100
_UNSERVED = "the sandbox does not serve"


def print_text(report: Report, *, dry_run: bool, instance_arguments: str) -> None:
    """Unchanged objects are only counted."""
    groups = defaultdict(list)
    for unit in report.units:
        for change in unit.changes:
            if change.action in (Action.SKIPPED, Action.UNCHECKED):
                groups[_verdict(change)].append(change)
    many = {verdict: changes for verdict, changes in groups.items() if len(changes) > _MAX_LISTED}
    lines = []
    for unit in report.units:
        lines += [
            as_line(one)
            for one in unit.changes
            if one.action is not Action.UNCHANGED and _verdict(one) not in many
        ]
        if unit.outcome is not Outcome.APPLIED:
            lines.append(f"unit {unit.name} {unit.outcome}{_because(unit.reason)}")
    for (action, reason), changes in many.items():
        kinds = Counter(change.id.kind for change in changes).most_common()
        listed = ", ".join(f"{kind}({count})" for kind, count in kinds)
        lines.append(f"{len(changes)} objects {action}{_because(reason)}")
        lines += textwrap.wrap(listed, _WIDTH, initial_indent="  ", subsequent_indent="  ")
    summary = report.summary() + (" (dry run)" if dry_run else "")
    echo_lines([*lines, f"{report.revision}: {summary}" if report.revision else summary])
    if Action.HELD in report.counts() and not dry_run:
        click.echo(f"to delete what is held, run `gitops prune --confirm{instance_arguments}`", err=True)


def print_json(report: Report) -> None:
    units = [
        {
            "name": unit.name,
            "outcome": unit.outcome,
            "reason": unit.reason,
            "objects": list(map(as_data, unit.changes)),
            "errors": [str(error) for error in unit.errors],
            "warnings": unit.warnings,
        }
        for unit in report.units
    ]
    counts = {action.value: count for action, count in report.counts().items()}
    echo_json(
        {
            "version": JSON_VERSION,
            "ok": report.ok,
            "revision": report.revision,
            "counts": counts,
            "units": units,
        }
    )


def as_line(change: Change) -> str:
    action = click.style(change.action, fg=_COLOURS.get(change.action, "yellow"))
    return f"{change.id} {action}{_because(change.reason)}"


def as_data(change: Change) -> dict[str, object]:
    return {**change.id._asdict(), "action": change.action, "reason": change.reason, "drift": change.drift}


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


def _verdict(change: Change) -> tuple[Action, str]:
    """Less the kind that the sandbox lacks, since a repository may use dozens of such kinds."""
    is_unserved = change.reason.startswith(_UNSERVED)
    return change.action, f"{_UNSERVED} their kinds" if is_unserved else change.reason


def _because(reason: str) -> str:
    return f": {reason}" if reason else ""
