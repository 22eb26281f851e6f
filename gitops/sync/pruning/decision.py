"""Confirming or releasing held deletions, whether or not the instance is running."""

import time

from gitops.cluster.client import Client
from gitops.manifest.errors import GitopsError, did_you_mean
from gitops.sync.instance import Instance
from gitops.sync.pruning.confirmation import Held, carry_out, fate, leave_word, stored_inventory
from gitops.sync.reporting.report import Action, Change
from gitops.sync.state.lock import BusyError, Lock

ANSWER_SECONDS = 60.0
POLL_SECONDS = 0.25


def named(held: list[Held], names: tuple[str, ...]) -> list[Held]:
    """With no names, all."""
    known = {str(one.address.id) for one in held}
    if unknown := [name for name in names if name not in known]:
        raise GitopsError(f"no deletion of {unknown[0]} is held", hint=did_you_mean(unknown[0], known))
    return [one for one in held if not names or str(one.address.id) in names]


def decide(client: Client, instance: Instance, chosen: list[Held], *, delete: bool) -> list[Change]:
    """At once, unless a running instance has the lock. Then it is asked to, and waited for."""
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
