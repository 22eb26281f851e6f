"""The life of `gitops run`: log in, keep looking around, and stop when told to."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NoReturn

from gitops.cluster.client import Client
from gitops.cluster.errors import UnreachableError
from gitops.config.loader import ConfigText
from gitops.config.settings import ReconcilerConfig
from gitops.process.logs import log, log_failure
from gitops.process.settings_watch import ConfigMapName, SettingsWatch, read_file
from gitops.service.replica import LOOK_SECONDS, Replica
from gitops.service.wiring import attachments_of
from gitops.source.cache_slot import discard_passing
from gitops.sync.assignment import load_runnable
from gitops.sync.instance import Instance

FIRST_RETRY_SECONDS = 0.5
LONGEST_RETRY_SECONDS = 15.0
LOOK_EVERY_SECONDS = 2.0
# Kubernetes kills a pod 30 seconds after SIGTERM.
STOP_GRACE_SECONDS = 20.0
_CANCEL_EVERY_SECONDS = 0.1


def serve(
    home: str | ConfigMapName,
    connect: Callable[[], Client],
    *,
    instance: Instance,
    default_namespace: str | None,
    resolve_images: bool,
) -> NoReturn:
    """Sync on schedule until `KeyboardInterrupt`. `home` is the file or the ConfigMap of the settings.

    Raises `GitopsError` only for what is wrong from the start: a bad file of settings, or a bad kubeconfig.
    """
    if isinstance(home, str):
        _load(read_file(home))
    with _log_in(connect) as client:
        read = (
            partial(read_file, home)
            if isinstance(home, str)
            else partial(home.read, client.within(LOOK_SECONDS))
        )
        replica = Replica(
            client,
            instance,
            SettingsWatch(read, partial(_load, resolve_images=resolve_images)),
            home=None if isinstance(home, str) else home.id,
            default_namespace=default_namespace,
        )
        replica.attachments += attachments_of(replica)
        try:
            replica.schedule.start(replica.tick)
            while True:
                replica.look_around()
                time.sleep(LOOK_EVERY_SECONDS)
        finally:
            _stop(replica)


def _load(text: ConfigText, *, resolve_images: bool = False) -> ReconcilerConfig:
    config = load_runnable(text)
    return config.resolving_images() if resolve_images else config


def _log_in(connect: Callable[[], Client]) -> Client:
    delay = FIRST_RETRY_SECONDS
    while True:
        try:
            return connect()
        except UnreachableError as error:
            log_failure("cannot log in", error, retryInSeconds=delay)
        time.sleep(delay)
        delay = min(2 * delay, LONGEST_RETRY_SECONDS)


def _stop(replica: Replica) -> None:
    """Let the running tick wind up. A second signal, or the end of the grace, ends the process at once."""
    with suppress(KeyboardInterrupt):
        replica.schedule.stop()
        log("info", "stopping")
        give_up_at = time.monotonic() + STOP_GRACE_SECONDS
        while time.monotonic() < give_up_at:
            # Again and again, since the tick may be between two steps.
            replica.cancel()
            if replica.schedule.wait_until_idle(_CANCEL_EVERY_SECONDS):
                replica.step_down()
                replica.tell(lambda attachment: attachment.close())
                return
    replica.cancel()
    log("warning", "stopped in the middle of a sync")
    discard_passing()
    os._exit(0)  # An ordinary exit would wait for the tick's threads.
