"""A kubeconfig's certificates and key, loaded with no file written."""

import base64
import ssl
from pathlib import Path
from typing import Any

from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Body
from gitops.registry.tls import bare_context, load_identity

AUTHORITY_DATA = "certificate-authority-data"
CERTIFICATE_DATA = "client-certificate-data"
KEY_DATA = "client-key-data"


def tls_context(settings: Any, cluster: Body, user: Body, subject: str) -> ssl.SSLContext:
    """From the inline data of `cluster` and `user`, or else the files that the library's `settings` name."""
    context = bare_context(verify=settings.verify_ssl)
    try:
        if authority := _pem(cluster.get(AUTHORITY_DATA), settings.ssl_ca_cert):
            context.load_verify_locations(cadata=authority.decode("ascii", "ignore"))
        else:
            context.load_default_certs()
    except (ssl.SSLError, ValueError):
        raise GitopsError(f"{subject} has a certificate authority that cannot be read") from None
    try:
        if certificate := _pem(user.get(CERTIFICATE_DATA), settings.cert_file):
            key = _pem(user.get(KEY_DATA), settings.key_file) or certificate
            load_identity(context, certificate, key)
    except (ssl.SSLError, ValueError):
        raise GitopsError(f"{subject} has a client certificate and key that cannot be used") from None
    return context


def _pem(inline: str | None, file: str | None) -> bytes:
    if inline:
        return base64.b64decode(inline)
    return Path(file).read_bytes() if file else b""
