"""Certificates and keys, loaded with no file written."""

import os
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from urllib3.util import create_urllib3_context

from gitops.manifest.errors import GitopsError


def bare_context(*, verify: bool = True) -> ssl.SSLContext:
    """As in Go, an authority need not be a root, nor have the extensions that Python 3.13 insists on."""
    context = create_urllib3_context(cert_reqs=ssl.CERT_REQUIRED if verify else ssl.CERT_NONE)
    context.verify_flags = (context.verify_flags | ssl.VERIFY_X509_PARTIAL_CHAIN) & ~ssl.VERIFY_X509_STRICT
    return context


def client_context(authority: str, identity: tuple[bytes, bytes] | None) -> ssl.SSLContext:
    """Trusts `authority` beside the system's. `identity` is a certificate and its key. All are PEM."""
    context = bare_context()
    context.load_default_certs()
    try:
        if authority:
            context.load_verify_locations(cadata=authority.encode("ascii", "ignore").decode())
    except (ssl.SSLError, ValueError):
        raise GitopsError("the certificate authority is not a PEM certificate") from None
    try:
        if identity:
            load_identity(context, *identity)
    except (ssl.SSLError, ValueError):
        raise GitopsError("tls.crt and tls.key are not a PEM certificate and its unencrypted key") from None
    return context


def load_identity(context: ssl.SSLContext, certificate: bytes, key: bytes) -> None:
    with _piped(certificate) as certificate_path, _piped(key) as key_path:
        # With no password given, OpenSSL would ask the terminal for one.
        context.load_cert_chain(certificate_path, key_path, password=b"")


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
