"""Runs the chosen scenarios and prints their table."""

import importlib
import pkgutil
import sys
import tempfile
from pathlib import Path

import click

from benchmarks import suites
from benchmarks.inputs import Inputs
from gitops.cli.main import EXIT_ERROR, report
from gitops.manifest.errors import GitopsError

COLUMNS = "{:<18} {:>9}  {:<31} {:>9}  {:<17} {:<13} {}"
EXIT_MISSED = 1
SCENARIOS = {
    name: scenario
    for suite in pkgutil.iter_modules(suites.__path__, f"{suites.__name__}.")
    for name, scenario in importlib.import_module(suite.name).SCENARIOS.items()
}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(SCENARIOS)))
@click.option("--shared", type=Path, default="../shared", help="The folder with bench/ and corpus/.")
def main(names: tuple[str, ...], shared: Path) -> None:
    """Time gitops beside its peers. Exits 1 for a missed target, and 2 when a scenario fails."""
    status = 0
    click.echo(COLUMNS.format("scenario", "gitops", "against", "", "ratio", "target", "").rstrip())
    with tempfile.TemporaryDirectory() as scratch:
        inputs = Inputs(shared=shared, scratch=Path(scratch))
        for name in names or SCENARIOS:
            try:
                rows = SCENARIOS[name](inputs)
            except GitopsError as error:
                report(error.at(None, name))
                status = EXIT_ERROR
                continue
            for *cells, met in rows:
                click.echo(COLUMNS.format(name, *cells, "met" if met else "MISSED"))
                if not met:
                    status = max(status, EXIT_MISSED)
    sys.exit(status)


main()
