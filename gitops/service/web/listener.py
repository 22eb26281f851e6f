"""An HTTP server that follows its address in the settings."""

import ipaddress
import logging
from collections.abc import Callable, Iterable

from aiohttp import web
from aiohttp.typedefs import Handler

from gitops.manifest.errors import GitopsError
from gitops.process.logs import log
from gitops.service.attachment import Attachment
from gitops.service.event_loop import EventLoop

CLOSING_SECONDS = 1.0
IDLE_SECONDS = 75.0

Place = tuple[str | None, int]  # None stands for every interface


class Listener(Attachment):
    """`place` gives None while the server is to be off. A port that is taken is tried again and again."""

    def __init__(
        self,
        name: str,
        loop: EventLoop,
        place: Callable[[], Place | None],
        routes: Iterable[web.RouteDef],
        *,
        private: bool,
    ) -> None:
        self._name, self._loop, self._place, self._routes = name, loop, place, list(routes)
        self._private = private
        self._open: tuple[Place, web.AppRunner] | None = None
        logging.getLogger("aiohttp").setLevel(logging.CRITICAL)  # It logs each malformed request.

    def maintain(self) -> None:
        place = self._place()
        if self._open and self._open[0] != place:
            self.close()
        if place and not self._open:
            self._open = place, self._loop.submit(self._listen(place)).result()

    def close(self) -> None:
        if self._open:
            self._loop.submit(self._open[1].cleanup()).result()
            self._open = None

    async def _listen(self, place: Place) -> web.AppRunner:
        host, port = place
        app = web.Application(middlewares=[_only_by_local_name] if self._private and _is_local(host) else [])
        app.add_routes(self._routes)
        runner = web.AppRunner(
            app,
            access_log=None,
            shutdown_timeout=CLOSING_SECONDS,
            keepalive_timeout=IDLE_SECONDS,
            auto_decompress=False,
        )
        await runner.setup()
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            await runner.cleanup()
            raise GitopsError(
                f"cannot serve {self._name} on {host or '*'}:{port}: {error.strerror}"
            ) from None
        log("info", "listening", server=self._name, address=host or "*", port=runner.addresses[0][1])
        return runner


@web.middleware
async def _only_by_local_name(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Or any web site could read it through a visitor's browser, by pointing its own name at loopback."""
    if not _is_local(request.host.rpartition(":")[0].strip("[]") or request.host):
        raise web.HTTPForbidden(text="ask for it as localhost\n")
    return await handler(request)


def _is_local(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False
