"""The verbs of the Kubernetes API, on plain data."""

from collections.abc import Iterator
from http import HTTPStatus
from typing import NamedTuple, Self, TypeVar
from urllib.parse import urlencode

import msgspec

from gitops.cluster.credentials import log_in
from gitops.cluster.discovery import Discovery
from gitops.cluster.errors import ApiError
from gitops.cluster.resources import Resource
from gitops.cluster.transport import JSON, Transport
from gitops.cluster.wire import Metadata, decode, encode
from gitops.manifest.objects import Body

FIELD_MANAGER = "gitops"
PAGE_SIZE = 2000
APPLY_CONFLICT_ATTEMPTS = 3

_METADATA_ONLY = f"{JSON};as=PartialObjectMetadata;g=meta.k8s.io;v=v1,{JSON}"
_METADATA_LIST_ONLY = f"{JSON};as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,{JSON}"
_APPLY_PATCH = "application/apply-patch+yaml"
# An apply refuses unknown fields in any case. Validation would only parse the body a second time, to
# look for duplicate keys, which ours cannot have.
_APPLY = f"?fieldManager={FIELD_MANAGER}&force=true&fieldValidation=Ignore"

T = TypeVar("T")


class Applied(NamedTuple):
    created: bool
    metadata: Metadata


class _Partial(msgspec.Struct, gc=False):
    metadata: Metadata


class _Cursor(msgspec.Struct):
    token: str = msgspec.field(default="", name="continue")


class _Page(msgspec.Struct):
    metadata: _Cursor
    items: list[_Partial] | None = None


class Client:
    """Safe to share among threads. Every call has a deadline, and raises `GitopsError` when it fails:
    an `ApiError` when the server refused it, an `UnreachableError` when there is no talking to the server.
    """

    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self.discovery = Discovery(transport)
        self.server = transport.session.server
        self.default_namespace = transport.session.namespace

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._transport.close()

    def get(self, resource: Resource, namespace: str, name: str) -> Body | None:
        """The whole object; None when there is none."""
        return self.get_as(dict, resource, namespace, name)

    def get_as(self, shape: type[T], resource: Resource, namespace: str, name: str) -> T | None:
        """The fields of an object that `shape`, a msgspec type, names; None when there is no such object."""
        try:
            answer = self._transport.request("GET", resource.path(namespace, name), secret=resource.is_secret)
        except ApiError as error:
            if error.code == HTTPStatus.NOT_FOUND:
                return None
            raise
        return decode(answer.data, shape)

    def list_metadata(
        self, resource: Resource, namespace: str = "", *, labels: str = ""
    ) -> Iterator[Metadata]:
        """The objects that match the selector `labels`, page by page. No namespace means all of them."""
        token = ""
        while True:
            query = urlencode({"limit": PAGE_SIZE, "labelSelector": labels, "continue": token})
            answer = self._transport.request(
                "GET",
                f"{resource.path(namespace)}?{query}",
                accept=_METADATA_LIST_ONLY,
                secret=resource.is_secret,
            )
            page = decode(answer.data, _Page)
            yield from (item.metadata for item in page.items or ())
            if not (token := page.metadata.token):
                return

    def apply(
        self,
        resource: Resource,
        namespace: str,
        name: str,
        payload: bytes,
        *,
        dry_run: bool = False,
        secret: bool = False,
    ) -> Applied:
        """Server-side apply of `payload`, from `wire.encode`. Takes its fields from other managers.

        With `secret`, as for any Secret, an error quotes no value of the object.
        """
        path = resource.path(namespace, name) + _APPLY + ("&dryRun=All" if dry_run else "")
        attempts = APPLY_CONFLICT_ATTEMPTS
        while True:
            try:
                return self._write("PATCH", path, payload, _APPLY_PATCH, secret=secret or resource.is_secret)
            except ApiError as error:
                # Two writers that create one object at once, or update one quota, conflict for a moment.
                attempts -= 1
                if error.code != HTTPStatus.CONFLICT or not attempts:
                    raise

    def create(self, resource: Resource, body: Body) -> Metadata:
        """Fails with 409 when the object exists, as it does if a first answer was lost on the way."""
        path = resource.path(body["metadata"].get("namespace", ""))
        return self._write("POST", path, encode(body), JSON, secret=resource.is_secret).metadata

    def replace(self, resource: Resource, body: Body) -> Metadata:
        """Fails with 409 unless the object still has the resourceVersion that `body` gives."""
        path = resource.path(body["metadata"].get("namespace", ""), body["metadata"]["name"])
        return self._write("PUT", path, encode(body), JSON, secret=resource.is_secret).metadata

    def delete(self, resource: Resource, target: Metadata) -> None:
        """Delete the very object that was seen: one made since under its name fails with 409."""
        options = encode({"preconditions": {"uid": target.uid}})
        path = resource.path(target.namespace, target.name)
        try:
            self._transport.request("DELETE", path, body=options, secret=resource.is_secret)
        except ApiError as error:
            if error.code != HTTPStatus.NOT_FOUND:
                raise

    def _write(self, method: str, path: str, body: bytes, content_type: str, *, secret: bool) -> Applied:
        answer = self._transport.request(
            method, path, body=body, content_type=content_type, accept=_METADATA_ONLY, secret=secret
        )
        return Applied(answer.code == HTTPStatus.CREATED, decode(answer.data, _Partial).metadata)


def connect(*, kubeconfig: str | None = None, context: str | None = None) -> Client:
    """A client for the kubeconfig's cluster, or else the one that this pod runs in. Sends no request yet."""
    return Client(Transport(lambda: log_in(kubeconfig=kubeconfig, context=context)))
