"""`helm template`, with a private home, no plugins, no cluster and no network. Values go through a pipe."""

import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from gitops.helm.chart import Chart
from gitops.helm.schemas import schemas_reach_out
from gitops.manifest.errors import GitopsError
from gitops.manifest.once import Once

TIMEOUT_SECONDS = 60
MAX_MEMORY_BYTES = 2 * 1024 * 1024 * 1024
MAX_MESSAGE_LINES = 30

# A run is too short for Go's collector and scheduler to repay their cost.
_GO_RUNTIME = {"GOGC": "off", "GOMEMLIMIT": "512MiB", "GOMAXPROCS": "1"}
_HOMES = ("HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME", "HELM_PLUGINS")
# There is no such port, so no socket is opened. Go uses no proxy for loopback, so this is a second guard.
_NO_NETWORK = dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), "http://127.0.0.1:65536")


class Helm:
    """Safe to share among threads. What it writes goes when it does."""

    def __init__(self, command: str = "helm") -> None:
        self._command = command
        self._lock = threading.Lock()
        self._folders: dict[str, Path] = {}
        self._reaches_out: Once[bool] = Once()

    @cached_property
    def path(self) -> str:
        if (program := shutil.which(self._command)) is None:
            hint = "install Helm, or name the program with --helm-command"
            raise GitopsError(f"charts need the program {self._command}, which was not found", hint=hint)
        return os.path.abspath(program)

    @cached_property
    def identity(self) -> str:
        """Changes when the program does, and costs no start."""
        status = os.stat(self.path)
        return f"{self.path} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"

    def template(
        self, chart: Chart, name: str, flags: Sequence[str], values: bytes, *, zone: str = "UTC"
    ) -> str:
        """`flags` are written as `--flag=value`, so that no value can pass for a flag.

        An error is in helm's own words, and may quote the values.
        """
        if self._reaches_out.get(chart.digest, lambda: schemas_reach_out(chart.files)):
            flags = [*flags, "--skip-schema-validation"]
        with self._lock:
            home, place = self._home.name, chart.archive or self._folder_of(chart)
        environment = dict.fromkeys(_HOMES, f"{home}/helm") | _GO_RUNTIME | _NO_NETWORK
        environment |= {
            "HOME": home,
            "KUBECONFIG": os.devnull,
            "PATH": os.environ.get("PATH", ""),
            "TZ": zone,
        }
        command = [self.path, "template", "--values=-", *flags, "--", *filter(None, [name]), str(place)]
        pipe = subprocess.PIPE
        try:
            with subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment, cwd=home
            ) as child:
                try:
                    _confine(child.pid)
                    output, complaint = child.communicate(values, TIMEOUT_SECONDS)
                finally:
                    child.kill()
        except subprocess.TimeoutExpired:
            raise GitopsError(f"helm did not finish within {TIMEOUT_SECONDS}s") from None
        except OSError as error:
            raise GitopsError(f"cannot run {self.path}: {error.strerror}") from None
        except ValueError:
            raise GitopsError("a name holds a character that no program can be given") from None
        if child.returncode:
            raise GitopsError(_complaint(complaint.decode(errors="replace").replace(str(place), "chart")))
        return output.decode(errors="replace")

    @cached_property
    def _home(self) -> "tempfile.TemporaryDirectory[str]":
        return tempfile.TemporaryDirectory(prefix="gitops-helm-")

    def _folder_of(self, chart: Chart) -> Path:
        if chart.digest not in self._folders:
            folder = Path(self._home.name, chart.digest)
            try:
                for name, content in chart.files.items():
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    (folder / name).write_bytes(content)
            except OSError as error:
                raise GitopsError(f"cannot lay out the chart for helm: {error.strerror}") from None
            self._folders[chart.digest] = folder
        return self._folders[chart.digest]


def _confine(process: int) -> None:
    """A template can loop for ever. The kernel ends it even if we have gone."""
    if sys.platform == "linux":
        with suppress(OSError):  # It has ended, or its limits are lower already.
            resource.prlimit(process, resource.RLIMIT_CPU, (2 * TIMEOUT_SECONDS,) * 2)
            resource.prlimit(process, resource.RLIMIT_DATA, (MAX_MEMORY_BYTES,) * 2)


def _complaint(text: str) -> str:
    """The error alone: warnings come before it, and advice on helm's own flags after."""
    if "fatal error: " in text and re.search("out of memory|cannot allocate memory", text):
        return f"helm needs more than the limit of {MAX_MEMORY_BYTES >> 30} GiB of memory for this chart"
    before, found, error = f"\n{text}".partition("\nError: ")
    lines = (error if found else before).partition("\nUse --debug flag")[0].strip().splitlines()
    return "helm: " + (
        "\n  ".join(line for line in lines[:MAX_MESSAGE_LINES] if line.strip()) or "failed with no message"
    )
