"""`gitops resume`: undo `gitops suspend`."""

from typing import Unpack

import click

from gitops.cli.options.common import InstanceOptions, instance_options
from gitops.cli.suspension import change_suspension, units_argument


@click.command("resume", short_help="Undo a suspend, and sync at once.")
@units_argument
@instance_options
def command(names: tuple[str, ...], **options: Unpack[InstanceOptions]) -> None:
    """Resume each UNIT, or with none the whole instance. A unit with spec.suspend is resumed in Git."""
    change_suspension(names, options, suspended=False)
