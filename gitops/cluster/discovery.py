"""Which kinds the cluster serves. Each API group is asked alone, so that a broken one stops no other."""

import threading
from collections.abc import Iterable
from http import HTTPStatus
from typing import TypeVar

import msgspec

from gitops.cluster.errors import ApiError, UnreachableError
from gitops.cluster.protocol.transport import Transport
from gitops.cluster.protocol.wire import decode
from gitops.cluster.resources import Resource, group_path, versions_path
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import split_api_version

DISCOVERY_SECONDS = 10.0
DISCOVERY_ATTEMPTS = 6

T = TypeVar("T")


class _Served(msgspec.Struct):
    name: str
    kind: str
    namespaced: bool


class _Group(msgspec.Struct):
    resources: list[_Served] | None = None


class _Version(msgspec.Struct, rename="camel"):
    group_version: str


class _Versions(msgspec.Struct):
    versions: list[_Version] | None = None  # the preferred one first


class Discovery:
    """Remembers what is served until `forget`, and what is absent or broken until `forget_absences`."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._lock = threading.Lock()
        self._served: dict[tuple[str, str], Resource] = {}
        self._asked: dict[str, str | None] = {}  # API version: why it is unavailable, if it is
        self._versions: dict[str, list[str] | str] = {}  # group: its API versions, or why it is unavailable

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

    def find_any(self, group: str, kind: str) -> Resource | None:
        """As `find`, in whichever version serves the kind."""
        fault = None
        for api_version in self._api_versions(group):
            try:
                if resource := self.find(api_version, kind):
                    return resource
            except UnreachableError:
                raise
            except GitopsError as error:
                fault = error
        for (api_version, learnt_kind), resource in self._served.copy().items():
            if (split_api_version(api_version)[0], learnt_kind) == (group, kind):
                return resource
        if fault:
            raise fault
        return None

    def learn(self, resources: Iterable[Resource]) -> None:
        """Add what an established definition serves; the server's own listing lags behind it."""
        self._served.update({(resource.api_version, resource.kind): resource for resource in resources})

    def forget(self, resource: Resource) -> None:
        with self._lock:
            self._served.pop((resource.api_version, resource.kind), None)
            self._asked.pop(resource.api_version, None)
            self._versions.pop(split_api_version(resource.api_version)[0], None)

    def forget_absences(self) -> None:
        with self._lock:
            self._asked.clear()
            self._versions.clear()

    def _api_versions(self, group: str) -> list[str]:
        if not group:
            return ["v1"]
        with self._lock:
            if group not in self._versions:
                found = self._read(versions_path(group), _Versions)
                self._versions[group] = (
                    found if isinstance(found, str) else [each.group_version for each in found.versions or ()]
                )
            versions = self._versions[group]
        if isinstance(versions, str):
            raise GitopsError(f"the API {group} is unavailable: {versions}")
        return versions

    def _read(self, path: str, shape: type[T]) -> T | str:
        """The listing, which is empty when there is none, or why it is unavailable."""
        try:
            answer = self._transport.request(
                "GET", path, seconds=DISCOVERY_SECONDS, attempts=DISCOVERY_ATTEMPTS
            )
            return decode(answer.data, shape)
        except UnreachableError:
            raise
        except GitopsError as error:
            absent = isinstance(error, ApiError) and error.code == HTTPStatus.NOT_FOUND
            return shape() if absent else error.cause

    def _ask(self, api_version: str) -> str | None:
        group = self._read(group_path(api_version), _Group)
        if isinstance(group, str):
            return group
        self.learn(
            Resource(api_version, served.kind, served.name, served.namespaced)
            for served in group.resources or ()
            if "/" not in served.name
        )
        return None
