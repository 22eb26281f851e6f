"""`gitops suspend`: stop applying, until told otherwise."""

from typing import Unpack

import click

from gitops.cli.groups import examples
from gitops.cli.options.common import InstanceOptions, instance_options
from gitops.cli.suspension import change_suspension, units_argument


@click.command(
    "suspend",
    short_help="Stop applying some units, or all.",
    epilog=examples("gitops suspend apps", "gitops suspend --instance fleet"),
)
@units_argument
@instance_options
def command(names: tuple[str, ...], **options: Unpack[InstanceOptions]) -> None:
    """Suspend each UNIT, as NAME or NAMESPACE/NAME, or with none the whole instance.

    It takes effect from the next sync, and outlasts a restart. The units below a suspended one wait.
    """
    change_suspension(names, options, suspended=True)
