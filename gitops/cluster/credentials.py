"""Which server to talk to and as whom, by way of the `kubernetes` library.

The library is imported on first use, as that takes longer than the rest of our start-up.
"""

import importlib
import ipaddress
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar
from urllib.parse import quote, urlsplit

import urllib3

from gitops.cluster.errors import UnreachableError
from gitops.manifest.errors import GitopsError

CONNECTIONS = 24
# Long enough for a person to finish a login that a credential plugin opened in a browser.
LOGIN_SECONDS = 120.0
# Asking the library for its token costs more than a request, and tokens rotate minutes before they expire.
TOKEN_RECHECK_SECONDS = 10.0

T = TypeVar("T")


class Session:
    """One reading of the credentials: a pool of connections, and the headers that say who we are."""

    def __init__(self, settings: Any, *, namespace: str, impersonation: list[tuple[str, str]]) -> None:
        from kubernetes.client.rest import RESTClientObject

        settings.connection_pool_maxsize = CONNECTIONS
        address = urlsplit(settings.host)
        self.server = f"{address.scheme}://{address.netloc.rpartition('@')[2]}{address.path}"
        self.namespace = namespace
        manager = RESTClientObject(settings).pool_manager
        self.pool: urllib3.HTTPConnectionPool = manager.connection_from_url(self.server)
        forwarded = isinstance(manager, urllib3.ProxyManager) and address.scheme == "http"
        self.prefix = self.server if forwarded else address.path
        self._settings = settings
        self._impersonation = impersonation
        self._headers: list[tuple[str, str]] = []
        self._recheck_at = 0.0
        self._lock = threading.Lock()

    def headers(self) -> list[tuple[str, str]]:
        with self._lock:
            if time.monotonic() >= self._recheck_at:
                token = _in_time(self._settings.auth_settings).get("BearerToken", {}).get("value")
                self._headers = [*([("Authorization", token.strip())] if token else []), *self._impersonation]
                self._recheck_at = time.monotonic() + TOKEN_RECHECK_SECONDS
            return self._headers


def preload() -> None:
    """Import the library now, for a caller that has time to spare."""
    importlib.import_module("kubernetes.config")


def log_in(*, kubeconfig: str | None, context: str | None) -> Session:
    """Read `kubeconfig`, else $KUBECONFIG, else ~/.kube/config, else the pod's service account."""
    named = kubeconfig or os.environ.get("KUBECONFIG")
    candidates = [os.path.expanduser(path) for path in (named or "~/.kube/config").split(os.pathsep) if path]
    files = [path for path in candidates if os.path.exists(path)]
    if files:
        return _in_time(lambda: _from_kubeconfig(os.pathsep.join(files), context))
    if named:
        raise GitopsError(f"the kubeconfig {named} does not exist")
    if context is None and os.environ.get("KUBERNETES_SERVICE_HOST"):
        return _from_service_account()
    raise GitopsError(
        "no cluster is configured", hint="pass --kubeconfig or set KUBECONFIG; `sync --sandbox` needs neither"
    )


def _from_kubeconfig(files: str, context: str | None) -> Session:
    from kubernetes.client import Configuration
    from kubernetes.config.config_exception import ConfigException
    from kubernetes.config.kube_config import KubeConfigLoader, KubeConfigMerger

    settings = Configuration()
    try:
        merged = KubeConfigMerger(files)
        # As in kubectl, the first file that names a context decides. The library would take the last.
        current = (content.get("current-context") for content in merged.config_files.values())
        chosen = context or next(filter(None, current), None)
        if chosen not in [entry["name"] for entry in merged.config.value["contexts"]]:
            cause = f"has no context {chosen!r}" if chosen else "has no current context"
            raise GitopsError(f"the kubeconfig {files} {cause}", hint="choose one with --context")
        loader = KubeConfigLoader(
            merged.config, active_context=chosen, config_base_path=None, config_persister=merged.save_changes
        )
        loader.load_and_set(settings)
        names = loader.current_context["context"]
        users = (entry.value for entry in merged.config.value["users"])
        user = next((entry["user"] for entry in users if entry["name"] == names.get("user")), None) or {}
        # Without a server, the library would try http://localhost.
        if urlsplit(getattr(loader, "host", "")).scheme not in ("http", "https"):
            raise GitopsError(f"the context {chosen!r} of {files} names no http(s) server")
        # The library logs a plugin's failure, and would go on anonymously.
        if "exec" in user and not settings.api_key and not settings.cert_file:
            raise UnreachableError(f"the credential plugin of the context {chosen!r} gave no credentials")
        if not hasattr(loader, "proxy") and _is_loopback(settings.host):
            settings.proxy = None
        return Session(
            settings, namespace=names.get("namespace") or "default", impersonation=_acting_as(user)
        )
    except GitopsError:
        raise
    except (ConfigException, OSError) as error:
        raise GitopsError(f"cannot use the kubeconfig {files}: {_before_any_quotation(error)}") from None
    except Exception:  # The library checks no types, and its parser's errors quote the file.
        raise GitopsError(f"{files} is not a valid kubeconfig") from None


def _from_service_account() -> Session:
    from kubernetes.client import Configuration
    from kubernetes.config.config_exception import ConfigException
    from kubernetes.config.incluster_config import load_incluster_config

    settings = Configuration()
    try:
        load_incluster_config(settings)
    except (ConfigException, OSError) as error:
        raise GitopsError(f"cannot use the pod's service account: {error}") from None
    return Session(settings, namespace="default", impersonation=[])


def _before_any_quotation(error: Exception) -> str:
    """The library names an entry of a kubeconfig by printing it, keys and all."""
    return str(error).partition("{")[0].rstrip("/ ")


def _acting_as(user: dict[str, Any]) -> list[tuple[str, str]]:
    """A kubeconfig's impersonation. The library drops it, and would act with the wider rights."""
    headers = [("Impersonate-User", user.get("as")), ("Impersonate-Uid", user.get("as-uid"))]
    headers += [("Impersonate-Group", group) for group in user.get("as-groups") or ()]
    for key, values in (user.get("as-user-extra") or {}).items():
        headers += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values]
    return [(name, value) for name, value in headers if value]


def _is_loopback(server: str) -> bool:
    """kubectl never sends these to a proxy from the environment."""
    host = urlsplit(server).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _in_time(work: Callable[[], T]) -> T:
    """The library runs credential plugins with no deadline."""
    result: Future[T] = Future()

    def run() -> None:
        try:
            result.set_result(work())
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=run, name="log-in", daemon=True).start()
    try:
        return result.result(LOGIN_SECONDS)
    except GitopsError:
        raise
    except TimeoutError:
        raise UnreachableError(f"the credential plugin gave no answer in {LOGIN_SECONDS:.0f} s") from None
    except Exception as error:
        raise UnreachableError(f"cannot renew the credentials ({type(error).__name__})") from None
