"""`gitops status`: how an instance's last sync went."""

import gc
from typing import Unpack

import click

from gitops.cli.options.common import InstanceOptions, client_of, instance_of, instance_options, report_option


@click.command("status", short_help="Show each unit's revision, health, drift and errors.")
@report_option
@instance_options
def command(output: str, **options: Unpack[InstanceOptions]) -> None:
    """Show what an instance's last sync found. It reads the cluster only, and no repository."""
    gc.disable()  # Importing the libraries is most of its work, and leaves no garbage.
    from gitops.cli.output.status import print_status
    from gitops.sync.reporting.status import StatusStore, no_such_instance
    from gitops.sync.state.control import Controls

    instance = instance_of(options)
    with client_of(options) as client:
        status = StatusStore(client, instance).read()
        if status is None:
            raise no_such_instance(client, instance)
        control = Controls(client, instance).read()
    print_status(str(instance), status, control, output)
