"""The life of `gitops webhook`: listen, answer, and finish what has begun when told to stop."""

import asyncio
import gc
import signal

from aiohttp import web

from gitops.admission.certificate import Certificate
from gitops.admission.endpoints import Endpoints
from gitops.process.http_server import listen
from gitops.process.logs import log

# Longer than the API server keeps an idle connection, so that it never sends on one that we are closing.
IDLE_SECONDS = 120.0
CLOSING_SECONDS = 10.0
BACKLOG = 1024  # Without HTTP/2, the API server opens a connection for each review that it has in flight.


async def serve(endpoints: Endpoints, certificate: Certificate, address: str | None, port: int) -> None:
    """Until SIGTERM or Ctrl-C. With no `address`, on every interface."""
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    app = web.Application()
    app.add_routes(endpoints.routes())
    gc.freeze()  # A full collection over all that was imported would hold up every review in flight.
    runner = await listen(
        "webhook",
        app,
        (address, port),
        idle_seconds=IDLE_SECONDS,
        closing_seconds=CLOSING_SECONDS,
        ssl_context=certificate.listening,
        backlog=BACKLOG,
    )
    await stop.wait()
    log("info", "stopping")
    await runner.cleanup()
