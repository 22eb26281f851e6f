"""Held deletions, and a person's word on them."""

import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from gitops.cluster.client import Client
from gitops.manifest.errors import GitopsError
from gitops.render.units.unit import UnitId
from gitops.sync.instance import Instance
from gitops.sync.pruning.deletion import Deleter, Doomed
from gitops.sync.reconciler import REQUESTS_AT_ONCE
from gitops.sync.reporting.report import Action, Change
from gitops.sync.requests import Requests
from gitops.sync.state.control import Control, Controls
from gitops.sync.state.inventory import Address, Hold, Inventory
from gitops.sync.state.store import Store
from gitops.sync.targets import Targets


class Held(NamedTuple):
    address: Address
    unit: UnitId
    hold: Hold


def stored_inventory(client: Client, instance: Instance) -> Inventory:
    store = Store(client, instance)
    store.load()
    inventory = store.inventory
    if inventory.origin is None:
        hint = "name it with --instance and -n"
        raise GitopsError(f"the instance {instance} has no state in this cluster", hint=hint)
    return inventory


def held_deletions(inventory: Inventory) -> list[Held]:
    """As the last sync left them."""
    return [
        Held(address, inventory.objects[address].unit, hold)
        for address, hold in sorted(inventory.held.items())
    ]


def fate(inventory: Inventory, one: Held, *, delete: bool) -> Change | None:
    """What a sync has made of a hold since it was shown. None while it stands."""
    hold = inventory.held.get(one.address)
    if hold == one.hold:
        return None
    if hold:
        return Change(one.address.id, Action.HELD, hold.reason)
    if one.address in inventory.objects:
        return Change(one.address.id, Action.KEPT, "a later sync has withdrawn its deletion")
    return Change(one.address.id, Action.CONFIRMED if delete else Action.RELEASED, "by the running instance")


def leave_word(client: Client, instance: Instance, chosen: Iterable[Held], *, delete: bool) -> None:
    """For the process that holds the instance's lock, which is asked to sync."""
    uids = {one.hold.uid for one in chosen}

    def edit(control: Control) -> None:
        control.confirmed = control.confirmed | uids if delete else control.confirmed - uids
        control.released = control.released - uids if delete else control.released | uids

    Controls(client, instance).ask_for_sync(edit)


def carry_out(client: Client, instance: Instance, chosen: Iterable[Held], *, delete: bool) -> list[Change]:
    """Hold the instance's lock. An object whose hold has changed since it was shown is passed over."""
    store, targets = Store(client, instance), Targets(client, selector=instance.selector)
    store.load()
    inventory = store.inventory
    targets.begin(inventory)
    fates = {one.address: fate(inventory, one, delete=delete) for one in chosen}
    addresses = [address for address, change in fates.items() if change is None]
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
    return [change or changes[address] for address, change in fates.items()]
