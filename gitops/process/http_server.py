"""Opening an HTTP server that quotes no request in the log and inflates none."""

import logging
from typing import Any

from aiohttp import web

from gitops.manifest.errors import GitopsError
from gitops.process.logs import log

Place = tuple[str | None, int]  # None stands for every interface


async def listen(
    name: str, app: web.Application, place: Place, *, idle_seconds: float, closing_seconds: float, **site: Any
) -> web.AppRunner:
    """`site` holds further arguments of `web.TCPSite`. The caller cleans the runner up."""
    host, port = place
    logging.getLogger("aiohttp").setLevel(logging.CRITICAL)  # It logs each malformed request.
    runner = web.AppRunner(
        app,
        access_log=None,
        shutdown_timeout=closing_seconds,
        keepalive_timeout=idle_seconds,
        auto_decompress=False,
    )
    await runner.setup()
    try:
        await web.TCPSite(runner, host, port, **site).start()
    except OSError as error:
        await runner.cleanup()
        raise GitopsError(
            f"cannot serve {name} on {host or '*'}:{port}: {error.strerror}",
            hint="a port below 1024 needs privileges" if isinstance(error, PermissionError) else None,
        ) from None
    log("info", "listening", server=name, address=host or "*", port=runner.addresses[0][1])
    return runner
