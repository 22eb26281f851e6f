"""Posts failures and recoveries to the settings' webhooks, off the thread that syncs."""

import asyncio
import html
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Future, wait
from http import HTTPStatus

import aiohttp

from gitops.config.serving import Notification
from gitops.manifest.errors import GitopsError
from gitops.process.logs import log_failure
from gitops.service.attachment import Attachment, View
from gitops.service.event_loop import EventLoop
from gitops.sync.reporting.journal import News

JSON_VERSION = 1
POST_SECONDS = 10.0
PAUSES = (0.0, 1.0, 5.0)  # before each attempt
CLOSING_SECONDS = 3.0
MAX_NEWS = 20  # in one message
MAX_WAITING_MESSAGES = 100  # for one target


class Notifier(Attachment):
    def __init__(self, view: View, loop: EventLoop) -> None:
        self._view = view
        self._loop = loop
        # By the Secret's name, so that a dead target neither delays the others nor crowds them out.
        self._in_order: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._waiting: defaultdict[str, set[Future[None]]] = defaultdict(set)

    def announce(self, news: Sequence[News]) -> None:
        notable = [one for one in news if one.warning or one.is_recovery]
        for target in self._view.config.notifications if notable else ():
            waiting = self._waiting[name := target.secret_ref.name]
            if len(waiting) >= MAX_WAITING_MESSAGES:
                error = GitopsError("too many notifications are waiting, and newer ones are dropped")
                log_failure("cannot notify", error, secret=name)
                continue
            message = _message(target, notable, str(self._view.instance))
            waiting.add(future := self._loop.submit(self._deliver(target, message)))
            future.add_done_callback(waiting.discard)

    def close(self) -> None:
        wait(set[Future[None]]().union(*self._waiting.values()), CLOSING_SECONDS)

    async def _deliver(self, target: Notification, message: dict[str, object]) -> None:
        name = target.secret_ref.name
        async with self._in_order[name]:
            try:
                secret = await asyncio.to_thread(self._view.read_secret, name)
                if not (address := secret.get("address", b"").decode(errors="replace").strip()):
                    raise GitopsError("the Secret has no key address")
                await _post(address, message)
            except GitopsError as error:
                log_failure("cannot notify", error, secret=name)


async def _post(address: str, message: dict[str, object]) -> None:
    """The address is a credential, so no error repeats it."""
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(POST_SECONDS), trust_env=True) as session:
        for pause in PAUSES:
            await asyncio.sleep(pause)
            try:
                async with session.post(address, json=message, allow_redirects=False) as answer:
                    if answer.status < HTTPStatus.MULTIPLE_CHOICES:
                        return
                    cause = f"the webhook answered {answer.status}"
                    if answer.status < 500 and answer.status != HTTPStatus.TOO_MANY_REQUESTS:
                        break
            except (aiohttp.ClientError, TimeoutError, ValueError) as error:
                cause = f"cannot reach the webhook ({type(error).__name__})"
    raise GitopsError(cause)


def _message(target: Notification, news: list[News], instance: str) -> dict[str, object]:
    shown, more = news[:MAX_NEWS], max(len(news) - MAX_NEWS, 0)
    if target.type == "generic":
        events = [
            {"severity": "error" if one.warning else "info", "reason": one.reason, "message": one.message}
            for one in shown
        ]
        return {"version": JSON_VERSION, "instance": instance, "events": events, "more": more}
    lines = [f"gitops {instance}", *(f"{one.reason}: {one.message}" for one in shown)]
    if more:
        lines.append(f"and {more} more")
    # Slack reads <...> as a link or a mention, even with its markup off.
    return {"text": html.escape("\n".join(lines), quote=False), "mrkdwn": False, "unfurl_links": False}
