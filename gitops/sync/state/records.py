"""Reading and writing the objects in which an instance keeps its state."""

from http import HTTPStatus

from gitops.cluster.client import Client
from gitops.cluster.errors import ApiError
from gitops.cluster.protocol.wire import Metadata
from gitops.cluster.resources import NAMESPACES, Resource
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Body
from gitops.sync.instance import Instance


class ForbiddenStateError(GitopsError):
    pass


class Records:
    def __init__(self, client: Client, instance: Instance) -> None:
        self._client = client
        self._namespace = instance.namespace

    def body(self, resource: Resource, name: str, labels: dict[str, str]) -> Body:
        metadata = {"name": name, "namespace": self._namespace, "labels": labels}
        return {"apiVersion": resource.api_version, "kind": resource.kind, "metadata": metadata}

    def get(self, resource: Resource, name: str) -> Body | None:
        try:
            return self._client.get(resource, self._namespace, name)
        except ApiError as error:
            failure = ForbiddenStateError if error.code == HTTPStatus.FORBIDDEN else GitopsError
            raise failure(f"cannot read the state: {error.cause}") from None

    def create(self, resource: Resource, body: Body) -> Metadata | None:
        """None when it exists already."""
        try:
            return self._client.create(resource, body)
        except ApiError as error:
            if error.code == HTTPStatus.CONFLICT:
                return None
            if not error.missing_namespace:
                raise _unwritable(error) from None
        self.create_namespace()
        return self.create(resource, body)

    def create_namespace(self) -> None:
        self.create(
            NAMESPACES, {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self._namespace}}
        )

    def write(self, resource: Resource, body: Body, *, over: str) -> Metadata | None:
        """In place of the resourceVersion `over`, or of nothing. None when something else is there."""
        if not over:
            return self.create(resource, body)
        try:
            return self._client.replace(
                resource, body | {"metadata": body["metadata"] | {"resourceVersion": over}}
            )
        except ApiError as error:
            if error.code in (HTTPStatus.CONFLICT, HTTPStatus.NOT_FOUND):
                return None
            raise _unwritable(error) from None


def check_version(fields: Body, version: int, subject: str) -> None:
    if (found := fields.get("version")) not in (None, str(version)):
        cause = f"the state has format version {found[:20]}, and this program reads {version}"
        raise GitopsError(cause, subject=subject, hint="use the release of gitops that wrote it")


def _unwritable(error: ApiError) -> GitopsError:
    return GitopsError(
        f"cannot store the state: {error.cause}", hint="-n chooses the namespace that holds it"
    )
