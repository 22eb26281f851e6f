"""`/push`: a Git host's word that there is something to fetch. The body is only signed, and never parsed."""

import asyncio
import hmac
import time
from collections.abc import Mapping
from http import HTTPStatus

from aiohttp import web

from gitops.cluster.secret_data import MissingSecretError
from gitops.manifest.errors import GitopsError
from gitops.process.logs import log_failure
from gitops.service.attachment import Attachment, View
from gitops.service.metrics import Metrics

MAX_BODY_BYTES = 25 * 1024 * 1024  # GitHub sends none larger.
# While wrong signatures flood in, ordinary pushes are still read.
MAX_BODY_BYTES_IN_A_FLOOD = 256 * 1024
BODY_SECONDS = 30.0
BURST = 30
PER_SECOND = 2.0
TOKEN_REREAD_SECONDS = 10.0

# Each header, with the hash that it uses unless its value names one.
_SIGNATURE_HEADERS = {
    "X-Hub-Signature-256": "sha256",
    "X-Gitea-Signature": "sha256",
    "X-Forgejo-Signature": "sha256",
    "X-Signature": "sha256",
    "X-Hub-Signature": "sha1",
}
_HASHES = ("sha1", "sha256", "sha512")


class _Allowance:
    def __init__(self) -> None:
        self._left, self._at = float(BURST), time.monotonic()

    def has_any(self) -> bool:
        now = time.monotonic()
        self._left, self._at = min(self._left + (now - self._at) * PER_SECOND, BURST), now
        return self._left >= 1

    def take(self) -> bool:
        if allowed := self.has_any():
            self._left -= 1
        return allowed


class PushEndpoint(Attachment):
    def __init__(self, view: View, metrics: Metrics) -> None:
        self._view = view
        self._metrics = metrics
        self._token = b""
        self._secret_name: str | None = None
        self._reread_at = 0.0
        # For signed pushes above the rate, the last of which may be the one that counts.
        self._owes_a_sync = False
        # Apart, so that strangers cannot use up what the Git host needs.
        self._signed, self._unsigned = _Allowance(), _Allowance()

    def maintain(self) -> None:
        if self._owes_a_sync:
            self._owes_a_sync = False
            self._view.trigger()
        secret = self._view.config.push.secret_ref
        name = secret.name if secret else None
        if name != self._secret_name:
            self._secret_name, self._token = name, b""
        if name and (not self._token or time.monotonic() >= self._reread_at):
            try:
                self._token = self._view.read_secret(name).get("token", b"").strip()
            except MissingSecretError:
                self._token = b""
                raise
            self._reread_at = time.monotonic() + TOKEN_REREAD_SECONDS
            if not self._token:
                raise GitopsError(f"pushes are off, as the Secret {name} has no key token")

    async def handle(self, request: web.Request) -> web.Response:
        code = await self._answer(request)
        self._metrics.pushes.labels(code.value).inc()
        headers = {"Retry-After": "1"} if code is HTTPStatus.TOO_MANY_REQUESTS else {}
        response = web.Response(status=code, text=f"{code.phrase}\n", headers=headers)
        if code is not HTTPStatus.ACCEPTED:
            response.force_close()
        return response

    async def _answer(self, request: web.Request) -> HTTPStatus:
        if not self._token:
            return HTTPStatus.NOT_FOUND
        try:
            async with asyncio.timeout(BODY_SECONDS):
                refusal = await self._refusal(request, self._token)
        except (TimeoutError, ConnectionError, web.RequestPayloadError):
            refusal = HTTPStatus.BAD_REQUEST
        if not (self._unsigned if refusal else self._signed).take():
            self._owes_a_sync |= not refusal
            return HTTPStatus.TOO_MANY_REQUESTS
        if refusal:
            return refusal
        if request.headers.get("X-GitHub-Event") != "ping":
            try:
                await asyncio.to_thread(self._view.trigger)
            except GitopsError as error:
                log_failure("cannot pass a push on to the leader", error)
                return HTTPStatus.SERVICE_UNAVAILABLE
        return HTTPStatus.ACCEPTED

    async def _refusal(self, request: web.Request, token: bytes) -> HTTPStatus | None:
        limit = MAX_BODY_BYTES if self._unsigned.has_any() else MAX_BODY_BYTES_IN_A_FLOOD
        if (request.content_length or 0) > limit:
            return HTTPStatus.REQUEST_ENTITY_TOO_LARGE
        # GitLab sends the token itself.
        if hmac.compare_digest(_as_bytes(request.headers.get("X-Gitlab-Token", "")), token):
            return None
        if (signature := _signature(request.headers)) is None:
            return HTTPStatus.UNAUTHORIZED
        digest, size = hmac.new(token, digestmod=signature[0]), 0
        async for chunk in request.content.iter_any():
            if (size := size + len(chunk)) > limit:
                return HTTPStatus.REQUEST_ENTITY_TOO_LARGE
            digest.update(chunk)
        matches = hmac.compare_digest(digest.hexdigest().encode(), _as_bytes(signature[1].lower()))
        return None if matches else HTTPStatus.UNAUTHORIZED


def _signature(headers: Mapping[str, str]) -> tuple[str, str] | None:
    for header, usual in _SIGNATURE_HEADERS.items():
        if value := headers.get(header):
            named, _, digits = value.rpartition("=")
            return (named or usual, digits) if (named or usual) in _HASHES else None
    return None


def _as_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
