"""Which server to talk to and as whom, by way of the `kubernetes` library.

The library is imported on first use, as that takes longer than the rest of our start-up.
"""

import importlib
import os
import tempfile
import threading
from contextlib import ExitStack
from typing import Any
from urllib.parse import quote, urlsplit

from gitops.cluster.errors import UnreachableError
from gitops.cluster.login.foreign_kubeconfig import vetted
from gitops.cluster.login.kubeconfig_files import kubeconfig_files
from gitops.cluster.login.session import Session, in_time
from gitops.cluster.login.tls import AUTHORITY_DATA, CERTIFICATE_DATA, KEY_DATA, tls_context
from gitops.cluster.login.user_entry import as_kubectl_reads, verify_issuer
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Body

# The library remembers its temporary files for the whole process.
_PLUGIN_FILES = threading.Lock()


def preload() -> None:
    """Import the library now, for a caller that has time to spare."""
    importlib.import_module("kubernetes.config")


def log_in(*, kubeconfig: str | None, context: str | None) -> Session:
    """Read `kubeconfig`, else $KUBECONFIG, else ~/.kube/config, else the pod's service account."""
    if files := kubeconfig_files(kubeconfig):
        # kubectl passes over an empty file, and the library would refuse it. A pipe has no size either.
        filled = [file for file in files if os.path.getsize(file) or not os.path.isfile(file)]
        return in_time(lambda: _from_kubeconfig(os.pathsep.join(filled or files), context))
    if named := kubeconfig or os.environ.get("KUBECONFIG"):
        raise GitopsError(f"the kubeconfig {named} does not exist")
    if context is None and os.environ.get("KUBERNETES_SERVICE_HOST"):
        return _from_service_account()
    raise GitopsError(
        "no cluster is configured",
        hint="pass --kubeconfig or set KUBECONFIG; `sync --sandbox` and `diff --base` need neither",
    )


def log_in_with(kubeconfig: bytes, *, name: str) -> Session:
    """Read a kubeconfig that may run nothing and read no file."""
    subject = f"the kubeconfig {name}"
    config = vetted(kubeconfig, subject)
    try:
        return _open(config, config["current-context"], subject, label=f"the cluster of {subject}")
    except GitopsError:
        raise
    except Exception:  # The libraries' errors quote what they refuse.
        raise GitopsError(f"{subject} is not valid") from None


def _from_kubeconfig(files: str, context: str | None) -> Session:
    from kubernetes.config.config_exception import ConfigException
    from kubernetes.config.kube_config import KubeConfigMerger

    try:
        merged = KubeConfigMerger(files)
        # As in kubectl, the first file that names a context decides. The library would take the last.
        current = (content.get("current-context") for content in merged.config_files.values())
        chosen = context or next(filter(None, current), None)
        if chosen not in [entry["name"] for entry in merged.config.value["contexts"]]:
            cause = f"has no context {chosen!r}" if chosen else "has no current context"
            raise GitopsError(f"the kubeconfig {files} {cause}", hint="choose one with --context")
        subject = f"the context {chosen!r} of {files}"
        config = merged.config.value
        user = _entry(config, "user", _entry(config, "context", chosen).get("user"))
        return _open(config, chosen, subject, config_persister=verify_issuer(user, merged.save_changes))
    except GitopsError:
        raise
    except (ConfigException, OSError) as error:
        raise GitopsError(f"cannot use the kubeconfig {files}: {_before_any_quotation(error)}") from None
    except Exception:  # The library checks no types, and its parser's errors quote the file.
        raise GitopsError(f"{files} is not a valid kubeconfig") from None


def _open(config: Body, context: Any, subject: str, *, label: str | None = None, **options: Any) -> Session:
    """The library would write inline certificates and keys to files, so it is not shown them."""
    from kubernetes.client import Configuration
    from kubernetes.config.kube_config import KubeConfigLoader

    names = _entry(config, "context", context)
    cluster, user = _entry(config, "cluster", names.get("cluster")), _entry(config, "user", names.get("user"))
    # Without a server, the library would try http://localhost.
    scheme = urlsplit(cluster.get("server", "")).scheme
    if scheme not in ("http", "https"):
        raise GitopsError(f"{subject} names no http(s) server")
    impersonation = _acting_as(user)
    if scheme == "http":  # As in kubectl, credentials go only over TLS.
        config, user = {**config, "users": []}, {}
    shown = _without(config, "user", CERTIFICATE_DATA, KEY_DATA)
    settings = Configuration()
    with ExitStack() as stack:
        if "exec" in user:  # A plugin may ask for the authority, and may answer with a key.
            stack.enter_context(_PLUGIN_FILES)
            options["temp_file_path"] = stack.enter_context(tempfile.TemporaryDirectory())
        else:
            shown = _without(shown, "cluster", AUTHORITY_DATA)
        KubeConfigLoader(shown, active_context=context, config_base_path=None, **options).load_and_set(
            settings
        )
        tls = tls_context(settings, cluster, user, subject) if scheme == "https" else None
    # The library logs a plugin's failure, and would go on anonymously.
    if "exec" in user and not (settings.api_key or settings.cert_file or user.get(CERTIFICATE_DATA)):
        raise UnreachableError(f"the credential plugin of the context {context!r} gave no credentials")
    namespace = names.get("namespace") or "default"
    return Session(settings, cluster, tls, namespace=namespace, impersonation=impersonation, label=label)


def _entry(config: Body, kind: str, name: str | None) -> Body:
    """The library wraps the entries of merged files, to remember which file each came from."""
    entries = (getattr(entry, "value", entry) for entry in config[f"{kind}s"])
    return next((entry[kind] for entry in entries if entry["name"] == name), None) or {}


def _without(config: Body, kind: str, *keys: str) -> Body:
    """A copy, because the library saves the original when it renews a token."""
    from kubernetes.config.kube_config import ConfigNode

    entries = []
    for entry in config[f"{kind}s"]:
        plain = getattr(entry, "value", entry)
        fields = {key: value for key, value in (plain.get(kind) or {}).items() if key not in keys}
        file = getattr(entry, "path", None)
        if kind == "user":
            fields = as_kubectl_reads(fields, file)
        entries.append(ConfigNode(kind, {**plain, kind: fields}, file))
    return {**config, f"{kind}s": entries}


def _from_service_account() -> Session:
    from kubernetes.client import Configuration
    from kubernetes.config.config_exception import ConfigException
    from kubernetes.config.incluster_config import load_incluster_config

    settings = Configuration()
    try:
        load_incluster_config(settings)
        tls = tls_context(settings, {}, {}, "the pod's service account")
    except (ConfigException, OSError) as error:
        raise GitopsError(f"cannot use the pod's service account: {error}") from None
    return Session(settings, {}, tls, namespace="default")


def _before_any_quotation(error: Exception) -> str:
    """The library names an entry of a kubeconfig by printing it, keys and all."""
    return str(error).partition("{")[0].rstrip("/ ")


def _acting_as(user: dict[str, Any]) -> list[tuple[str, str]]:
    """A kubeconfig's impersonation. The library drops it, and would act with the wider rights."""
    headers = [("Impersonate-User", user.get("as")), ("Impersonate-Uid", user.get("as-uid"))]
    headers += [("Impersonate-Group", group) for group in user.get("as-groups") or ()]
    for key, values in (user.get("as-user-extra") or {}).items():
        headers += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values]
    if not all(value.isascii() and value.isprintable() for _, value in headers if value):
        raise ValueError("not fit for a header")
    return [(name, value) for name, value in headers if value]
