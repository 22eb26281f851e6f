"""The metadata of an instance's live objects: one list for each kind, when it is first asked for."""

import threading
from collections import defaultdict
from http import HTTPStatus

from gitops.cluster.client import Client
from gitops.cluster.errors import ApiError, UnreachableError
from gitops.cluster.resources import Resource
from gitops.cluster.wire import Metadata
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import ObjectId
from gitops.sync.inventory import Inventory

EVERYWHERE = ""

Listing = dict[tuple[str, str], Metadata]


class LiveObjects:
    """A snapshot for one sync. Safe to share among threads."""

    def __init__(self, client: Client, inventory: Inventory, *, selector: str) -> None:
        self._client = client
        self._selector = selector
        self._namespaces: dict[tuple[str, str], set[str]] = defaultdict(set)
        for record in inventory.units.values():
            for group, kind, namespace, _ in record.objects:
                self._namespaces[group, kind].add(namespace)
        self._locks = {kind: threading.Lock() for kind in self._namespaces}
        self._listings: dict[tuple[Resource, str], Listing | None] = {}

    def find(self, resource: Resource, target: ObjectId) -> Metadata | None:
        """None when the object is not known to be there, which is no proof that it is gone."""
        kind = (target.group, target.kind)
        namespaces = self._namespaces.get(kind, set())
        if target.namespace not in namespaces:
            return None
        with self._locks[kind]:
            listing = self._listing(resource, EVERYWHERE) if len(namespaces) > 1 else None
            if listing is None:
                listing = self._listing(resource, target.namespace)
        return listing.get((target.namespace, target.name)) if listing else None

    def _listing(self, resource: Resource, namespace: str) -> Listing | None:
        if (resource, namespace) not in self._listings:
            self._listings[resource, namespace] = self._list(resource, namespace)
        return self._listings[resource, namespace]

    def _list(self, resource: Resource, namespace: str) -> Listing | None:
        """None when it is forbidden. Empty on any other failure: the applies will then tell the truth."""
        try:
            found = self._client.list_metadata(resource, namespace, labels=self._selector)
            return {(live.namespace, live.name): live for live in found}
        except UnreachableError:
            raise
        except GitopsError as error:
            return None if isinstance(error, ApiError) and error.code == HTTPStatus.FORBIDDEN else {}
