"""Keeping the text of secret variables out of a unit's report, names included."""

import re
from collections.abc import Iterable

from gitops.sync.report import Change, UnitReport

REDACTED = "***"


def redact(report: UnitReport, secret_values: Iterable[str]) -> None:
    """For our own words and for names. A server's message, which might escape a value, is withheld whole."""
    longest_first = sorted(filter(None, secret_values), key=len, reverse=True)
    if not longest_first:
        return
    pattern = re.compile("|".join(map(re.escape, longest_first)))

    def clean(text: str) -> str:
        return pattern.sub(REDACTED, text)

    report.changes = [
        Change(
            target._replace(namespace=clean(target.namespace), name=clean(target.name)), action, clean(why)
        )
        for target, action, why in report.changes
    ]
    for error in report.errors:
        error.cause = clean(error.cause)
        error.subject = error.subject and clean(error.subject)
        error.args = (error.cause,)
