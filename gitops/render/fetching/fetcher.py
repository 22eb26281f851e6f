"""Fetches each source once a sync, side by side, and keeps its connection for the next."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from importlib import import_module
from typing import TYPE_CHECKING

from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Manifest, ObjectId, mapping_at
from gitops.render.fetching.order import KINDS, Artifact, Order, Terms
from gitops.render.supply.inputs import MissingInputError

if TYPE_CHECKING:
    from gitops.source.git.repository import GitSource

FETCHES_AT_ONCE = 8
MAX_UNREAD_SYNCS = 100  # Then the files of a source are let go: it has most likely been removed.


class Fetcher:
    """Use it from one thread."""

    def __init__(self) -> None:
        self.followed: GitSource | None = None
        self._revision = ""
        self._connections: dict[Hashable, Callable[[], Artifact]] = {}
        self._fetches: dict[Hashable, Future[Artifact]] = {}
        self._latest: dict[tuple[ObjectId, bool], Artifact] = {}
        self._unread_syncs: dict[tuple[ObjectId, bool], int] = {}
        # Tenants have a queue of their own, so that their slow servers hold up no other fetch.
        self._slots = {confined: threading.Semaphore(FETCHES_AT_ONCE) for confined in (False, True)}

    def begin(self, followed: "GitSource | None" = None, revision: str = "") -> None:
        """Start a sync. `followed` is where its own repository came from, unless that is a folder."""
        self.followed, self._revision = followed, revision
        self._connections = {key: self._connections[key] for key in self._fetches}
        for future in self._fetches.values():
            future.cancel()  # Or those that no unit waited for would queue up behind a slow server.
        self._fetches = {}
        unread = self._unread_syncs
        self._latest = {key: one for key, one in self._latest.items() if unread[key] < MAX_UNREAD_SYNCS}
        self._unread_syncs = {key: unread[key] + 1 for key in self._latest}

    def start(self, manifest: Manifest, terms: Terms) -> None:
        if not _is_suspended(manifest):
            self._started(_order(manifest, terms), terms)

    def fetch(self, manifest: Manifest, terms: Terms) -> Artifact:
        """A suspended source stays as it was last fetched."""
        key = (manifest.id, terms.confined)
        if not _is_suspended(manifest):
            self._latest[key] = _result(self._started(_order(manifest, terms), terms))
        elif key not in self._latest:
            raise MissingInputError("is suspended, and this process has not fetched it before")
        self._unread_syncs[key] = 0
        return self._latest[key]

    def fetch_own(self, manifest: Manifest, terms: Terms, followed: "GitSource") -> Artifact:
        from gitops.render.fetching.git_repository import order_own

        artifact = _result(self._started(order_own(manifest, terms, followed), terms))
        if artifact.revision != self._revision:
            raise MissingInputError(f"has moved on from {self._revision}, and is left to the next sync")
        return artifact

    def _started(self, order: Order, terms: Terms) -> Future[Artifact]:
        if order.key not in self._fetches:
            if order.key not in self._connections:
                self._connections[order.key] = order.connect()
            future = self._fetches[order.key] = Future()
            work = (self._connections[order.key], future, self._slots[terms.confined])
            # A daemon, so that a fetch which no unit came to need does not delay the exit.
            threading.Thread(target=_run, args=work, name="fetch", daemon=True).start()
        return self._fetches[order.key]


def _order(manifest: Manifest, terms: Terms) -> Order:
    order: Order = import_module(KINDS[manifest.id.kind]).order(manifest, terms)
    return order


def _is_suspended(manifest: Manifest) -> bool:
    return mapping_at(manifest.body, "spec").get("suspend") is True


def _run(fetch: Callable[[], Artifact], future: Future[Artifact], slot: threading.Semaphore) -> None:
    with slot:
        if not future.set_running_or_notify_cancel():
            return
        try:
            future.set_result(fetch())
        except BaseException as error:
            future.set_exception(error)


def _result(future: Future[Artifact]) -> Artifact:
    try:
        return future.result()
    except GitopsError as error:
        # A new error for each unit, which adds its own place to it.
        raise GitopsError(error.cause, hint=error.hint) from None
