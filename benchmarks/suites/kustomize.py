"""`gitops kustomize` beside `kustomize build`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.inputs import Inputs
from benchmarks.measure import Run, medians, run
from benchmarks.rows import GITOPS, Row, memory_text, require, seconds_text, speed_row
from gitops.sandbox.tools import find_tool

MAX_GROWTH = 12


def build(folder: Path, *, times: float) -> list[Row]:
    ours, theirs = medians(partial(_our_build, folder), partial(_their_build, folder))
    return [speed_row(ours, "kustomize build", theirs, times=times)]


def growth(folder_of: Callable[[int], Path], size: int) -> list[Row]:
    """Our time and memory beside our own at a tenth of the size, where kustomize checks the output."""
    large_folder, small_folder = folder_of(size), folder_of(size // 10)
    large, small = medians(partial(_our_build, large_folder), partial(_our_build, small_folder))
    require(
        small.result == _their_build(small_folder).result, "our result differs from that of kustomize build"
    )
    require(large.documents == 10 * small.documents, "the large build lacks objects")

    against, target = f"ourselves at {size // 10:,}", f"at most {MAX_GROWTH}x"
    time, memory = large.seconds / small.seconds, large.peak_bytes / small.peak_bytes
    return [
        Row(
            seconds_text(large),
            against,
            seconds_text(small),
            f"{time:.1f}x the time",
            target,
            time <= MAX_GROWTH,
        ),
        Row(
            memory_text(large),
            against,
            memory_text(small),
            f"{memory:.1f}x the memory",
            target,
            memory <= MAX_GROWTH,
        ),
    ]


SCENARIOS: dict[str, Callable[[Inputs], list[Row]]] = {
    "fleet-200": lambda inputs: build(inputs.fleet(200), times=3),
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
