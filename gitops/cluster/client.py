"""The verbs of the Kubernetes API, on plain data."""

import copy
from collections.abc import Callable, Iterator
from http import HTTPStatus
from typing import NamedTuple, Self, TypeVar

import msgspec

from gitops.cluster.discovery import Discovery
from gitops.cluster.errors import ApiError
from gitops.cluster.login.credentials import log_in, log_in_with
from gitops.cluster.protocol.paging import each_item
from gitops.cluster.protocol.requester import FIELD_MANAGER as FIELD_MANAGER
from gitops.cluster.protocol.requester import METADATA_ONLY, Requester
from gitops.cluster.protocol.transport import JSON, Answer, Transport
from gitops.cluster.protocol.wire import Metadata, decode, encode
from gitops.cluster.resources import NAMESPACES, Resource
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Body, mapping_at, split_api_version

PAGE_SIZE = 2000
OBJECT_PAGE_SIZE = 250

_METADATA_LIST_ONLY = f"{JSON};as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,{JSON}"
_MERGE_PATCH = "application/merge-patch+json"
_UPDATE = f"?fieldManager={FIELD_MANAGER}"
_SELF_REVIEWS = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
_ACCESS_REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"

T = TypeVar("T")


class Applied(NamedTuple):
    created: bool
    metadata: Metadata
    warnings: tuple[str, ...]


class _Partial(msgspec.Struct, gc=False):
    metadata: Metadata


