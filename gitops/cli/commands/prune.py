"""`gitops prune`: see the deletions that are held, and decide on them."""

import time
from typing import TYPE_CHECKING, Any

import click

from gitops.cli.groups import examples
from gitops.cli.main import EXIT_ERROR
from gitops.cli.options.common import instance_of, instance_options, report_option
from gitops.manifest.errors import GitopsError, did_you_mean

if TYPE_CHECKING:
    from gitops.cluster.client import Client
    from gitops.sync.instance import Instance
    from gitops.sync.pruning.confirmation import Held
    from gitops.sync.reporting.report import Change

JSON_VERSION = 1
ANSWER_SECONDS = 60.0
POLL_SECONDS = 0.25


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
def command(names: tuple[str, ...], confirm: bool, release: bool, output: str, **options: Any) -> int:
    """Show what the last sync held back from deleting. OBJECT picks some, such as Namespace/shop.

    An object that may have moved to a broken unit is deleted only when it is named.
    """
    if confirm and release:
        raise click.UsageError("give either --confirm or --release")
    from gitops.cluster.client import connect
    from gitops.sync.pruning.confirmation import held_deletions, stored_inventory
    from gitops.sync.reporting.report import Action, Change

    instance = instance_of(options)
    with connect(kubeconfig=options["kubeconfig"], context=options["context"]) as client:
        held = _named(held_deletions(stored_inventory(client, instance)), names)
        chosen = [one for one in held if (confirm or release) and (names or not one.hold.doubtful)]
        changes = _decide(client, instance, chosen, delete=confirm) if chosen else []
    undecided = set(held).difference(chosen)
    changes += [Change(one.address.id, Action.HELD, one.hold.reason) for one in held if one in undecided]
    _print(changes, output)
    if undecided and (confirm or release):
        click.echo("what a unit may still want stays held, unless you name it", err=True)
    return EXIT_ERROR if any(change.action is Action.FAILED for change in changes) else 0


def _named(held: "list[Held]", names: tuple[str, ...]) -> "list[Held]":
    known = {str(one.address.id) for one in held}
    for name in set(names) - known:
        raise GitopsError(f"no deletion of {name} is held", hint=did_you_mean(name, known))
    return [one for one in held if not names or str(one.address.id) in names]


def _decide(client: "Client", instance: "Instance", chosen: "list[Held]", *, delete: bool) -> "list[Change]":
    """At once, unless a running instance has the lock. Then it is asked to, and waited for."""
    from gitops.sync.pruning.confirmation import carry_out, fate, leave_word, stored_inventory
    from gitops.sync.reporting.report import Action, Change
    from gitops.sync.state.lock import BusyError, Lock

    lock, deadline, asked = Lock(client, instance), time.monotonic() + ANSWER_SECONDS, False
    while True:
        try:
            with lock.held(patience=0):
                return carry_out(client, instance, chosen, delete=delete)
        except BusyError:
            if not asked:
                leave_word(client, instance, chosen, delete=delete)
                asked = True
        time.sleep(POLL_SECONDS)
        inventory = stored_inventory(client, instance)
        fates = [fate(inventory, one, delete=delete) for one in chosen]
        if all(fates) or time.monotonic() > deadline:
            action = Action.CONFIRMED if delete else Action.RELEASED
            return [
                change or Change(one.address.id, action, "the running instance will act on it")
                for one, change in zip(chosen, fates, strict=True)
            ]


def _print(changes: "list[Change]", output: str) -> None:
    from gitops.cli.output import sync as sync_output

    if output == "json":
        sync_output.echo_json({"version": JSON_VERSION, "objects": list(map(sync_output.as_data, changes))})
    elif changes:
        sync_output.echo_lines(map(sync_output.as_line, changes))
    else:
        click.echo("no deletion is held", err=True)
