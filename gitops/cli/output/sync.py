"""A sync's report, as text and as JSON, and its progress on a terminal."""

import re
import sys
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

import click

from gitops.cli import main
from gitops.cli.output.problems import and_more, print_warnings
from gitops.cli.output.terminal import echo_json, echo_lines
from gitops.cluster.errors import ApiError
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import namesakes_in
from gitops.sync.reporting.report import Action, Change, Outcome, Report
from gitops.sync.walking.walk import Progress

JSON_VERSION = 1

_COLOURS = {Action.CREATED: "green", Action.CONFIGURED: "cyan", Action.DELETED: "red", Action.FAILED: "red"}
_CLEAR_LINE = "\r\x1b[K"
# More objects than this that are passed over for one reason are counted, and not listed.
_MAX_LISTED = 5
_WIDTH = 100
_UNSERVED = "the sandbox does not serve"
_ABOUT_AN_OBJECT = re.compile(r"([A-Z]\w*/\S+): (.+)")


def print_text(report: Report, *, dry_run: bool, instance_arguments: str) -> None:
    """Unchanged objects are only counted."""
    homeless = {error.subject: error.cause for error in report.errors if _lacks_namespace(error)}
    namesakes = namesakes_in(change.id for unit in report.units for change in unit.changes)
    groups = defaultdict(list)
    for unit in report.units:
        for change in unit.changes:
            if verdict := _shared_verdict(change, homeless):
                groups[verdict].append(change)
    many = {verdict: changes for verdict, changes in groups.items() if len(changes) > _MAX_LISTED}
    lines = []
    for unit in report.units:
        lines += [
            as_line(one, namesakes)
            for one in unit.changes
            if one.action is not Action.UNCHANGED and _shared_verdict(one, homeless) not in many
        ]
        if unit.outcome is not Outcome.APPLIED:
            lines.append(f"unit {unit.name} {unit.outcome}{_because(unit.reason)}")
    for (action, reason), changes in many.items():
        kinds = Counter(one.id._replace(namespace="", name="").among(namesakes) for one in changes)
        listed = ", ".join(f"{kind}({count})" for kind, count in kinds.most_common())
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


def as_line(change: Change, namesakes: frozenset[str] = frozenset()) -> str:
    action = click.style(change.action, fg=_COLOURS.get(change.action, "yellow"))
    return f"{change.id.among(namesakes)} {action}{_because(change.reason)}"


def as_data(change: Change) -> dict[str, object]:
    return {**change.id._asdict(), "action": change.action, "reason": change.reason, "drift": change.drift}


def print_problems(report: Report) -> None:
    print_warnings(
        f"unit {unit.name}: {warning}" for unit in report.units for warning in _joined(unit.warnings)
    )
    by_namespace = defaultdict(list)
    for error in filter(_lacks_namespace, report.errors):
        by_namespace[error.cause].append(error)
    for error in report.errors:
        if not _lacks_namespace(error):
            main.report(error)
        elif group := by_namespace.pop(error.cause, None):
            subject = and_more([one.subject for one in group], "object")
            main.report(
                GitopsError(error.cause, location=error.location, subject=subject) if group[1:] else error
            )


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


def _shared_verdict(change: Change, homeless: dict[str | None, str]) -> tuple[Action, str] | None:
    """What it may be counted under. `homeless` has the error of each object whose namespace is missing."""
    if change.action is Action.FAILED and (cause := homeless.get(str(change.id))):
        return change.action, cause
    if change.action not in (Action.SKIPPED, Action.UNCHECKED):
        return None
    # A repository may use dozens of kinds that the sandbox lacks.
    is_unserved = change.reason.startswith(_UNSERVED)
    return change.action, f"{_UNSERVED} their kinds" if is_unserved else change.reason


def _lacks_namespace(error: GitopsError) -> bool:
    return isinstance(error, ApiError) and bool(error.missing_namespace and error.subject)


def _joined(warnings: list[str]) -> list[str]:
    """The server says the same of every object of a deprecated kind."""
    subjects = defaultdict(list)
    others = []
    for warning in warnings:
        if found := _ABOUT_AN_OBJECT.fullmatch(warning):
            subjects[found[2]].append(found[1])
        else:
            others.append(warning)
    return others + [f"{and_more(names, 'object')}: {text}" for text, names in subjects.items()]


def _because(reason: str) -> str:
    return f": {reason}" if reason else ""
