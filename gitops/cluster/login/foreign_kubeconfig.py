"""A kubeconfig from a Secret. Whoever wrote it may not run commands here, or read this machine's files."""

from gitops.cluster.login.tls import AUTHORITY_DATA, CERTIFICATE_DATA, KEY_DATA
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Body, mapping_at
from gitops.manifest.yaml import read_settings

_REFUSED = {
    "exec": "runs a command",
    "auth-provider": "may run a command",
    "tokenFile": "reads a local file",
    "client-certificate": "reads a local file",
    "client-key": "reads a local file",
    "certificate-authority": "reads a local file",
    "insecure-skip-tls-verify": "trusts any server",
}
_TEXTS = {
    "context": ("cluster", "user", "namespace"),
    "cluster": ("server", "tls-server-name", "proxy-url", AUTHORITY_DATA),
    "user": ("token", "username", "password", "as", "as-uid", CERTIFICATE_DATA, KEY_DATA),
}


def vetted(text: bytes, subject: str) -> Body:
    """The current context with its cluster and user, cut down to the fields that are known to be harmless."""
    config = _parse(text, subject)
    name = config.get("current-context")
    if not name:
        raise GitopsError(f"{subject} has no current context")
    context = _entry(config, "context", name, subject)
    cluster = _entry(config, "cluster", context.get("cluster"), subject)
    user = _entry(config, "user", context["user"], subject) if "user" in context else {}
    return {
        "current-context": "only",
        "contexts": [{"name": "only", "context": {**context, "cluster": "only", "user": "only"}}],
        "clusters": [{"name": "only", "cluster": cluster}],
        "users": [{"name": "only", "user": user}],
    }


def _parse(text: bytes, subject: str) -> Body:
    try:
        return mapping_at(read_settings(text, subject))
    except GitopsError:
        raise GitopsError(f"{subject} is not valid YAML") from None


def _entry(config: Body, kind: str, name: object, subject: str) -> Body:
    entries = config.get(f"{kind}s")
    named = (
        [entry for entry in entries if mapping_at(entry).get("name") == name]
        if isinstance(entries, list)
        else []
    )
    if not named:
        raise GitopsError(f"{subject} lacks the {kind} that it says to use")
    fields = mapping_at(named[0], kind)
    for key, danger in _REFUSED.items():
        if fields.get(key):
            raise GitopsError(
                f"{subject} sets {key}, which {danger} and is not allowed",
                hint="give the token, or the certificates and key, in the kubeconfig itself",
            )
    kept = {key: fields[key] for key in _TEXTS[kind] if fields.get(key)}
    for key, value in kept.items():
        if not isinstance(value, str):
            raise GitopsError(f"{subject} has a {key} that is not text")
    return kept | {key: fields[key] for key in ("as-groups", "as-user-extra") if key in fields}
