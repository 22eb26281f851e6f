"""One file over HTTP(S), kept in the cache and asked for again only if it changed."""

import base64
import threading
import urllib.request
from concurrent.futures import Future
from http import HTTPStatus
from urllib.parse import unquote_to_bytes, urljoin

import msgspec
import urllib3
from urllib3.exceptions import HTTPError, LocationParseError, NameResolutionError, NewConnectionError
from urllib3.util import Url, parse_url

from gitops import __version__
from gitops.manifest.errors import GitopsError
from gitops.manifest.limits import MAX_FILE_BYTES
from gitops.source.cache_slot import Slot
from gitops.source.deadline import Deadline

_MAX_REDIRECTS = 10
_CHUNK_BYTES = 1 << 16


class _Copy(msgspec.Struct, tag_field="version", tag=1):
    """A file with its ETag. A date would not do: it misses a second change within one second."""

    content: bytes
    etag: str | None


def download(url: str, *, timeout: float) -> bytes:
    """Errors leave out the URL's credentials and query. A file that needed either is not stored."""
    target = _parse(url)
    deadline = Deadline(timeout)
    try:
        if target.auth or target.query:
            return _get_in_time(target, None, deadline).content
        return _get_cached(target, deadline)
    except GitopsError as error:
        shown = target._replace(auth=None, query=None, fragment=None)
        raise GitopsError(f"cannot download {shown}: {error.cause}", hint=error.hint) from None


def _parse(url: str) -> Url:
    try:
        target = parse_url(url)
    except LocationParseError:
        target = Url()
    if target.scheme not in ("http", "https") or not target.host:
        raise GitopsError("not a usable HTTP or HTTPS URL")
    return target


def _get_cached(target: Url, deadline: Deadline) -> bytes:
    slot = Slot("http", target.url)
    file = slot.path / "copy"
    with slot.locked(deadline):
        try:
            known = msgspec.msgpack.decode(file.read_bytes(), type=_Copy)
        except (FileNotFoundError, msgspec.DecodeError):
            known = None
        current = _get_in_time(target, known, deadline)
        if current is not known and current.etag:
            slot.create()
            file.write_bytes(msgspec.msgpack.encode(current))
    return current.content


def _get_in_time(target: Url, known: _Copy | None, deadline: Deadline) -> _Copy:
    """Socket timeouts bound neither a name lookup nor headers that trickle in, so wait on a thread."""
    outcome: Future[_Copy] = Future()

    def work() -> None:
        try:
            outcome.set_result(_get(target, known, deadline))
        except HTTPError as error:
            outcome.set_exception(_explain(error, deadline))
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=work, name="download", daemon=True).start()
    try:
        return outcome.result(deadline.remaining())
    except TimeoutError:
        raise deadline.missed() from None


def _get(target: Url, known: _Copy | None, deadline: Deadline) -> _Copy:
    for _ in range(_MAX_REDIRECTS + 1):
        with _connections(target) as connections, _request(connections, target, known, deadline) as response:
            if location := response.get_redirect_location():
                target = _redirected(target, location)
            elif known and response.status == HTTPStatus.NOT_MODIFIED:
                return known
            elif 200 <= response.status < 300:
                storable = "no-store" not in response.headers.get("Cache-Control", "")
                return _Copy(_body(response, deadline), response.headers.get("ETag") if storable else None)
            else:
                raise GitopsError(f"the server answered with status {response.status}")
    raise GitopsError(f"more than {_MAX_REDIRECTS} redirects")


def _redirected(origin: Url, location: str) -> Url:
    """A relative location keeps the credentials, and one that names a host does not."""
    target = _parse(urljoin(origin.url, location))
    if origin.scheme == "https" and target.scheme != "https":
        raise GitopsError("the server redirects from HTTPS to plain HTTP")
    return target


def _connections(target: Url) -> urllib3.PoolManager:
    proxy = urllib.request.getproxies().get(str(target.scheme))
    on_loopback = target.host in ("localhost", "127.0.0.1", "[::1]")
    if not proxy or on_loopback or urllib.request.proxy_bypass(str(target.netloc)):
        return urllib3.PoolManager()
    address = _parse(proxy if "://" in proxy else f"http://{proxy}")
    login = _login("Proxy-Authorization", address)
    return urllib3.ProxyManager(address._replace(auth=None).url, proxy_headers=login)


def _request(
    connections: urllib3.PoolManager, target: Url, known: _Copy | None, deadline: Deadline
) -> urllib3.BaseHTTPResponse:
    headers = {"Accept-Encoding": "gzip", "User-Agent": f"gitops/{__version__}"}
    headers |= _login("Authorization", target)
    if known and known.etag:
        headers["If-None-Match"] = known.etag
    return connections.request(
        "GET",
        target._replace(auth=None).url,
        headers=headers,
        timeout=deadline.remaining(),
        retries=False,
        redirect=False,
        preload_content=False,
    )


def _login(header: str, url: Url) -> dict[str, str]:
    if not url.auth:
        return {}
    pair = unquote_to_bytes(url.auth if ":" in url.auth else url.auth + ":")
    return {header: f"Basic {base64.b64encode(pair).decode()}"}


def _body(response: urllib3.BaseHTTPResponse, deadline: Deadline) -> bytes:
    content = bytearray()
    while chunk := response.read1(_CHUNK_BYTES, decode_content=True):
        content += chunk
        deadline.remaining()
        if len(content) > MAX_FILE_BYTES:
            raise GitopsError(f"it is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
    return bytes(content)


def _explain(error: HTTPError, deadline: Deadline) -> GitopsError:
    """In our own words, because urllib3's may hold the whole URL."""
    if isinstance(error, NameResolutionError):
        return GitopsError("the host name is unknown")
    if isinstance(error, NewConnectionError):
        return GitopsError(f"cannot connect: {getattr(error.__cause__, 'strerror', 'no route')}")
    if isinstance(error, urllib3.exceptions.TimeoutError):
        return deadline.missed()
    if isinstance(error, urllib3.exceptions.SSLError):
        return GitopsError(f"TLS failed: {error}", hint="SSL_CERT_FILE names the authorities to trust")
    if isinstance(error, urllib3.exceptions.ProxyError):
        return GitopsError("cannot get through the proxy")
    return GitopsError("the answer is incomplete or damaged")