class Client:
    """Safe to share among threads. Every call has a deadline, and raises `GitopsError` when it fails:
    an `ApiError` when the server refused it, an `UnreachableError` when there is no talking to the server.
    """

    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self.discovery = Discovery(transport)
        self.server = transport.session.server
        self.default_namespace = transport.session.namespace
        self._owns_pool = True
        self._send = Requester(transport)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        if self._owns_pool:
            self._transport.close()

    @property
    def guard(self) -> Callable[[], None] | None:
        """Called before every attempt of a real write, by all clients of this pool. It raises to stop it."""
        return self._transport.guard

    @guard.setter
    def guard(self, check: Callable[[], None] | None) -> None:
        self._transport.guard = check

    def acting_as(self, user: str) -> Self:
        """A client with the rights of `user` alone. It shares the pool, the guard and discovery."""
        # The server takes a blank name for no impersonation at all.
        if not user or user != user.strip() or not (user.isascii() and user.isprintable()):
            raise GitopsError(f"cannot act as {user!r}: that is not a user's name")
        return self._sibling(self._send._replace(user=user))

    def within(self, seconds: float, *, guarded: bool = True) -> Self:
        """A client whose requests give up after `seconds`. Only a Lease has reason not to be `guarded`."""
        return self._sibling(self._send._replace(seconds=seconds, guarded=guarded))

    def get(self, resource: Resource, namespace: str, name: str) -> Body | None:
        """The whole object; None when there is none."""
        return self.get_as(dict, resource, namespace, name)

    def get_as(self, shape: type[T], resource: Resource, namespace: str, name: str) -> T | None:
        """The fields of an object that `shape`, a msgspec type, names; None when there is no such object."""
        try:
            return decode(self._send.read(resource, resource.path(namespace, name)), shape)
        except ApiError as error:
            if error.code == HTTPStatus.NOT_FOUND:
                return None
            raise

    def list_metadata(
        self, resource: Resource, namespace: str = "", *, labels: str = ""
    ) -> Iterator[Metadata]:
        """The objects that match the selector `labels`, page by page. No namespace means all of them."""
        items = each_item(
            lambda query: self._send.read(resource, resource.path(namespace) + query, _METADATA_LIST_ONLY),
            _Partial,
            lambda item: (item.metadata.namespace, item.metadata.name),
            labels=labels,
            page_size=PAGE_SIZE,
        )
        return (item.metadata for item in items)

    def list_objects(self, resource: Resource, namespace: str = "", *, labels: str = "") -> Iterator[Body]:
        """As `list_metadata`, but whole objects."""
        items = each_item(
            lambda query: self._send.read(resource, resource.path(namespace) + query),
            dict,
            lambda item: (item["metadata"].get("namespace", ""), item["metadata"]["name"]),
            labels=labels,
            page_size=OBJECT_PAGE_SIZE,
        )
        return ({"apiVersion": resource.api_version, "kind": resource.kind, **item} for item in items)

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
        path = resource.path(namespace, name)
        answer = self._send.apply(
            resource, path, payload, accept=METADATA_ONLY, dry_run=dry_run, secret=secret
        )
        withheld = answer.warnings and (secret or resource.is_secret)
        warnings = ("the server warns, in words that may quote a secret",) if withheld else answer.warnings
        return Applied(answer.code == HTTPStatus.CREATED, _metadata(answer), warnings)

    def predict(
        self, resource: Resource, namespace: str, name: str, payload: bytes, *, secret: bool = False
    ) -> Body:
        """The whole object as `apply` would leave it. Writes nothing."""
        path = resource.path(namespace, name)
        return _body(self._send.apply(resource, path, payload, accept=JSON, dry_run=True, secret=secret))

    def predict_replace(self, resource: Resource, body: Body, *, secret: bool = False) -> Body:
        """The whole object as `replace` would leave it. Writes nothing."""
        path = _path_of(resource, body) + _UPDATE
        return _body(
            self._send.write("PUT", resource, path, encode(body), accept=JSON, dry_run=True, secret=secret)
        )

    def check_create(
        self, resource: Resource, namespace: str, payload: bytes, *, secret: bool = False
    ) -> None:
        """Raises unless the object could be created, were its name free. Writes nothing."""
        path = f"{resource.path(namespace)}{_UPDATE}&fieldValidation=Strict"
        try:
            self._send.write("POST", resource, path, payload, dry_run=True, secret=secret)
        except ApiError as error:
            # The name is looked at last, after validation and admission.
            if (error.code, error.reason) != (HTTPStatus.CONFLICT, "AlreadyExists"):
                raise

    def create(self, resource: Resource, body: Body) -> Metadata:
        """Fails with 409 when the object exists, as it does if a first answer was lost on the way."""
        path = resource.path(body["metadata"].get("namespace", ""))
        return _metadata(self._send.write("POST", resource, path, encode(body)))

    def replace(self, resource: Resource, body: Body) -> Metadata:
        """Fails with 409 unless the object still has the resourceVersion that `body` gives."""
        return _metadata(self._send.write("PUT", resource, _path_of(resource, body), encode(body)))

    def merge(self, resource: Resource, patch: Body, *, secret: bool = False) -> Metadata:
        """A JSON merge patch of the object that it names. A resourceVersion in it is a precondition."""
        path = _path_of(resource, patch) + _UPDATE
        return _metadata(
            self._send.write("PATCH", resource, path, encode(patch), content_type=_MERGE_PATCH, secret=secret)
        )

    def delete(self, resource: Resource, target: Metadata) -> None:
        """Delete the very object that was seen, and what it owns. One made since under its name is a 409."""
        self._delete(resource, target, {"uid": target.uid})

    def delete_as_seen(self, resource: Resource, seen: Metadata, recheck: Callable[[Body], None]) -> None:
        """As `delete`. An object that has changed since goes to `recheck` first, which raises to spare it."""
        try:
            self._delete(resource, seen, {"uid": seen.uid, "resourceVersion": seen.resource_version})
        except ApiError as error:
            if error.code != HTTPStatus.CONFLICT:
                raise
            if changed := self.get(resource, seen.namespace, seen.name):
                recheck(changed)
                # By its UID alone, or an object whose status never rests could not be deleted.
                self.delete(resource, seen)

    def whoami(self) -> str:
        """The user that the server takes us for; empty when it does not say."""
        try:
            return str(mapping_at(self._send.review(_SELF_REVIEWS, {}), "userInfo").get("username", ""))
        except ApiError as error:
            if error.code not in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):  # before Kubernetes 1.28
                raise
            return ""

    def can(self, verb: str, resource: Resource, namespace: str = "", name: str = "") -> bool:
        """Whether we are authorised. No namespace means all of them, and no name any object."""
        wish = {
            "verb": verb,
            "group": split_api_version(resource.api_version)[0],
            "resource": resource.plural,
            "namespace": namespace if resource.namespaced else "",
            "name": name,
        }
        if resource == NAMESPACES:
            wish["namespace"] = name  # A Namespace counts as being inside itself.
        return (
            self._send.review(_ACCESS_REVIEWS, {"spec": {"resourceAttributes": wish}}).get("allowed") is True
        )

    def _delete(self, resource: Resource, target: Metadata, preconditions: Body) -> None:
        path = resource.path(target.namespace, target.name)
        options = encode({"preconditions": preconditions, "propagationPolicy": "Background"})
        try:
            self._send.write("DELETE", resource, path, options, accept=JSON)
        except ApiError as error:
            if error.code != HTTPStatus.NOT_FOUND:
                raise

    def _sibling(self, send: Requester) -> Self:
        other = copy.copy(self)
        other._send, other._owns_pool = send, False
        return other


def connect(*, kubeconfig: str | None = None, context: str | None = None) -> Client:
    """A client for the kubeconfig's cluster, or else the one that this pod runs in. Sends no request yet."""
    return Client(Transport(lambda: log_in(kubeconfig=kubeconfig, context=context)))


def connect_with(kubeconfig: bytes, *, name: str) -> Client:
    """A client from the text of a kubeconfig that is not trusted with this machine. Errors call it `name`."""
    return Client(Transport(lambda: log_in_with(kubeconfig, name=name)))


def _path_of(resource: Resource, body: Body) -> str:
    return resource.path(body["metadata"].get("namespace", ""), body["metadata"]["name"])


def _metadata(answer: Answer) -> Metadata:
    return decode(answer.data, _Partial).metadata


def _body(answer: Answer) -> Body:
    return decode(answer.data, dict)
