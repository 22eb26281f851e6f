"""A kubeconfig's certificates and key, loaded with no file written."""

import base64
import os
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from urllib3.util import create_urllib3_context

from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Body

AUTHORITY_DATA = "certificate-authority-data"
CERTIFICATE_DATA = "client-certificate-data"
KEY_DATA = "client-key-data"


def tls_context(settings: Any, cluster: Body, user: Body, subject: str) -> ssl.SSLContext:
    """From the inline data of `cluster` and `user`, or else the files that the library's `settings` name."""
    context = create_urllib3_context(cert_reqs=ssl.CERT_REQUIRED if settings.verify_ssl else ssl.CERT_NONE)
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
            with _piped(certificate) as certificate_path, _piped(key) as key_path:
                # With no password given, OpenSSL would ask the terminal for one.
                context.load_cert_chain(certificate_path, key_path, password=b"")
    except (ssl.SSLError, ValueError):
        raise GitopsError(f"{subject} has a client certificate and key that cannot be used") from None
    return context


def _pem(inline: str | None, file: str | None) -> bytes:
    if inline:
        return base64.b64decode(inline)
    return Path(file).read_bytes() if file else b""


@contextmanager
def _piped(data: bytes) -> Iterator[str]:
    """A path from which `data` can be read once. The ssl module takes a key by no other means."""
    reading, writing = os.pipe()

    def feed() -> None:
        with suppress(BrokenPipeError), open(writing, "wb") as pipe:
            pipe.write(data)

    threading.Thread(target=feed, name="tls-pipe", daemon=True).start()
    try:
        yield f"/dev/fd/{reading}"
    finally:
        os.close(reading)
