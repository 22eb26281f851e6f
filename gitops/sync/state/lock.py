"""One sync of an instance at a time, by a Lease."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from gitops.cluster.client import Client
from gitops.cluster.errors import ApiError
from gitops.cluster.lease import Lease
from gitops.manifest.errors import GitopsError
from gitops.sync.instance import Instance
from gitops.sync.state.records import Records

# Longer than a Lease lasts, so that one whose holder was killed is taken over.
PATIENCE_SECONDS = 20.0
POLL_SECONDS = 0.25


class BusyError(GitopsError):
    pass


class Lock:
    """Once it has been acquired, `client` writes only while it is held."""

    def __init__(self, client: Client, instance: Instance) -> None:
        self._client = client
        self._instance = instance
        self.lease = Lease(client, instance.namespace, instance.object_name("lock"))

    def try_acquire(self) -> bool:
        try:
            acquired = self.lease.try_acquire()
        except ApiError as error:
            if not error.missing_namespace:
                hint = "-n chooses the namespace that holds the state"
                raise GitopsError(f"cannot take the instance's Lease: {error.cause}", hint=hint) from None
            Records(self._client.within(PATIENCE_SECONDS, guarded=False), self._instance).create_namespace()
            acquired = self.lease.try_acquire()
        if acquired:
            self._client.guard = self.lease.check
        return acquired

    @contextmanager
    def held(self, patience: float = PATIENCE_SECONDS) -> Iterator[None]:
        deadline = time.monotonic() + patience
        while not self.try_acquire():
            if time.monotonic() >= deadline:
                raise BusyError(
                    f"another sync of the instance {self._instance} is running: {self.lease.holder}",
                    hint="if that is `gitops run`, use `gitops reconcile`; --dry-run needs no lock",
                )
            time.sleep(POLL_SECONDS)
        try:
            yield
        finally:
            self.lease.release()
