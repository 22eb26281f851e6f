"""`gitops reconcile`: have a running instance sync now."""

from typing import Unpack

import click

from gitops.cli.main import EXIT_ERROR
from gitops.cli.options.common import InstanceOptions, client_of, instance_of, instance_options
from gitops.cli.options.types import DURATION


@click.command("reconcile", short_help="Have a running instance fetch and sync now.")
@click.option("--wait/--no-wait", default=True, help="Whether to wait for the result. Default: wait.")
@click.option(
    "--timeout", type=DURATION, default="5m", metavar="DURATION", help="How long to wait. Default: 5m."
)
@instance_options
def command(wait: bool, timeout: str, **options: Unpack[InstanceOptions]) -> int:
    """Ask the instance for a sync, and print its summary. The exit status is 2 if it fails."""
    from gitops.config.duration import parse_duration
    from gitops.sync.steering import reconcile

    seconds = parse_duration(timeout) if wait else None
    with client_of(options) as client:
        status = reconcile(client, instance_of(options), seconds=seconds)
    if status is None or status.last_run is None:
        return 0
    if status.error:
        click.echo(f"error: {status.error}", err=True)
        return EXIT_ERROR
    click.echo(f"{status.revision}: {status.last_run.summary}")
    for unit in status.units:
        if unit.error:
            click.echo(f"error: {unit.name}: {unit.error}", err=True)
    return 0 if status.last_run.success else EXIT_ERROR
