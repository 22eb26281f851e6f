"""The life of `gitops webhook`: listen, answer, and finish what has begun when told to stop."""

import asyncio
import gc
import logging
import signal

from aiohttp import web

from gitops.admission.certificate import Certificate
from gitops.admission.endpoints import Endpoints
from gitops.manifest.errors import GitopsError
from gitops.process.logs import log

# Longer than the API server keeps an idle connection, so that it never sends on one that we are closing.
IDLE_SECONDS = 120.0
CLOSING_SECONDS = 10.0
BACKLOG = 1024  # Without HTTP/2, the API server opens a connection for each review that it has in flight.


async def serve(endpoints: Endpoints, certificate: Certificate, address: str | None, port: int) -> None:
    """Until SIGTERM or Ctrl-C. With no `address`, on every interface."""
    logging.getLogger("aiohttp").setLevel(logging.CRITICAL)  # It quotes each malformed request.
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    app = web.Application()
    app.add_routes(endpoints.routes())
    runner = web.AppRunner(
        app,
        access_log=None,
        shutdown_timeout=CLOSING_SECONDS,
        keepalive_timeout=IDLE_SECONDS,
        auto_decompress=False,
    )
    await runner.setup()
    try:
        await _listen(web.TCPSite(runner, address, port, ssl_context=certificate.listening, backlog=BACKLOG))
        gc.freeze()  # A full collection over all that was imported would hold up every review in flight.
        log("info", "listening", server="webhook", address=address or "*", port=runner.addresses[0][1])
        await stop.wait()
        log("info", "stopping")
    finally:
        await runner.cleanup()


async def _listen(site: web.TCPSite) -> None:
    try:
        await site.start()
    except OSError as error:
        hint = "a port below 1024 needs privileges; pass --port 8443"
        raise GitopsError(
            f"cannot serve {site.name}: {error.strerror}",
            hint=hint if isinstance(error, PermissionError) else None,
        ) from None
