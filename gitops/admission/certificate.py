"""A serving certificate that follows its files."""

import ssl
from pathlib import Path
from typing import Any

from gitops.manifest.errors import GitopsError


class Certificate:
    """`listening` hands each new connection to the context of the last pair of files that was sound.

    A pair is loaded into a new context, because a load that fails in place breaks later handshakes.
    """

    def __init__(self, certificate_file: str, key_file: str) -> None:
        self._files = certificate_file, key_file
        self._loaded = self._read()
        self._current = self._load()
        self.listening = self._load()
        self.listening.sni_callback = self._hand_over  # It is called also when the client sends no name.

    def refresh(self) -> bool:
        """Whether a new pair is now served. Raises, and keeps the old one, when the files are not sound."""
        contents = self._read()
        if contents == self._loaded:
            return False
        self._current = self._load()
        self._loaded = contents
        return True

    def _hand_over(self, connection: Any, *_: object) -> None:
        connection.context = self._current

    def _read(self) -> list[bytes]:
        try:
            return [Path(file).read_bytes() for file in self._files]
        except OSError as error:
            raise GitopsError(f"cannot read {error.filename}: {error.strerror}") from None

    def _load(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.minimum_version = ssl.TLSVersion.TLSv1_2
        try:
            context.load_cert_chain(*self._files, password="")  # With none, OpenSSL would prompt.
        except OSError:
            certificate, key = self._files
            raise GitopsError(
                f"{certificate} and {key} are not a PEM certificate and its unencrypted key"
            ) from None
        return context
