"""The scenarios and their targets. To add one, give `SCENARIOS` a function from inputs to rows."""

import sysconfig
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.inputs import Inputs
from benchmarks.measure import Command, Run, medians, run
from gitops.manifest.errors import GitopsError
from gitops.sandbox.cluster import Sandbox
from gitops.sandbox.tools import find_tool

GITOPS = Path(sysconfig.get_path("scripts"), "gitops")
MAX_GROWTH = 12
SYNC_RUNS = 3
CLUSTER_CONTENTS = (
    "{range .items[*]}{.kind} {.metadata.namespace} {.metadata.name} "
    r'{.spec} {.data} {.roleRef} {.subjects}{"\n---\n"}{end}'
)


class Row(NamedTuple):
    ours: str
    against: str
    theirs: str
    ratio: str
    target: str
    met: bool


def speed_row(ours: Run, peer: str, theirs: Run, *, times: float) -> Row:
    """We should be `times` as fast. A target below 1 reads as a multiple of the peer's time."""
    _require(ours.result == theirs.result, f"our result differs from that of {peer}")
    speed = theirs.seconds / ours.seconds
    if times < 1:
        ratio, target = f"{1 / speed:.1f}x the time", f"at most {1 / times:g}x"
    else:
        ratio, target = f"{speed:.1f}x as fast", f"at least {times:g}x"
    return Row(_seconds(ours), peer, _seconds(theirs), ratio, target, speed >= times)


def build(folder: Path, *, times: float) -> list[Row]:
    ours, theirs = medians(partial(_our_build, folder), partial(_their_build, folder))
    return [speed_row(ours, "kustomize build", theirs, times=times)]


def growth(folder_of: Callable[[int], Path], size: int) -> list[Row]:
    """Our time and memory beside our own at a tenth of the size, where kustomize checks the output."""
    large_folder, small_folder = folder_of(size), folder_of(size // 10)
    large, small = medians(partial(_our_build, large_folder), partial(_our_build, small_folder))
    _require(
        small.result == _their_build(small_folder).result, "our result differs from that of kustomize build"
    )
    _require(large.documents == 10 * small.documents, "the large build lacks objects")

    against, target = f"ourselves at {size // 10:,}", f"at most {MAX_GROWTH}x"
    time, memory = large.seconds / small.seconds, large.peak_bytes / small.peak_bytes
    return [
        Row(_seconds(large), against, _seconds(small), f"{time:.1f}x the time", target, time <= MAX_GROWTH),
        Row(
            _memory(large), against, _memory(small), f"{memory:.1f}x the memory", target, memory <= MAX_GROWTH
        ),
    ]


def first_sync(folder: Path, *, times: float) -> list[Row]:
    pipeline = '"$0" build "$2" | "$1" apply --server-side --filename - "$3"'
    ours, theirs = medians(
        partial(_on_fresh_cluster, [GITOPS, "sync", folder]),
        partial(
            _on_fresh_cluster, ["sh", "-c", pipeline, find_tool("kustomize"), find_tool("kubectl"), folder]
        ),
        max_runs=SYNC_RUNS,
    )
    return [speed_row(ours, "kustomize build | kubectl apply", theirs, times=times)]


SCENARIOS: dict[str, Callable[[Inputs], list[Row]]] = {
    "fleet-200": lambda inputs: build(inputs.fleet(200), times=3),
    "first-sync-200": lambda inputs: first_sync(inputs.fleet(200), times=1),
    "fleet-800": lambda inputs: build(inputs.fleet(800), times=20),
    "argo-cd": lambda inputs: build(inputs.repository("argo-cd/manifests/ha/cluster-install"), times=4),
    "kserve": lambda inputs: build(inputs.repository("kubeflow/applications/kserve/kserve"), times=4),
    "podinfo": lambda inputs: build(inputs.repository("podinfo/deploy/overlays/production"), times=1 / 4),
    "fleet-8000": lambda inputs: growth(inputs.fleet, 8000),
    "patches-1000": lambda inputs: growth(inputs.patches, 1000),
    "replacements-1000": lambda inputs: growth(inputs.replacements, 1000),
    "configmaps-2000": lambda inputs: growth(inputs.config_maps, 2000),
}


def _our_build(folder: Path) -> Run:
    return run([GITOPS, "kustomize", folder])


def _their_build(folder: Path) -> Run:
    return run([find_tool("kustomize"), "build", folder])


def _on_fresh_cluster(command: Command) -> Run:
    """Time `command` alone. Its result is what the cluster then holds of the fleet, metadata aside."""
    with Sandbox() as sandbox:
        kubeconfig = f"--kubeconfig={sandbox.kubeconfig}"
        timed = run([*command, kubeconfig])
        kinds = "namespaces,deployments,services,serviceaccounts,rolebindings,configmaps"
        query: Command = [find_tool("kubectl"), kubeconfig, "get", kinds, "--all-namespaces", "-l", "team"]
        listing = run([*query, "--output", f"jsonpath={CLUSTER_CONTENTS}"])
    _require(listing.documents > 1, "nothing reached the cluster")
    return timed._replace(result=listing.result)


def _require(condition: bool, complaint: str) -> None:
    if not condition:
        raise GitopsError(complaint)


def _seconds(cost: Run) -> str:
    return f"{cost.seconds:.3f} s"


def _memory(cost: Run) -> str:
    return f"{cost.peak_bytes / 2**20:.0f} MiB"
