"""The findings of `gitops check`, as text, as JSON and as GitHub's annotations."""

import os
from functools import cache
from pathlib import Path

import click

from gitops.cli.output.terminal import echo_json
from gitops.manifest.errors import GitopsError, Location
from gitops.manifest.objects import path_text
from gitops.render.discovery.checkout import git_top
from gitops.review.labels import Finding

JSON_VERSION = 1

_IN_MESSAGES = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTIES = _IN_MESSAGES | str.maketrans({":": "%3A", ",": "%2C"})
_ON_ONE_LINE = {code: repr(chr(code))[1:-1] for code in (*range(32), 127)}


def print_findings(findings: list[Finding], errors: list[GitopsError], output: str) -> None:
    if output == "json":
        report = {
            "version": JSON_VERSION,
            "ok": not errors and not any(one.violation.denies for one in findings),
            "violations": list(map(_as_data, findings)),
            "errors": list(map(str, errors)),
        }
        echo_json(report)
    elif output == "github":
        for one in findings:
            level = "error" if one.violation.denies else "warning"
            click.echo(_annotation(level, one.location, f"Required label {one.violation.label}", _text(one)))
        for error in errors:
            click.echo(_annotation("error", error.location, "Not checked", str(error)))
    else:
        for one in findings:
            click.echo(f"{one.location}: {_action(one)}: {_text(one)}".translate(_ON_ONE_LINE))


def _action(finding: Finding) -> str:
    return "deny" if finding.violation.denies else "warn"


def _text(finding: Finding) -> str:
    return f"{finding.object}: {finding.violation}" + (f" (unit {finding.unit})" if finding.unit else "")


def _as_data(finding: Finding) -> dict[str, object]:
    violation = finding.violation
    return {
        **finding.location._asdict(),
        "unit": finding.unit or None,
        **finding.object._asdict(),
        "label": violation.label,
        "field": path_text(violation.block),
        "fault": violation.fault,
        "action": _action(finding),
        "message": str(violation),
    }


def _annotation(level: str, location: Location | None, title: str, message: str) -> str:
    properties: dict[str, object] = {}
    if location and (file := _in_repository(location.file)):
        properties = {"file": file, "line": location.line}
    written = ",".join(
        f"{name}={str(value).translate(_IN_PROPERTIES)}"
        for name, value in {**properties, "title": title}.items()
        if value
    )
    return f"::{level} {written}::{message.translate(_IN_MESSAGES)}"


@cache
def _in_repository(file: str) -> str | None:
    """GitHub wants the path from the top of the repository, wherever the command ran."""
    if not os.path.isfile(file):
        return None
    path = Path(file).resolve()
    return os.path.relpath(path, git_top(path.parent) or Path.cwd())
