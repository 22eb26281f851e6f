"""`/validate`, `/healthz` and `/readyz`."""

import asyncio

from aiohttp import web
from aiohttp.http import HttpProcessingError

from gitops.admission.review import MalformedReviewError, answer, judge, read_request
from gitops.manifest.objects import mapping_at
from gitops.policy.standard import Standard
from gitops.policy.violation import summary
from gitops.process.logs import log

# A review holds an object twice, and the API server takes none over 3 MiB.
MAX_REVIEW_BYTES = 8 * 1024 * 1024
MAX_ARRIVING_BYTES = 128 * 1024 * 1024  # of all the requests that are still being read
MAX_READ_SECONDS = 30.0  # The API server waits no longer.
_MAX_LOGGED_LENGTH = 253


class Endpoints:
    """Any thread may set `standard`. Until one has, nothing is admitted or denied."""

    def __init__(self) -> None:
        self.standard: Standard | None = None
        self._arriving = 0

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/validate", self._validate),
            web.get("/healthz", self._healthz),
            web.get("/readyz", self._readyz),
        ]

    async def _validate(self, http: web.Request) -> web.Response:
        try:
            request = read_request(await self._content(http))
        except MalformedReviewError as error:
            raise web.HTTPBadRequest(text=f"{error}\n") from None
        violations = judge(self._loaded_standard(), request)
        if denial := summary(one for one in violations if one.denies):
            metadata = mapping_at(request.object, "metadata")
            name = metadata.get("name") or metadata.get("generateName")
            subject = f"{mapping_at(request.object).get('kind')}/{request.namespace}/{name}"
            log("info", "denied", object=subject[:_MAX_LOGGED_LENGTH], reason=denial)
        return web.Response(body=answer(request, violations), content_type="application/json")

    async def _content(self, http: web.Request) -> bytes:
        if (declared := http.content_length or 0) > MAX_REVIEW_BYTES:
            raise web.HTTPRequestEntityTooLarge(MAX_REVIEW_BYTES, declared)
        chunks, size = [], 0
        try:
            async with asyncio.timeout(MAX_READ_SECONDS):
                while chunk := await http.content.readany():
                    chunks.append(chunk)
                    size += len(chunk)
                    self._arriving += len(chunk)
                    if size > MAX_REVIEW_BYTES:
                        raise web.HTTPRequestEntityTooLarge(MAX_REVIEW_BYTES, size)
                    if self._arriving > MAX_ARRIVING_BYTES:
                        raise web.HTTPTooManyRequests
        except TimeoutError:
            raise web.HTTPRequestTimeout from None
        except (HttpProcessingError, web.RequestPayloadError):
            raise web.HTTPBadRequest from None
        finally:
            self._arriving -= size
        return b"".join(chunks)

    async def _healthz(self, _: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def _readyz(self, _: web.Request) -> web.Response:
        self._loaded_standard()
        return web.Response(text="ok\n")

    def _loaded_standard(self) -> Standard:
        if self.standard is None:
            raise web.HTTPServiceUnavailable(text="it has no valid settings yet\n")
        return self.standard
