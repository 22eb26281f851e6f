"""Sends one request, for a registry or a download, within a deadline, through redirects and retries."""

import ssl
import threading
import time
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import urllib3
from urllib3.exceptions import (
    HTTPError,
    InvalidHeader,
    NameResolutionError,
    NewConnectionError,
    ProtocolError,
    ProxyError,
    SSLError,
)
from urllib3.util import Retry, Url

from gitops import __version__
from gitops.manifest.deadline import Deadline
from gitops.manifest.errors import GitopsError
from gitops.manifest.once import Once
from gitops.registry import connections
from gitops.registry.errors import UnavailableError
from gitops.registry.tls import client_context

REQUESTS_AT_ONCE = 16  # to one registry
MAX_ANSWER_BYTES = 4 * 1024 * 1024
MAX_ATTEMPTS = 4
MAX_REDIRECTS = 10

_FIRST_PAUSE_SECONDS = 0.1
_PASSING = (408, 429, 500, 502, 503, 504)


class NoTlsError(UnavailableError):
    """The port is closed, or what listens there does not speak TLS."""


class Call(NamedTuple):
    method: str
    url: Url
    accept: str = ""
    authorization: str = ""
    encoding: str = ""  # With "identity", a Content-Encoding is not undone.
    etag: str = ""
    form: str | None = None
    limit: int = MAX_ANSWER_BYTES
    is_for_token: bool = False

    def __repr__(self) -> str:
        return f"Call({self.method} {self.url.netloc})"


class Answer(NamedTuple):
    status: int
    headers: urllib3.HTTPHeaderDict
    body: bytes
    url: Url  # after any redirects


class _Allowance(Deadline):
    def missed(self) -> GitopsError:
        return UnavailableError(super().missed().cause)


class Transport:
    """Safe to share among threads. A server that was unavailable once is not asked again."""

    def __init__(self, *, ca: str, identity: tuple[bytes, bytes] | None, timeout: float) -> None:
        self._trust = partial(client_context, ca, identity)
        self._timeout = timeout
        self._pools: Once[urllib3.PoolManager] = Once()
        self._opened: list[urllib3.PoolManager] = []
        self._down: dict[tuple[str | None, str | None], UnavailableError] = {}
        self._quiet_until: dict[str | None, float] = {}
        self._closed = threading.Event()

    def send(self, call: Call) -> Answer:
        """Credentials stay behind when a redirect leaves the scheme, host or port."""
        deadline = _Allowance(self._timeout)
        for _ in range(MAX_REDIRECTS + 1):
            answer = self._unless_down(call, deadline)
            if answer.status not in (301, 302, 303, 307, 308) or "Location" not in answer.headers:
                return answer
            target = connections.redirected(call.url, answer.headers["Location"])
            if not connections.same_origin(call.url, target):
                if call.form:
                    raise GitopsError("the token service redirects a login to another host")
                # The answer goes to the registry, which could so read a server in our own network.
                if call.is_for_token and target.scheme != "https":
                    raise GitopsError("the token service redirects to another host that does not use HTTPS")
                call = call._replace(authorization="")
            call = call._replace(url=target)
        raise GitopsError(f"more than {MAX_REDIRECTS} redirects")

    def close(self) -> None:
        self._closed.set()
        for pool in self._opened:
            pool.clear()

    def _unless_down(self, call: Call, deadline: Deadline) -> Answer:
        server = (call.url.scheme, call.url.netloc)
        if known := self._down.get(server):
            raise type(known)(known.cause)
        try:
            answer = self._patiently(call, deadline)
        except UnavailableError as error:
            error = self._down[server] = type(error)(f"{call.url.netloc} is unreachable: {error.cause}")
            raise error from None
        if answer.status == 429:
            self._down[server] = UnavailableError(f"{call.url.netloc} limits our rate (status 429)")
            raise self._down[server]
        # This may concern one repository alone, so the others are still asked for.
        if answer.status >= 500 or answer.status in _PASSING:
            raise UnavailableError(f"{call.url.netloc} is failing (status {answer.status})")
        return answer

    def _patiently(self, call: Call, deadline: Deadline) -> Answer:
        host, attempt = call.url.netloc, 0
        while True:
            attempt += 1
            pause = self._quiet_until.get(host, 0) - time.monotonic()
            if self._closed.wait(max(0, min(pause, deadline.remaining()))):
                raise GitopsError("the request was cancelled")
            try:
                answer = deadline.wait_for(partial(self._exchange, call, deadline))
            except HTTPError as error:
                # A kept connection may have been closed at the other end.
                if isinstance(error, ProtocolError) and attempt < MAX_ATTEMPTS:
                    continue
                raise _explain(error, deadline) from None
            if answer.status not in _PASSING or attempt == MAX_ATTEMPTS:
                return answer
            pause = _retry_after(answer.headers) or _FIRST_PAUSE_SECONDS * 3 ** (attempt - 1)
            if pause >= deadline.remaining():
                return answer
            self._quiet_until[host] = max(self._quiet_until.get(host, 0), time.monotonic() + pause)

    def _exchange(self, call: Call, deadline: Deadline) -> Answer:
        headers = {
            "User-Agent": f"gitops/{__version__}",
            "Accept": call.accept,
            "Accept-Encoding": call.encoding,
            "Authorization": call.authorization,
            "If-None-Match": call.etag,
            "Content-Type": call.form and "application/x-www-form-urlencoded",
        }
        route = (connections.proxy_for(call.url), call.url.scheme == "https")
        response = self._pools.get(route, partial(self._open, *route)).urlopen(
            call.method,
            call.url._replace(auth=None).url,
            body=call.form,
            headers={name: value for name, value in headers.items() if value},
            timeout=deadline.remaining(),
            retries=False,
            redirect=False,
            preload_content=False,
        )
        try:
            body = connections.read_body(response, deadline, call.limit, decode=call.encoding != "identity")
        except BaseException:
            response.close()
            raise
        response.drain_conn()
        response.release_conn()
        return Answer(response.status, response.headers, body, call.url)

    def _open(self, proxy: str, is_secure: bool) -> urllib3.PoolManager:
        trust = self._trust() if is_secure else None  # Reading the system's authorities is slow.
        pool = connections.open_pool(proxy, num_pools=64, maxsize=REQUESTS_AT_ONCE, ssl_context=trust)
        self._opened.append(pool)
        return pool


def _retry_after(headers: Mapping[str, str]) -> float:
    try:
        return Retry().parse_retry_after(headers.get("Retry-After", "0"))
    except (InvalidHeader, ValueError, OverflowError):
        return 0


def _explain(error: HTTPError, deadline: Deadline) -> GitopsError:
    """In our own words, because urllib3's may hold the whole URL."""
    match error:
        case SSLError(args=[ssl.SSLCertVerificationError(verify_message=why), *_]):
            hint = (
                "name its authority in SSL_CERT_FILE, images.certificateAuthority or a source's certSecretRef"
            )
            return GitopsError(f"the server's certificate is not trusted: {why}", hint=hint)
        case SSLError():
            return NoTlsError(f"TLS failed: {error}")
        case NameResolutionError():
            return NoTlsError("the host name is unknown")
        case NewConnectionError():
            return NoTlsError(f"cannot connect: {getattr(error.__cause__, 'strerror', 'no route')}")
        case urllib3.exceptions.TimeoutError():
            return deadline.missed()
        case ProxyError():
            return UnavailableError("cannot get through the proxy")
    return UnavailableError("the answer is incomplete or damaged")
