"""`gitops chart` beside the build that it starts with."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.inputs import Inputs
from benchmarks.measure import Run, medians, run
from benchmarks.rows import GITOPS, Row, require, seconds_text

MAX_RATIO = 2


def export(folder: Path) -> list[Row]:
    ours, build = medians(partial(_export, folder), partial(run, [GITOPS, "kustomize", folder]))
    require(ours.documents == build.documents, "the chart lacks objects")
    ratio = ours.seconds / build.seconds
    comparison = f"{ratio:.1f}x the time", f"at most {MAX_RATIO}x", ratio <= MAX_RATIO
    return [Row(seconds_text(ours), "gitops kustomize", seconds_text(build), *comparison)]


SCENARIOS: dict[str, Callable[[Inputs], list[Row]]] = {
    "chart-podinfo": lambda inputs: export(inputs.repository("podinfo/deploy/overlays/production")),
    "chart-argo-cd": lambda inputs: export(inputs.repository("argo-cd/manifests/ha/cluster-install")),
    "chart-kserve": lambda inputs: export(inputs.repository("kubeflow/applications/kserve/kserve")),
    "chart-fleet-200": lambda inputs: export(inputs.fleet(200)),
    "chart-fleet-800": lambda inputs: export(inputs.fleet(800)),
}


def _export(folder: Path) -> Run:
    with tempfile.TemporaryDirectory() as scratch:
        chart = Path(scratch, "chart")
        cost = run([GITOPS, "chart", folder, chart])
        objects = [file for file in chart.rglob("*/*.yaml") if file.name != "Chart.yaml"]
    return cost._replace(documents=len(objects))
