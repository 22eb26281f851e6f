"""`helm template`, with a private home, no plugins, no cluster and no network. Values go through a pipe."""

import os
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from gitops.helm.chart import Chart
from gitops.manifest.errors import GitopsError

TIMEOUT_SECONDS = 60

# A run is too short for Go's collector and scheduler to repay their cost.
_GO_RUNTIME = {"GOGC": "off", "GOMEMLIMIT": "512MiB", "GOMAXPROCS": "1"}
_HOMES = ("HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME", "HELM_PLUGINS")
# helm would fetch what a `$ref` in a chart's schema names. There is no such port, so no socket is opened.
_NO_NETWORK = dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), "http://127.0.0.1:65536")


class TemplateError(GitopsError):
    """helm refused the chart or its values. The cause is helm's own text, and may quote them."""


class Helm:
    """Safe to share among threads. What it writes goes when it does."""

    def __init__(self, command: str = "helm") -> None:
        self._command = command
        self._lock = threading.Lock()
        self._folders: dict[str, Path] = {}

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
        """`flags` are written as `--flag=value`, so that no value can pass for a flag."""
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
        try:
            done = subprocess.run(
                command, input=values, capture_output=True, env=environment, cwd=home, timeout=TIMEOUT_SECONDS
            )
        except subprocess.TimeoutExpired:
            raise GitopsError(f"helm did not finish within {TIMEOUT_SECONDS}s") from None
        except OSError as error:
            raise GitopsError(f"cannot run {self.path}: {error.strerror}") from None
        except ValueError:
            raise GitopsError("a name holds a character that no program can be given") from None
        if done.returncode:
            raise TemplateError(_complaint(done.stderr.decode(errors="replace").replace(str(place), "chart")))
        return done.stdout.decode(errors="replace")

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


def _complaint(text: str) -> str:
    """The error alone: warnings come before it, and advice on helm's own flags after."""
    before, found, error = f"\n{text}".partition("\nError: ")
    lines = (error if found else before).partition("\nUse --debug flag")[0].strip().splitlines()
    return "helm: " + ("\n  ".join(line for line in lines if line.strip()) or "failed with no message")
