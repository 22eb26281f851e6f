"""The life of `gitops run`: find the settings, keep the schedule, and stop when told to."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn, TypeVar

from gitops import __version__
from gitops.cluster.client import Client
from gitops.cluster.errors import UnreachableError
from gitops.config.loader import ConfigText
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import ObjectId
from gitops.service.config_map import ConfigMapName, read_config_map
from gitops.service.job import Assignment, Job
from gitops.service.logs import log, log_failure, set_level
from gitops.service.schedule import Schedule
from gitops.sync.instance import Instance
from gitops.sync.reconciler import Reconciler
from gitops.sync.rules import Mode, Rules
from gitops.sync.state.lock import Lock

FIRST_RETRY_SECONDS = 0.5
LONGEST_RETRY_SECONDS = 15.0
# Kubernetes kills a pod 30 seconds after SIGTERM.
STOP_GRACE_SECONDS = 20.0
_CANCEL_EVERY_SECONDS = 0.1
# A signal that lands on another thread does not wake this one, which alone can act on it.
_SIGNAL_CHECK_SECONDS = 1.0

T = TypeVar("T")


def serve(
    settings: ConfigText | ConfigMapName,
    connect: Callable[[], Client],
    *,
    instance: Instance,
    default_namespace: str | None,
) -> NoReturn:
    """Sync on schedule until `KeyboardInterrupt`. `settings` is their text, or names their ConfigMap.

    Raises `GitopsError` only for what waiting cannot mend: a bad file of settings, or a bad kubeconfig.
    """
    client, assignment = _prepare(settings, connect)
    with client:
        set_level(assignment.config.log_level)
        schedule, lock = Schedule(assignment.config.scheduling), Lock(client, instance)
        reconciler = Reconciler(client, instance, default_namespace=default_namespace, hurry=schedule.due)
        vital = {ObjectId("", "ConfigMap", *settings)} if isinstance(settings, ConfigMapName) else ()
        rules = Rules(mode=Mode(assignment.config.sync.mode), prune_root=True, vital=frozenset(vital))
        job = Job(assignment, reconciler, lock, rules)
        log(
            "info",
            "started",
            version=__version__,
            instance=str(instance),
            source=assignment.source.url,
            path=assignment.path,
            interval=assignment.config.scheduling.repeat_interval,
        )
        try:
            schedule.start(job.tick)
            while True:
                time.sleep(_SIGNAL_CHECK_SECONDS)
        finally:
            _stop(schedule, job)
            lock.lease.release()


def _prepare(
    settings: ConfigText | ConfigMapName, connect: Callable[[], Client]
) -> tuple[Client, Assignment]:
    def log_in() -> Client:
        return _keep_trying(connect, UnreachableError, "cannot log in")

    if isinstance(settings, ConfigText):
        assignment = Assignment.from_text(settings)
        return log_in(), assignment
    client = log_in()
    return client, _keep_trying(
        lambda: Assignment.from_text(read_config_map(client, settings)),
        GitopsError,
        "cannot load the settings",
    )


def _keep_trying(step: Callable[[], T], passing: type[GitopsError], message: str) -> T:
    """There is no schedule to try again by until the settings are known."""
    delay = FIRST_RETRY_SECONDS
    while True:
        try:
            return step()
        except passing as error:
            log_failure(message, error, retryInSeconds=delay)
        time.sleep(delay)
        delay = min(2 * delay, LONGEST_RETRY_SECONDS)


def _stop(schedule: Schedule, job: Job) -> None:
    """Let the running tick wind up. A second signal, or the end of the grace, ends the process at once."""
    with suppress(KeyboardInterrupt):
        schedule.stop()
        log("info", "stopping")
        give_up_at = time.monotonic() + STOP_GRACE_SECONDS
        while time.monotonic() < give_up_at:
            # Again and again, since the tick may be between two steps.
            job.cancel()
            if schedule.wait_until_idle(_CANCEL_EVERY_SECONDS):
                return
    job.cancel()
    log("warning", "stopped in the middle of a sync")
    os._exit(0)  # An ordinary exit would wait for the tick's threads.
