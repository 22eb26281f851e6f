"""The parts of an HTTP exchange: URLs, proxies, logins and bounded bodies."""

import base64
import urllib.request
from typing import Any
from urllib.parse import unquote_to_bytes, urljoin

import urllib3
from urllib3.exceptions import LocationParseError
from urllib3.util import Url, parse_url

from gitops.manifest.deadline import Deadline
from gitops.manifest.errors import GitopsError
from gitops.manifest.hosts import is_loopback

_CHUNK_BYTES = 1 << 16


def web_url(url: str, *, base: Url | None = None) -> Url:
    try:
        target = parse_url(urljoin(base.url, url) if base else url)
    except (LocationParseError, ValueError):
        target = Url()
    if target.scheme not in ("http", "https") or not target.host:
        raise GitopsError("not a usable HTTP or HTTPS URL")
    return target


def redirected(origin: Url, location: str) -> Url:
    target = web_url(location, base=origin)
    if origin.scheme == "https" and target.scheme != "https":
        raise GitopsError("the server redirects from HTTPS to plain HTTP")
    return target


def same_origin(one: Url, other: Url) -> bool:
    usual = 443 if one.scheme == "https" else 80
    return (one.scheme, one.host, one.port or usual) == (other.scheme, other.host, other.port or usual)


def proxy_for(target: Url) -> str:
    """As the environment says. Empty for none."""
    if is_loopback(target.host):
        return ""
    proxy = urllib.request.getproxies().get(str(target.scheme), "")
    return "" if not proxy or urllib.request.proxy_bypass(str(target.netloc)) else proxy


def open_pool(proxy: str, **options: Any) -> urllib3.PoolManager:
    if not proxy:
        return urllib3.PoolManager(**options)
    address = web_url(proxy if "://" in proxy else f"http://{proxy}")
    login = {"Proxy-Authorization": login_in(address)} if address.auth else {}
    return urllib3.ProxyManager(address._replace(auth=None).url, proxy_headers=login, **options)


def login_in(url: Url) -> str:
    """The URL's credentials as the value of a header. Empty for none."""
    return basic(unquote_to_bytes(url.auth if ":" in url.auth else url.auth + ":")) if url.auth else ""


def basic(pair: bytes) -> str:
    return f"Basic {base64.b64encode(pair).decode()}"


def read_body(response: urllib3.BaseHTTPResponse, deadline: Deadline, limit: int, *, decode: bool) -> bytes:
    content = bytearray()
    while chunk := response.read1(_CHUNK_BYTES, decode_content=decode):
        content += chunk
        deadline.remaining()
        if len(content) > limit:
            raise GitopsError(f"it is larger than the limit of {limit >> 20} MiB")
    return bytes(content)
