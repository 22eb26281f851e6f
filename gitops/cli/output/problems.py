"""Printing warnings and errors, with a cause that many units share said once."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

import click

_ABSENT_VARIABLES = re.compile(r"(.+?): (the repository does not hold .+ stay as written): (.+)")
_FOREIGN_SOURCE = re.compile(
    r"(.*the source (\S+) is not this repository.*?)\n  name a checkout [^\n]+", re.S
)
_FOREIGN_HINT = "name a checkout of each with --local-sources KIND/NAMESPACE/NAME=PATH"
_FETCH_HINT = ", or give --fetch-sources"


def print_warnings(warnings: Iterable[str]) -> None:
    """Each starts with its unit."""
    others, foreign = _without_foreign(_variables_joined(warnings))
    if foreign:
        sources = ", ".join(dict.fromkeys(found[2] for found in foreign))
        cause = f"{len(foreign)} units are left out, as their sources are not this repository"
        others.append(f"{cause}: {sources}\n  {_hint(foreign)}")
    for warning in others:
        click.echo(f"warning: {warning}", err=True)


def print_errors(errors: Iterable[str]) -> None:
    """Each keeps its place, and only the advice is shared."""
    others, foreign = _without_foreign(errors)
    for found in foreign:
        click.echo(f"error: {found[1]}", err=True)
    if foreign:
        click.echo(f"  {_hint(foreign)}", err=True)
    for error in others:
        click.echo(f"error: {error}", err=True)


def and_more(names: Sequence[object], noun: str) -> str:
    """Such as "a and 2 more units"."""
    more = len(names) - 1
    return f"{names[0]} and {more} more {noun}{'s' * (more > 1)}" if more else str(names[0])


def _variables_joined(warnings: Iterable[str]) -> list[str]:
    others = []
    by_cause = defaultdict(list)
    for warning in warnings:
        if found := _ABSENT_VARIABLES.fullmatch(warning):
            by_cause[found[2]].append(found)
        else:
            others.append(warning)
    for cause, group in by_cause.items():
        names = sorted({name for found in group for name in found[3].split(", ")})
        others.append(f"{and_more([found[1] for found in group], 'unit')}: {cause}: {', '.join(names)}")
    return others


def _without_foreign(messages: Iterable[str]) -> tuple[list[str], list[re.Match[str]]]:
    """A single one stays among the others, since its hint is ready to paste."""
    matches = [(message, _FOREIGN_SOURCE.fullmatch(message)) for message in messages]
    foreign = [found for _, found in matches if found]
    if len(foreign) < 2:
        foreign = []
    return [message for message, found in matches if not (found and foreign)], foreign


def _hint(foreign: list[re.Match[str]]) -> str:
    return _FOREIGN_HINT + _FETCH_HINT * any(found[0].endswith(_FETCH_HINT) for found in foreign)
