"""`/healthz`, `/readyz` and `/metrics`."""

import asyncio

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from gitops.service.attachment import View
from gitops.service.metrics import Metrics


def probe_routes(view: View, metrics: Metrics) -> list[web.RouteDef]:
    async def healthz(_: web.Request) -> web.Response:
        return _verdict("a due sync makes no progress" if view.is_stuck else None)

    async def readyz(_: web.Request) -> web.Response:
        return _verdict(
            None if view.is_ready else "it has no valid settings yet, or has not reached the cluster"
        )

    async def scrape(_: web.Request) -> web.Response:
        body = await asyncio.to_thread(generate_latest, metrics.registry)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})

    return [web.get("/healthz", healthz), web.get("/readyz", readyz), web.get("/metrics", scrape)]


def _verdict(complaint: str | None) -> web.Response:
    return web.Response(status=503 if complaint else 200, text=f"{complaint or 'ok'}\n")
