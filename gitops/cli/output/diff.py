"""Printing a comparison, and its exit status."""

from collections.abc import Sequence

import click

from gitops.cli.main import EXIT_DIFFERENT, EXIT_ERROR
from gitops.cli.output.problems import print_errors, print_warnings
from gitops.cli.output.terminal import echo_lines
from gitops.diff import formats
from gitops.diff.objects import Difference, Verdict

_COLOURS = {"+": "green", "-": "red", "~": "yellow", "?": "cyan"}


def print_comparison(
    differences: Sequence[Difference], *, errors: Sequence[str], warnings: Sequence[str], output: str
) -> int:
    if output == "json":
        click.echo(formats.as_json(differences, errors))
    elif output == "markdown":
        click.echo(formats.as_markdown(differences, errors), nl=False)
    elif differences:
        lines = (
            click.style(f"{sign} {text}", fg=_COLOURS.get(sign), bold=sign == "#")
            for sign, text in formats.as_lines(differences)
        )
        echo_lines(lines)
    print_warnings(warnings)
    print_errors(errors)
    click.echo(formats.summary(differences, errors), err=True)
    if errors:
        return EXIT_ERROR
    return EXIT_DIFFERENT if any(one.verdict is not Verdict.NOT_COMPARED for one in differences) else 0
