"""One file over HTTP(S), kept in the cache and asked for again only if it changed."""

import ssl
from http import HTTPStatus

import msgspec
import urllib3
from urllib3.exceptions import HTTPError
from urllib3.util import Url

from gitops import __version__
from gitops.manifest.deadline import Deadline
from gitops.manifest.errors import GitopsError
from gitops.manifest.limits import MAX_FILE_BYTES
from gitops.registry.connections import (
    MAX_REDIRECTS,
    explain,
    login_header,
    open_pool,
    proxy_for,
    read_body,
    redirected,
    web_url,
)
from gitops.source.cache_slot import Slot


class _Copy(msgspec.Struct, tag_field="version", tag=1):
    """A file with its ETag. A date would not do: it misses a second change within one second."""

    content: bytes
    etag: str | None


def download(url: str, *, timeout: float, tls: ssl.SSLContext | None = None) -> bytes:
    """Errors leave out the URL's credentials and query. A file that needed those or `tls` is not stored."""
    target = web_url(url)
    deadline = Deadline(timeout)
    try:
        if target.auth or target.query or tls:
            return _get_in_time(target, None, deadline, tls).content
        return _get_cached(target, deadline)
    except GitopsError as error:
        shown = target._replace(auth=None, query=None, fragment=None)
        raise GitopsError(f"cannot download {shown}: {error.cause}", hint=error.hint) from None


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


def _get_in_time(
    target: Url, known: _Copy | None, deadline: Deadline, tls: ssl.SSLContext | None = None
) -> _Copy:
    try:
        return deadline.wait_for(lambda: _get(target, known, deadline, tls))
    except HTTPError as error:
        raise explain(error, deadline) from None


def _get(target: Url, known: _Copy | None, deadline: Deadline, tls: ssl.SSLContext | None) -> _Copy:
    # Some servers call an archive's own gzip a Content-Encoding. Undoing that would change its digest.
    decode = not (target.path or "").endswith((".tgz", ".tar.gz"))
    for _ in range(MAX_REDIRECTS + 1):
        with (
            open_pool(proxy_for(target), ssl_context=tls) as pool,
            _request(pool, target, known, deadline, "gzip" if decode else "identity") as response,
        ):
            if location := response.get_redirect_location():
                target = redirected(target, location)
            elif known and response.status == HTTPStatus.NOT_MODIFIED:
                return known
            elif 200 <= response.status < 300:
                storable = "no-store" not in response.headers.get("Cache-Control", "")
                content = read_body(response, deadline, MAX_FILE_BYTES, decode=decode)
                return _Copy(content, response.headers.get("ETag") if storable else None)
            else:
                raise GitopsError(f"the server answered with status {response.status}")
    raise GitopsError(f"more than {MAX_REDIRECTS} redirects")


def _request(
    connections: urllib3.PoolManager, target: Url, known: _Copy | None, deadline: Deadline, encoding: str
) -> urllib3.BaseHTTPResponse:
    headers = {"Accept-Encoding": encoding, "User-Agent": f"gitops/{__version__}"}
    headers |= login_header("Authorization", target)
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
