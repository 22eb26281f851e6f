"""`gitops run`: how soon a push arrives, and whether anything grows over thousands of ticks."""

import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import psutil
import urllib3

from benchmarks.flux import change_one_file, commit, copy_of
from benchmarks.inputs import Inputs
from benchmarks.rows import Row, require
from benchmarks.service import Service, running
from gitops.cluster.client import Client, connect
from gitops.cluster.resources import NAMESPACES, SECRETS
from gitops.sandbox.cluster import Sandbox
from gitops.source.cache_slot import disk_use

PUSHES = 9
MAX_PUSH_SECONDS = 1.0
TOKEN = "benchmark"
STATE_NAMESPACE = "gitops-system"

SOAK_TICKS = 2000
WARM_UP_TICKS = 400
COMMIT_EVERY, FORCE_PUSH_EVERY = 5, 25
SAMPLE_EVERY = 10
# A sample may catch a tick under way, so each end of the run is judged by a median.
SAMPLES_COMPARED = 30
# How much of each may be added, as a share and besides as an amount.
GROWTH = {
    "MiB of memory": (0.1, 0),
    "threads": (0, 2),
    "open files": (0, 4),
    "children": (0, 1),
    "KiB on disk": (0, 512),
}


class Usage(NamedTuple):
    memory: float
    threads: int
    files: int
    children: int
    disk: float


def push_to_apply(repository: Path) -> list[Row]:
    """From the call of the push endpoint until the sync has ended, which is after the object is applied."""
    with (
        copy_of(repository) as copy,
        Sandbox() as sandbox,
        connect(kubeconfig=str(sandbox.kubeconfig)) as client,
    ):
        commit(copy)
        _store_token(client)
        settings = {"scheduling": {"repeatInterval": "1h"}, "push": {"secretRef": {"name": "push"}}}
        with running(copy, sandbox.kubeconfig, **settings) as service:
            port = service.next_tick("listening")["port"]
            service.next_tick("synced")
            seconds = []
            for number in range(1, PUSHES + 1):
                change_one_file(copy, number)
                commit(copy)
                started = time.perf_counter()
                _push(port)
                require(
                    service.next_tick("synced")["objects"].get("configured") == 1, "a push did not arrive"
                )
                seconds.append(time.perf_counter() - started)
    target = f"under {MAX_PUSH_SECONDS:g} s"
    return [
        Row(f"{figure:.3f} s", f"push to end of sync, {name}", "", "", target, figure < MAX_PUSH_SECONDS)
        for name, figure in (("median", statistics.median(seconds)), ("worst", max(seconds)))
    ]


def soak(repository: Path) -> list[Row]:
    with copy_of(repository) as copy, Sandbox() as sandbox:
        commit(copy)
        with running(copy, sandbox.kubeconfig, scheduling={"repeatInterval": "100ms"}) as service:
            samples = []
            for tick in range(1, SOAK_TICKS + 1):
                service.next_tick("synced", "up to date", strict=False)
                if tick % COMMIT_EVERY == 0:
                    change_one_file(copy, tick)
                    commit(copy, amend=tick % FORCE_PUSH_EVERY == 0)
                if tick == SOAK_TICKS // 2:
                    sandbox.restart_api_server()
                if tick > WARM_UP_TICKS and tick % SAMPLE_EVERY == 0:
                    samples.append(_usage(service))
    rows = []
    for (name, (share, amount)), series in zip(GROWTH.items(), zip(*samples, strict=True), strict=True):
        early, late = (
            statistics.median(part) for part in (series[:SAMPLES_COMPARED], series[-SAMPLES_COMPARED:])
        )
        met = late <= early * (1 + share) + amount
        rows.append(Row(f"{late:.0f}", f"{name}, after warm-up", f"{early:.0f}", "", "flat", met))
    return rows


SCENARIOS: dict[str, Callable[[Inputs], list[Row]]] = {
    "push-200": lambda inputs: push_to_apply(inputs.fleet_root(200)),
    "soak-2000-ticks": lambda inputs: soak(inputs.fleet_root(20)),
}


def _store_token(client: Client) -> None:
    client.create(NAMESPACES, {"metadata": {"name": STATE_NAMESPACE}})
    client.create(
        SECRETS, {"metadata": {"name": "push", "namespace": STATE_NAMESPACE}, "stringData": {"token": TOKEN}}
    )


def _push(port: int) -> None:
    answer = urllib3.request("POST", f"http://127.0.0.1:{port}/push", headers={"X-Gitlab-Token": TOKEN})
    require(answer.status == 202, f"the push was answered with {answer.status}")


def _usage(service: Service) -> Usage:
    process = psutil.Process(service.pid)
    memory, disk = process.memory_info().rss / 2**20, disk_use(service.folder) / 2**10
    return Usage(
        memory, process.num_threads(), process.num_fds(), len(process.children(recursive=True)), disk
    )
