"""The page, made afresh from the status for each request. It has no script, and loads only its own style."""

import asyncio
from collections import Counter
from datetime import UTC, datetime
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING

from aiohttp import web

from gitops.service.attachment import View
from gitops.service.web.page import graph
from gitops.sync.reporting.status import short_revision

if TYPE_CHECKING:
    from jinja2 import Template

MAX_RUNS_SHOWN = 20

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def page_routes(view: View) -> list[web.RouteDef]:
    async def page(_: web.Request) -> web.Response:
        return web.Response(
            text=await asyncio.to_thread(_render, view), content_type="text/html", headers=_HEADERS
        )

    async def style(_: web.Request) -> web.Response:
        return web.Response(text=_resource("style.css"), content_type="text/css", headers=_HEADERS)

    return [web.get("/", page), web.get("/style.css", style)]


def _render(view: View) -> str:
    status = view.status()
    return _template().render(
        instance=view.instance,
        leads=view.is_leader,
        status=status,
        states=Counter(unit.state for unit in status.units),
        units=sorted(status.units, key=lambda unit: (not unit.error, not unit.needs_attention)),
        runs=status.runs[: -MAX_RUNS_SHOWN - 1 : -1],
        graph=graph.lay_out(status.units),
        box_size=(graph.WIDTH, graph.HEIGHT),
        now=datetime.now(UTC),
    )


@cache
def _template() -> "Template":
    from jinja2 import Environment, StrictUndefined

    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["short"] = short_revision
    return environment.from_string(_resource("page.html"))


def _resource(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")
