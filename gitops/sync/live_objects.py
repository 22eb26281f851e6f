"""An instance's live objects on one cluster, read a kind at a time."""

import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from http import HTTPStatus
from typing import TypeVar

from gitops.cluster.client import Client
from gitops.cluster.errors import ApiError, UnreachableError
from gitops.cluster.protocol.wire import Metadata
from gitops.cluster.resources import Resource
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Body, ObjectId
from gitops.sync.directives import Directives

EVERYWHERE = ""
WORTH_A_LIST = 4  # objects of one kind

Place = tuple[str, str]  # a namespace and a name
T = TypeVar("T")


class LiveObjects:
    """Serves one sync. `known` are the objects that the inventory has on this cluster."""

    def __init__(self, client: Client, known: Iterable[ObjectId], selector: str) -> None:
        self.client = client
        self._selector = selector
        self._namespaces: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        for group, kind, namespace, _ in known:
            self._namespaces[group, kind][namespace] += 1
        self._locks = {kind: threading.Lock() for kind in self._namespaces}
        self._listings: dict[tuple[Resource, str], dict[Place, Metadata] | None] = {}
        self._wholes: dict[Resource, dict[Place, Body]] = {}
        self._marked: dict[tuple[Resource, str], dict[Place, Metadata] | None] = {}

    def find(self, resource: Resource, target: ObjectId) -> Metadata | None:
        """As it was when its kind was first asked for. None is no proof that the object is gone."""
        kind = (target.group, target.kind)
        namespaces = self._namespaces.get(kind, ())
        if target.namespace not in namespaces:
            return None
        with self._locks[kind]:
            listing = self._listing(resource, EVERYWHERE) if len(namespaces) > 1 else None
            if listing is None:
                listing = self._listing(resource, target.namespace)
        return listing.get((target.namespace, target.name)) if listing else None

    def find_hands_off(self, resource: Resource, target: ObjectId) -> Metadata | None:
        """The object if it is marked not to be applied, whoever has made it. Costs a list of its kind."""

        def marked(namespace: str) -> dict[Place, Metadata]:
            found = self.client.list_metadata(resource, namespace)
            return {(live.namespace, live.name): live for live in found if Directives.of_live(live).hands_off}

        with self._locks.setdefault((target.group, target.kind), threading.Lock()):
            for namespace in (EVERYWHERE, target.namespace):
                if (resource, namespace) not in self._marked:
                    self._marked[resource, namespace] = _unless_forbidden(partial(marked, namespace))
                if (listing := self._marked[resource, namespace]) is not None:
                    return listing.get((target.namespace, target.name))
        return None

    def find_whole(self, resource: Resource, target: ObjectId) -> Body | None:
        """As `find`, and None too where the kind has so few objects that a list would not pay."""
        namespaces = self._namespaces.get((target.group, target.kind), Counter())
        if resource not in self._wholes:
            worth_it = namespaces.total() >= WORTH_A_LIST
            self._wholes[resource] = self.read_all(resource, namespaces) if worth_it else {}
        return self._wholes[resource].get((target.namespace, target.name))

    def read_all(self, resource: Resource, namespaces: Iterable[str]) -> dict[Place, Body]:
        """As they are now."""
        return whole_objects(self.client, resource, set(namespaces), self._selector)

    def _listing(self, resource: Resource, namespace: str) -> dict[Place, Metadata] | None:
        def listed() -> dict[Place, Metadata]:
            found = self.client.list_metadata(resource, namespace, labels=self._selector)
            return {(live.namespace, live.name): live for live in found}

        if (resource, namespace) not in self._listings:
            self._listings[resource, namespace] = _unless_forbidden(listed)
        return self._listings[resource, namespace]


def whole_objects(
    client: Client, resource: Resource, namespaces: set[str], selector: str
) -> dict[Place, Body]:
    """What can be listed of them. Ask singly for one that is not among them."""

    def listing(namespace: str) -> dict[Place, Body] | None:
        return _unless_forbidden(
            lambda: {
                (body["metadata"].get("namespace", ""), body["metadata"]["name"]): body
                for body in client.list_objects(resource, namespace, labels=selector)
            }
        )

    if len(namespaces) > 1 and (everywhere := listing(EVERYWHERE)) is not None:
        return everywhere
    return {place: body for namespace in namespaces for place, body in (listing(namespace) or {}).items()}


def _unless_forbidden(listed: Callable[[], dict[Place, T]]) -> dict[Place, T] | None:
    """Empty on any other failure: the requests for single objects will then tell the truth."""
    try:
        return listed()
    except UnreachableError:
        raise
    except GitopsError as error:
        return None if isinstance(error, ApiError) and error.code == HTTPStatus.FORBIDDEN else {}
