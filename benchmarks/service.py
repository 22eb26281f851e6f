"""A running `gitops run`, and the cluster's life around it."""

import json
import os
import re
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from typing import Any

from benchmarks.flux import FLEET_PATH
from benchmarks.measure import MAXRSS_UNIT
from benchmarks.rows import GITOPS, require
from benchmarks.untimed import output_of
from gitops.cluster.client import Client
from gitops.cluster.login.credentials import log_in
from gitops.cluster.protocol.requester import Requester
from gitops.cluster.protocol.transport import Transport
from gitops.manifest.errors import GitopsError
from gitops.sandbox.tools import find_tool

TICK_SECONDS = 1
STATUS_PAUSE_SECONDS = 0.02

_REQUESTS = re.compile(r'^apiserver_request_total\{.*subresource="",.*\} (\S+)$', re.MULTILINE)


class Service:
    def __init__(self, process: "subprocess.Popen[bytes]", folder: Path) -> None:
        self._process = process
        self.pid = process.pid
        self.folder = folder  # its cache and its temporary files

    def next_tick(self, *messages: str, strict: bool = True) -> dict[str, Any]:
        """The next log entry with one of these messages. With `strict`, no error may come before it."""
        for line in self._process.stderr or ():
            entry: dict[str, Any] = json.loads(line)
            require(not strict or entry["level"] != "error", f"gitops run failed: {entry}")
            if entry["message"] in messages:
                return entry
        raise GitopsError("gitops run has ended")

    def stop(self) -> int:
        """Gives its peak memory in bytes, which is at least what this process had when it started it."""
        self._process.terminate()
        return os.wait4(self._process.pid, 0)[2].ru_maxrss * MAXRSS_UNIT


@contextmanager
def running(repository: Path, kubeconfig: Path, **more: object) -> Iterator[Service]:
    settings = {
        "source": {"url": repository.as_uri(), "path": FLEET_PATH},
        "scheduling": {"repeatInterval": f"{TICK_SECONDS}s"},
        "logLevel": "debug",
        "http": {"port": 0},
        "statusPage": {"port": 0},
    }
    with tempfile.TemporaryDirectory() as scratch:
        (config := Path(scratch, "config.yaml")).write_text(json.dumps(settings | more))
        with subprocess.Popen(
            [GITOPS, "run", "--config", config, "--kubeconfig", kubeconfig],
            stderr=subprocess.PIPE,
            env={**os.environ, "GITOPS_CACHE_DIR": scratch, "TMPDIR": scratch},
        ) as process:
            try:
                yield Service(process, Path(scratch))
            finally:
                process.terminate()


@contextmanager
def status_writes(kubeconfig: Path) -> Iterator[None]:
    """Writes the status of one Deployment after another, as their controller would."""
    done = threading.Event()
    transport = Transport(lambda: log_in(kubeconfig=str(kubeconfig), context=None))
    send = Requester(transport)
    with Client(transport) as client:
        deployments = client.discovery.find("apps/v1", "Deployment")
        if deployments is None:
            raise GitopsError("the cluster serves no Deployments")

        def write() -> None:
            for count, live in enumerate(cycle(list(client.list_metadata(deployments)))):
                path = f"{deployments.path(live.namespace, live.name)}/status"
                patch = json.dumps({"status": {"replicas": count}}).encode()
                send.write("PATCH", deployments, path, patch, content_type="application/merge-patch+json")
                if done.wait(STATUS_PAUSE_SECONDS):
                    return

        with ThreadPoolExecutor(1) as pool:
            writer = pool.submit(write)
            try:
                yield
            finally:
                done.set()
            writer.result()


def requests_so_far(kubeconfig: Path) -> int:
    """As the server counts them. Its own few are among them, and status writes are not."""
    command = [find_tool("kubectl"), f"--kubeconfig={kubeconfig}", "get", "--raw=/metrics"]
    metrics = output_of(command)
    return int(sum(map(float, _REQUESTS.findall(metrics))))
