"""What the cache keeps for Helm: archives by their digest, and output that holds nothing secret."""

import hashlib
import os
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from gitops.helm.chart import Chart
from gitops.manifest.errors import GitopsError
from gitops.manifest.limits import MAX_CACHE_DAYS
from gitops.source.cache import cache_dir, unwritable

# A change of layout takes a new folder, so that two releases can share a cache.
_LAYOUT = "helm-v1"


class Store:
    """Each file is checked when it is read, so a damaged one is only a miss."""

    def chart(self, digest: str, fetch: Callable[[], bytes]) -> Chart:
        """`digest` is the archive's SHA-256 in hex, or empty when its repository does not give one."""
        if not digest or _sha256(self._read(f"{digest}.tgz")) != digest:
            content = fetch()
            if digest not in ("", actual := _sha256(content)):
                raise GitopsError(f"the chart has the digest {actual}, and its repository says {digest}")
            digest = actual
            self._write(f"{digest}.tgz", content)
        return Chart(digest, self._folder / f"{digest}.tgz")

    def output(self, key: bytes) -> bytes | None:
        check, _, content = self._read(_sha256(key)).partition(b"\n")
        return content if check.decode(errors="replace") == _sha256(content) else None

    def keep_output(self, key: bytes, content: bytes) -> None:
        self._write(_sha256(key), f"{_sha256(content)}\n".encode() + content)

    @cached_property
    def _folder(self) -> Path:
        return cache_dir(_LAYOUT)

    @cached_property
    def _trimmed_folder(self) -> Path:
        expiry = time.time() - MAX_CACHE_DAYS * 86400
        for entry in os.scandir(self._folder):
            with suppress(OSError):
                if entry.stat().st_mtime < expiry:
                    os.unlink(entry)
        return self._folder

    def _read(self, name: str) -> bytes:
        try:
            os.utime(self._folder / name)
            return (self._folder / name).read_bytes()
        except OSError:
            return b""

    def _write(self, name: str, content: bytes) -> None:
        try:
            with tempfile.NamedTemporaryFile(dir=self._trimmed_folder, delete=False) as file:
                file.write(content)
            os.replace(file.name, self._folder / name)
        except OSError as error:
            raise unwritable(self._folder, error) from error


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
