"""One file over HTTP(S), kept in the cache and asked for again only if it changed."""

from contextlib import closing
from http import HTTPStatus

import msgspec

from gitops.manifest.deadline import Deadline
from gitops.manifest.errors import GitopsError
from gitops.manifest.limits import MAX_FILE_BYTES
from gitops.registry.connections import login_in, web_url
from gitops.registry.transport import Call, Transport
from gitops.source.cache_slot import Slot


class _Copy(msgspec.Struct, tag_field="version", tag=1):
    """A file with its ETag. A date would not do: it misses a second change within one second."""

    content: bytes
    etag: str | None


def download(
    url: str,
    *,
    timeout: float,
    ca: str = "",
    identity: tuple[bytes, bytes] | None = None,
    accept: str = "",
    store: bool = True,
) -> bytes:
    """`ca` and `identity` are as for a registry's `Client`.

    Errors leave out the URL's credentials and query. A file that needed any of these is never stored.
    """
    target = web_url(url)
    # Some servers call an archive's own gzip a Content-Encoding. Undoing that would change its digest.
    encoding = "identity" if (target.path or "").endswith((".tgz", ".tar.gz")) else "gzip"
    call = Call("GET", target, accept, login_in(target), encoding, limit=MAX_FILE_BYTES)
    try:
        with closing(Transport(ca=ca, identity=identity, timeout=timeout)) as transport:
            if target.auth or target.query or ca or identity or not store:
                return _get(transport, call, None).content
            return _get_cached(transport, call, Deadline(timeout))
    except GitopsError as error:
        shown = target._replace(auth=None, query=None, fragment=None)
        raise GitopsError(f"cannot download {shown}: {error.cause}", hint=error.hint) from None


def _get_cached(transport: Transport, call: Call, deadline: Deadline) -> bytes:
    slot = Slot("http", call.url.url)
    file = slot.path / "copy"
    with slot.locked(deadline):
        try:
            known = msgspec.msgpack.decode(file.read_bytes(), type=_Copy)
        except (FileNotFoundError, msgspec.DecodeError):
            known = None
        current = _get(transport, call, known)
        if current is not known and current.etag:
            slot.create()
            file.write_bytes(msgspec.msgpack.encode(current))
    return current.content


def _get(transport: Transport, call: Call, known: _Copy | None) -> _Copy:
    answer = transport.send(call._replace(etag=(known and known.etag) or ""))
    if known and answer.status == HTTPStatus.NOT_MODIFIED:
        return known
    if not 200 <= answer.status < 300:
        raise GitopsError(f"the server answered with status {answer.status}")
    storable = "no-store" not in answer.headers.get("Cache-Control", "")
    return _Copy(answer.body, answer.headers.get("ETag") if storable else None)
