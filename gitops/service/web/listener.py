"""An HTTP server that follows its address in the settings."""

from collections.abc import Callable, Iterable

from aiohttp import web
from aiohttp.typedefs import Handler

from gitops.manifest.hosts import is_loopback
from gitops.process.http_server import Place, listen
from gitops.service.attachment import Attachment
from gitops.service.event_loop import EventLoop

CLOSING_SECONDS = 1.0
IDLE_SECONDS = 75.0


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
        host, _ = place
        app = web.Application(
            middlewares=[_only_by_local_name] if self._private and is_loopback(host) else []
        )
        app.add_routes(self._routes)
        return await listen(
            self._name, app, place, idle_seconds=IDLE_SECONDS, closing_seconds=CLOSING_SECONDS
        )


@web.middleware
async def _only_by_local_name(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Or any web site could read it through a visitor's browser, by pointing its own name at loopback."""
    if not is_loopback(request.host.rpartition(":")[0].strip("[]") or request.host):
        raise web.HTTPForbidden(text="ask for it as localhost\n")
    return await handler(request)
