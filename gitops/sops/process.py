"""sops processes. Data goes through pipes, and keys through the environment or files that have no name."""

import os
import shutil
import subprocess
import tempfile
import threading
import time
from collections import deque
from contextlib import ExitStack, suppress
from typing import Literal

from gitops.manifest.errors import GitopsError
from gitops.manifest.memory_file import memory_file
from gitops.sops.access import Access

Format = Literal["binary", "dotenv", "ini", "json", "yaml"]

TIMEOUT_SECONDS = 120

# A run is too short for Go's collector and scheduler to repay their cost.
_GO_RUNTIME = {"GOGC": "off", "GOMEMLIMIT": "256MiB", "GOMAXPROCS": "1"}
_SPARES = min(8, (os.cpu_count() or 1) + 1)
_BURST_LENGTH = 4
_IDLE_SECONDS = 1.0


class Process:
    """Starts at once, and waits for one document. With no `access` it has the user's own keys."""

    def __init__(self, access: Access | None, stored: Format, wanted: Format) -> None:
        program = shutil.which("sops")
        if program is None:
            raise GitopsError("decrypting needs the sops program, which is not on PATH")
        # As in Flux, the MAC is not checked: kustomize and people change the plain fields that it covers.
        # Each value is still authenticated, together with its place in the document.
        command = [program, "--config", os.devnull, "--decrypt", "--ignore-mac"]
        command += ["--input-type", stored, "--output-type", wanted, "/dev/stdin"]
        self._descriptors: list[int] = []
        self._held = ExitStack()
        try:
            environment = self._environment(access) if access else dict(os.environ)
            self._child = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=_GO_RUNTIME | environment,
                pass_fds=self._descriptors,
                # Only the user's own keys may ask for a passphrase on the terminal.
                start_new_session=access is not None,
            )
        except OSError as error:
            self._held.close()
            raise GitopsError(f"cannot run {program}: {error.strerror}") from None

    def finish(self, content: bytes) -> tuple[int, bytes, bytes]:
        """The exit status, the output and the complaint."""
        try:
            output, complaint = self._child.communicate(content, TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            raise GitopsError(f"sops did not finish within {TIMEOUT_SECONDS}s") from None
        finally:
            self.stop()
        return self._child.returncode, output, complaint

    def stop(self) -> None:
        with self._held, suppress(BrokenPipeError), self._child:
            self._child.kill()

    def _environment(self, access: Access) -> dict[str, str]:
        paths = {name: self._in_memory(content) for name, content in access.files.items()}
        if access.pgp_keys:
            # sops reads this keyring itself, so there is no gpg, and no agent to outlive us.
            paths["GNUPGHOME"] = self._held.enter_context(tempfile.TemporaryDirectory(prefix="gitops-pgp-"))
            os.symlink(self._in_memory(access.pgp_keys), os.path.join(paths["GNUPGHOME"], "secring.gpg"))
        return {**access.environment, **paths}

    def _in_memory(self, content: bytes) -> str:
        """A path that only the child can read by."""
        descriptor = memory_file(content, self._held)
        self._descriptors.append(descriptor)
        return f"/proc/self/fd/{descriptor}"


class Starter:
    """Most of a run is start-up. While documents come in a row, the next processes are started ahead."""

    def __init__(self, access: Access | None) -> None:
        self._access = access
        self._spares: dict[tuple[Format, Format], deque[Process]] = {}
        self._taken = 0
        self._last_taken = 0.0
        self._timer: threading.Timer | None = None
        self._lock = threading.Lock()

    def take(self, stored: Format, wanted: Format) -> Process:
        with self._lock:
            self._taken = 1 if self._is_idle() else self._taken + 1
            self._last_taken = time.monotonic()
            spares = self._spares.setdefault((stored, wanted), deque())
            while len(spares) <= min(_SPARES, self._taken // _BURST_LENGTH):
                spares.append(Process(self._access, stored, wanted))
            if len(spares) > 1 and self._timer is None:
                self._watch()
            return spares.popleft()

    def close(self) -> None:
        with self._lock:
            self._stop_spares()

    def _is_idle(self) -> bool:
        return time.monotonic() - self._last_taken >= _IDLE_SECONDS

    def _watch(self) -> None:
        self._timer = threading.Timer(_IDLE_SECONDS, self._stop_if_idle)
        self._timer.daemon = True
        self._timer.start()

    def _stop_if_idle(self) -> None:
        with self._lock:
            if self._is_idle():
                self._stop_spares()
            elif self._timer is threading.current_thread():
                self._watch()

    def _stop_spares(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        for spares in self._spares.values():
            while spares:
                spares.pop().stop()
