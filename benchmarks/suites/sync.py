"""`gitops sync` beside `kubectl apply`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.inputs import Inputs
from benchmarks.measure import Command, Run, medians, run
from benchmarks.rows import GITOPS, Row, require, speed_row
from gitops.sandbox.cluster import Sandbox
from gitops.sandbox.tools import find_tool

SYNC_RUNS = 3
CLUSTER_CONTENTS = (
    "{range .items[*]}{.kind} {.metadata.namespace} {.metadata.name} "
    r'{.spec} {.data} {.roleRef} {.subjects}{"\n---\n"}{end}'
)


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


def _on_fresh_cluster(command: Command) -> Run:
    """Time `command` alone. Its result is what the cluster then holds of the fleet, metadata aside."""
    with Sandbox() as sandbox:
        kubeconfig = f"--kubeconfig={sandbox.kubeconfig}"
        timed = run([*command, kubeconfig])
        kinds = "namespaces,deployments,services,serviceaccounts,rolebindings,configmaps"
        query: Command = [find_tool("kubectl"), kubeconfig, "get", kinds, "--all-namespaces", "-l", "team"]
        listing = run([*query, "--output", f"jsonpath={CLUSTER_CONTENTS}"])
    require(listing.documents > 1, "nothing reached the cluster")
    return timed._replace(result=listing.result)


SCENARIOS: dict[str, Callable[[Inputs], list[Row]]] = {
    "first-sync-200": lambda inputs: first_sync(inputs.fleet(200), times=1),
}
