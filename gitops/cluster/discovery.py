"""Which kinds the cluster serves. Each API group is asked alone, so that a broken one stops no other."""

import threading
from collections.abc import Iterable
from http import HTTPStatus

import msgspec

from gitops.cluster.errors import ApiError, UnreachableError
from gitops.cluster.resources import Resource, group_path
from gitops.cluster.transport import Transport
from gitops.cluster.wire import decode
from gitops.manifest.errors import GitopsError

DISCOVERY_SECONDS = 10.0
DISCOVERY_ATTEMPTS = 6


class _Served(msgspec.Struct):
    name: str
    kind: str
    namespaced: bool


class _Group(msgspec.Struct):
    resources: list[_Served] | None = None


class Discovery:
    """Remembers what is served until `forget`, and what is absent or broken until `forget_absences`."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._lock = threading.Lock()
        self._served: dict[tuple[str, str], Resource] = {}
        self._asked: dict[str, str | None] = {}  # API version: why it is unavailable, if it is

    def find(self, api_version: str, kind: str) -> Resource | None:
        """None when the kind is not served. Raises when its group is unavailable, which is not the same."""
        if known := self._served.get((api_version, kind)):
            return known
        with self._lock:
            if api_version not in self._asked:
                self._asked[api_version] = self._ask(api_version)
            if fault := self._asked[api_version]:
                raise GitopsError(f"the API {api_version} is unavailable: {fault}")
            return self._served.get((api_version, kind))

    def learn(self, resources: Iterable[Resource]) -> None:
        """Add what an established definition serves; the server's own listing lags behind it."""
        self._served.update({(resource.api_version, resource.kind): resource for resource in resources})

    def forget(self, resource: Resource) -> None:
        with self._lock:
            self._served.pop((resource.api_version, resource.kind), None)
            self._asked.pop(resource.api_version, None)

    def forget_absences(self) -> None:
        with self._lock:
            self._asked.clear()

    def _ask(self, api_version: str) -> str | None:
        path = group_path(api_version)
        try:
            answer = self._transport.request(
                "GET", path, seconds=DISCOVERY_SECONDS, attempts=DISCOVERY_ATTEMPTS
            )
            group = decode(answer.data, _Group)
        except UnreachableError:
            raise
        except GitopsError as error:
            return None if isinstance(error, ApiError) and error.code == HTTPStatus.NOT_FOUND else error.cause
        self.learn(
            Resource(api_version, served.kind, served.name, served.namespaced)
            for served in group.resources or ()
            if "/" not in served.name
        )
        return None
