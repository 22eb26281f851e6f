"""Servers in a private folder, none of which outlives this process."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from gitops.manifest.errors import GitopsError

# Leads the servers' process group. Its input closes when we die, even by SIGKILL.
KEEPER = 'read -r _; rm -rf -- "$1"; kill -s KILL 0'
LOG_LINES_SHOWN = 5
LOG_LINE_WIDTH = 300


class Servers:
    """Runs programs in `folder`, which only this user can enter. `close` ends them and removes it."""

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="gitops-sandbox-"))
        self._running: dict[str, subprocess.Popen[bytes]] = {}
        self._keeper = subprocess.Popen(
            ["/bin/sh", "-c", KEEPER, "gitops-sandbox-keeper", self.folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={"PATH": os.pathsep.join([os.defpath, *os.get_exec_path()])},
            process_group=0,
        )

    def start(self, program: Path, args: Sequence[str]) -> None:
        """Start a server, known from then on by its program's name."""
        with self._log(program.name).open("wb") as log:
            try:
                self._running[program.name] = subprocess.Popen(
                    [program, *args],
                    cwd=self.folder,
                    env=_server_environment(),
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    process_group=self._keeper.pid,
                )
            except OSError as error:
                raise GitopsError(f"cannot run {program}: {error.strerror}") from None

    def stop(self, name: str) -> None:
        # Nothing here is worth a graceful shutdown, which takes the API server seconds.
        if process := self._running.pop(name, None):
            process.kill()
            process.wait()

    def check(self) -> None:
        """Raise, with the end of its log, when a server has ended by itself."""
        for name, process in self._running.items():
            if process.poll() is not None:
                raise self.failure(name, f"stopped with status {process.returncode}")

    def failure(self, name: str, what: str) -> GitopsError:
        error = GitopsError(f"the sandbox's {name} {what}")
        lines = self._log(name).read_text(encoding="utf-8", errors="replace").strip().splitlines()
        for line in lines[-LOG_LINES_SHOWN:]:
            error.via(line[:LOG_LINE_WIDTH])
        return error

    def close(self) -> None:
        for name in reversed(list(self._running)):
            self.stop(name)
        shutil.rmtree(self.folder, ignore_errors=True)
        self._keeper.communicate(b"\n")

    def _log(self, name: str) -> Path:
        return self.folder / f"{name}.log"


def _server_environment() -> dict[str, str]:
    """Ours, less whatever would send a server's traffic elsewhere or override its flags."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not (name.startswith(("ETCD", "KUBE")) or name.lower().endswith("_proxy"))
    }
    # etcd 3.4 starts on Arm only when told to. Collecting garbage less often shortens start-up.
    return {**kept, "ETCD_UNSUPPORTED_ARCH": "arm64", "GOGC": "200"}
