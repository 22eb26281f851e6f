"""One reading of the credentials: a pool of connections, and the headers that say who we are."""

import ssl
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar
from urllib.parse import urlsplit

import urllib3

from gitops.cluster.errors import UnreachableError
from gitops.manifest.deadline import Deadline, DeadlineError
from gitops.manifest.errors import GitopsError
from gitops.manifest.hosts import is_loopback
from gitops.manifest.objects import Body
from gitops.registry.connections import login_in

CONNECTIONS = 24
# Long enough for a person to finish a login that a credential plugin opened in a browser.
LOGIN_SECONDS = 120.0
# Asking the library for its token costs more than a request, and tokens rotate minutes before they expire.
TOKEN_RECHECK_SECONDS = 10.0

T = TypeVar("T")


class Session:
    """`settings` is the library's Configuration. `tls` stands in for the files that it names, and
    `cluster` is the kubeconfig's entry.
    """

    def __init__(
        self,
        settings: Any,
        cluster: Body,
        tls: ssl.SSLContext | None,
        *,
        namespace: str,
        impersonation: Sequence[tuple[str, str]] = (),
        label: str | None = None,
    ) -> None:
        address = urlsplit(settings.host)
        self.server = f"{address.scheme}://{address.netloc.rpartition('@')[2]}{address.path}"
        self.label = label or f"the cluster at {self.server}"
        self.namespace = namespace
        try:
            manager = _pool_manager(settings, cluster)
        except ValueError:  # Its words quote the URL, with any password.
            raise GitopsError(f"the proxy for {self.label} is not an http, https or socks5 URL") from None
        instead = {"ssl_context": tls, "ca_certs": None, "cert_file": None, "key_file": None} if tls else None
        self.pool: urllib3.HTTPConnectionPool = manager.connection_from_url(self.server, instead)
        forwarded = isinstance(manager, urllib3.ProxyManager) and address.scheme == "http"
        self.prefix = self.server if forwarded else address.path
        # The server compresses only large answers. Within one machine, that costs more than it saves.
        is_far = bool(settings.proxy) or not is_loopback(address.hostname)
        self.encoding = "gzip" if is_far and not cluster.get("disable-compression") else "identity"
        self._settings = settings
        self._impersonation = impersonation
        self._authorization: list[tuple[str, str]] = []
        self._recheck_at = 0.0
        self._lock = threading.Lock()

    def headers(self, as_user: str | None = None) -> list[tuple[str, str]]:
        """`as_user` takes the place of the kubeconfig's own impersonation."""
        with self._lock:
            if time.monotonic() >= self._recheck_at:
                token = in_time(self._settings.auth_settings).get("BearerToken", {}).get("value", "").strip()
                # http.client would refuse it too, in words that quote it.
                if not (token.isascii() and token.isprintable()):
                    raise UnreachableError(f"the token for {self.label} has characters that no token has")
                self._authorization = [("Authorization", token)] if token else []
                self._recheck_at = time.monotonic() + TOKEN_RECHECK_SECONDS
        acting = self._impersonation if as_user is None else [("Impersonate-User", as_user)]
        return [*self._authorization, *acting]


def _pool_manager(settings: Any, cluster: Body) -> urllib3.PoolManager:
    """One that connects as kubectl does, where the library's defaults differ."""
    from kubernetes.client.rest import RESTClientObject

    settings.connection_pool_maxsize = CONNECTIONS
    settings.keep_alive = True  # Load balancers drop idle connections silently, as between two syncs.
    if cluster.get("proxy-url"):
        settings.no_proxy = ""
    elif is_loopback(urlsplit(settings.host).hostname):
        settings.proxy = None
    if settings.proxy:
        proxy = urllib3.util.parse_url(
            settings.proxy if "://" in settings.proxy else f"http://{settings.proxy}"
        )
        if proxy.auth and proxy.scheme in ("http", "https"):
            settings.proxy_headers = {"Proxy-Authorization": login_in(proxy)}
            proxy = proxy._replace(auth=None)
        settings.proxy = proxy.url.replace("socks5://", "socks5h://")  # The proxy resolves the name.
    manager: urllib3.PoolManager = RESTClientObject(settings).pool_manager
    return manager


def in_time(work: Callable[[], T]) -> T:
    """The library runs credential plugins with no deadline."""
    try:
        return Deadline(LOGIN_SECONDS).wait_for(work)
    except DeadlineError:
        raise UnreachableError(f"the credential plugin gave no answer in {LOGIN_SECONDS:.0f} s") from None
    except GitopsError:
        raise
    except Exception as error:
        raise UnreachableError(f"cannot renew the credentials ({type(error).__name__})") from None
