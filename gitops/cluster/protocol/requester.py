"""The forms that a request takes, and the terms on which one client sends them all."""

from http import HTTPStatus
from typing import NamedTuple

from gitops.cluster.errors import ApiError
from gitops.cluster.protocol.transport import JSON, REQUEST_SECONDS, Answer, Transport
from gitops.cluster.protocol.wire import decode, encode
from gitops.cluster.resources import Resource
from gitops.manifest.objects import Body, mapping_at

FIELD_MANAGER = "gitops"
APPLY_CONFLICT_ATTEMPTS = 3
METADATA_ONLY = f"{JSON};as=PartialObjectMetadata;g=meta.k8s.io;v=v1,{JSON}"

_APPLY_PATCH = "application/apply-patch+yaml"
# An apply refuses unknown fields in any case. Validation would only parse the body a second time, to
# look for duplicate keys, which ours cannot have.
_APPLY = f"?fieldManager={FIELD_MANAGER}&force=true&fieldValidation=Ignore"


class Requester(NamedTuple):
    transport: Transport
    user: str | None = None
    seconds: float = REQUEST_SECONDS
    guarded: bool = True

    def review(self, path: str, question: Body) -> Body:
        answer = self.transport.request(
            "POST", path, body=encode(question), seconds=self.seconds, as_user=self.user
        )
        return mapping_at(decode(answer.data, dict), "status")

    def read(self, resource: Resource, path: str, accept: str = JSON) -> bytes:
        return self.transport.request(
            "GET", path, accept=accept, secret=resource.is_secret, seconds=self.seconds, as_user=self.user
        ).data

    def apply(
        self, resource: Resource, path: str, payload: bytes, *, accept: str, dry_run: bool, secret: bool
    ) -> Answer:
        attempts = APPLY_CONFLICT_ATTEMPTS
        while True:
            try:
                return self.write(
                    "PATCH",
                    resource,
                    path + _APPLY,
                    payload,
                    content_type=_APPLY_PATCH,
                    accept=accept,
                    dry_run=dry_run,
                    secret=secret,
                )
            except ApiError as error:
                # Two writers that create one object at once, or update one quota, conflict for a moment.
                attempts -= 1
                if error.code != HTTPStatus.CONFLICT or not attempts:
                    raise

    def write(
        self,
        method: str,
        resource: Resource,
        path: str,
        body: bytes,
        *,
        content_type: str = JSON,
        accept: str = METADATA_ONLY,
        dry_run: bool = False,
        secret: bool = False,
    ) -> Answer:
        if dry_run:
            path += "&dryRun=All" if "?" in path else "?dryRun=All"
        return self.transport.request(
            method,
            path,
            body=body,
            content_type=content_type,
            accept=accept,
            secret=secret or resource.is_secret,
            seconds=self.seconds,
            as_user=self.user,
            guarded=self.guarded and not dry_run,
        )
