"""`gitops prune`: see the deletions that are held, and decide on them."""

from typing import TYPE_CHECKING, Unpack

import click

from gitops.cli.groups import examples
from gitops.cli.main import EXIT_ERROR
from gitops.cli.options.common import InstanceOptions, client_of, instance_of, instance_options, report_option

if TYPE_CHECKING:
    from gitops.sync.reporting.report import Change

JSON_VERSION = 1


@click.command(
    "prune",
    short_help="Show the deletions that are held, or confirm them.",
    epilog=examples("gitops prune", "gitops prune --confirm Namespace/shop"),
)
@click.argument("names", metavar="[OBJECT]...", nargs=-1)
@click.option("--confirm", is_flag=True, help="Delete them.")
@click.option("--release", is_flag=True, help="Leave them in the cluster, and stop tracking them.")
@report_option
@instance_options
def command(
    names: tuple[str, ...], confirm: bool, release: bool, output: str, **options: Unpack[InstanceOptions]
) -> int:
    """Show what the last sync held back from deleting. OBJECT picks some, such as Namespace/shop.

    An object that may have moved to a broken unit is deleted only when it is named.
    """
    if confirm and release:
        raise click.UsageError("give either --confirm or --release")
    from gitops.sync.pruning.confirmation import held_deletions, stored_inventory
    from gitops.sync.pruning.decision import decide, named
    from gitops.sync.reporting.report import Action, Change

    instance = instance_of(options)
    with client_of(options) as client:
        held = named(held_deletions(stored_inventory(client, instance)), names)
        chosen = [one for one in held if (confirm or release) and (names or not one.hold.doubtful)]
        changes = decide(client, instance, chosen, delete=confirm) if chosen else []
    undecided = set(held).difference(chosen)
    changes += [Change(one.address.id, Action.HELD, one.hold.reason) for one in held if one in undecided]
    _print(changes, output)
    if undecided and (confirm or release):
        click.echo("what a unit may still want stays held, unless you name it", err=True)
    return EXIT_ERROR if any(change.action is Action.FAILED for change in changes) else 0


def _print(changes: "list[Change]", output: str) -> None:
    from gitops.cli.output.sync import as_data, as_line
    from gitops.cli.output.terminal import echo_json, echo_lines

    if output == "json":
        echo_json({"version": JSON_VERSION, "objects": list(map(as_data, changes))})
    elif changes:
        echo_lines(map(as_line, changes))
    else:
        click.echo("no deletion is held", err=True)
