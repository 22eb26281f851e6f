"""Profiles of the live process. They name code and types, and never a value."""

import asyncio
import gc
import sys
import threading
import time
import traceback
from collections import Counter

from aiohttp import web

DEFAULT_SECONDS = 10.0
MAX_SECONDS = 120.0
SAMPLE_SECONDS = 0.01
MAX_TYPES = 50

_INDEX = """\
/profile?seconds=10  stacks sampled 100 times a second, folded for flamegraph.pl or speedscope
/threads             where each thread is now
/heap                the commonest types of live objects
"""


def profile_routes() -> list[web.RouteDef]:
    one_at_a_time = asyncio.Lock()

    async def index(_: web.Request) -> web.Response:
        return web.Response(text=_INDEX)

    async def profile(request: web.Request) -> web.Response:
        try:
            seconds = float(request.query.get("seconds", DEFAULT_SECONDS))
        except ValueError:
            seconds = 0
        if not 0 < seconds <= MAX_SECONDS:
            raise web.HTTPBadRequest(text=f"seconds must be above 0 and at most {MAX_SECONDS:g}\n")
        if one_at_a_time.locked():
            raise web.HTTPTooManyRequests(text="a profile is being taken\n")
        async with one_at_a_time:
            samples: Counter[str] = Counter()
            until = time.monotonic() + seconds
            while time.monotonic() < until:
                samples.update(_stacks())
                await asyncio.sleep(SAMPLE_SECONDS)
        return _counted(samples.most_common())

    async def threads(_: web.Request) -> web.Response:
        return web.Response(text="".join(stack.replace(";", "\n  ") + "\n\n" for stack in _stacks()))

    async def heap(_: web.Request) -> web.Response:
        return _counted(Counter(type(item).__qualname__ for item in gc.get_objects()).most_common(MAX_TYPES))

    return [
        web.get("/", index),
        web.get("/profile", profile),
        web.get("/threads", threads),
        web.get("/heap", heap),
    ]


def _stacks() -> list[str]:
    names = {thread.ident: thread.name for thread in threading.enumerate()}
    stacks = []
    for thread, top in sys._current_frames().items():
        if thread != threading.get_ident():
            calls = [
                f"{frame.f_globals.get('__name__')}.{frame.f_code.co_qualname}:{line}"
                for frame, line in traceback.walk_stack(top)
            ]
            stacks.append(";".join([names.get(thread, "thread"), *reversed(calls)]))
    return stacks


def _counted(counts: list[tuple[str, int]]) -> web.Response:
    return web.Response(text="".join(f"{name} {count}\n" for name, count in counts))
