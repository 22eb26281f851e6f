"""What `gitops suspend` and `gitops resume` share."""

import click

from gitops.cli.options.common import InstanceOptions, client_of, instance_of

units_argument = click.argument("names", metavar="[UNIT]...", nargs=-1)


def change_suspension(names: tuple[str, ...], options: InstanceOptions, *, suspended: bool) -> None:
    from gitops.sync.state.control import Controls
    from gitops.sync.steering import set_suspended

    instance = instance_of(options)
    with client_of(options) as client:
        units = set_suspended(client, instance, names, suspended=suspended)
        control = Controls(client, instance).read()
    for subject in [f"unit {unit}" for unit in units] or [f"instance {instance}"]:
        click.echo(f"{subject} {'suspended' if suspended else 'resumed'}")
    still = [f"instance {instance}"] * control.suspended + [
        f"unit {unit}" for unit in sorted(control.suspended_units)
    ]
    if still and not suspended:
        click.echo(f"still suspended: {', '.join(still)}", err=True)
