"""Held deletions, and a person's word on them."""

import secrets
import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from gitops.cluster.client import Client
from gitops.manifest.errors import GitopsError
from gitops.render.unit import UnitId
from gitops.sync.instance import Instance
from gitops.sync.pruning.deletion import Deleter, Doomed
from gitops.sync.reconciler import REQUESTS_AT_ONCE
from gitops.sync.report import Action, Change
from gitops.sync.requests import Requests
from gitops.sync.state.control import Control, Controls
from gitops.sync.state.inventory import Address, Hold
from gitops.sync.state.store import Store
from gitops.sync.targets import Targets


class Held(NamedTuple):
    address: Address
    unit: UnitId
    hold: Hold


def held_deletions(client: Client, instance: Instance) -> list[Held]:
    """As the last sync left them."""
    store = Store(client, instance)
    store.load()
    inventory = store.inventory
    if inventory.origin is None:
        hint = "name it with --instance and -n"
        raise GitopsError(f"the instance {instance} has no state in this cluster", hint=hint)
    return [
        Held(address, inventory.objects[address].unit, hold)
        for address, hold in sorted(inventory.held.items())
    ]


def leave_word(client: Client, instance: Instance, chosen: Iterable[Held], *, delete: bool) -> None:
    """For the process that holds the instance's lock, which is asked to sync."""
    uids = {one.hold.uid for one in chosen}

    def edit(control: Control) -> None:
        control.confirmed = control.confirmed | uids if delete else control.confirmed - uids
        control.released = control.released - uids if delete else control.released | uids
        control.request = secrets.token_hex(8)

    Controls(client, instance).update(edit)


def carry_out(client: Client, instance: Instance, chosen: Iterable[Held], *, delete: bool) -> list[Change]:
    """Hold the instance's lock. An object whose hold has changed since it was shown is passed over."""
    store, targets = Store(client, instance), Targets(client, selector=instance.selector)
    store.load()
    inventory = store.inventory
    targets.begin(inventory)
    addresses = [one.address for one in chosen if inventory.held.get(one.address) == one.hold]
    changes = {address: Change(address.id, Action.RELEASED) for address in addresses}
    if delete:
        with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
            deleter = Deleter(inventory, targets, Requests(pool, threading.Event()), instance, frozenset())
            seen = deleter.inspect(addresses)
            for address, found in seen.items():
                if isinstance(found, Doomed) and found.body["metadata"]["uid"] != inventory.held[address].uid:
                    seen[address] = GitopsError("it has been created anew since it was held")
            seen |= deleter.delete([found for found in seen.values() if isinstance(found, Doomed)])
        for address, found in seen.items():
            if isinstance(found, GitopsError):
                changes[address] = Change(address.id, Action.FAILED, found.cause)
            else:
                changes[address] = found if isinstance(found, Change) else Change(address.id, Action.DELETED)
    inventory.forget(address for address, change in changes.items() if change.action is not Action.FAILED)
    store.save()
    return list(changes.values())
