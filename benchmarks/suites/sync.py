"""`gitops sync`, `run` and the cluster diff, beside `flux build -r | kubectl apply` and `flux diff`."""

import json
import re
import statistics
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchmarks.flux import FLEET_PATH, change_one_file, commit, copy_of, flux_build
from benchmarks.inputs import Inputs
from benchmarks.measure import Command, Run, medians, run
from benchmarks.rows import GITOPS, Row, memory_text, require, speed_row
from benchmarks.service import requests_so_far, running, status_writes
from benchmarks.untimed import output_of
from gitops.sandbox.cluster import Sandbox
from gitops.sandbox.tools import find_tool

SYNC_RUNS = 3
TICKS = 7
OBJECTS_PER_REQUEST = 50
MAX_MEBIBYTES = 200
PEER = "flux build -r | kubectl apply"
CLUSTER_CONTENTS = (
    "{range .items[*]}{.kind} {.metadata.namespace} {.metadata.name} "
    r'{.spec.replicas} {.spec.template} {.spec.ports} {.data} {.roleRef} {.subjects}{"\n---\n"}{end}'
)
# flux prints the Kustomizations too, which a sync does not apply.
WITHOUT_UNITS = "--selector=kustomize.toolkit.fluxcd.io/name!=flux-system"
UNIT_DEFINITION = """\
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: kustomizations.kustomize.toolkit.fluxcd.io}
spec:
  group: kustomize.toolkit.fluxcd.io
  scope: Namespaced
  names: {kind: Kustomization, plural: kustomizations}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
"""

Side = Callable[[Path, Path], Command]  # from a repository and a kubeconfig


def first_sync(repository: Path) -> list[Row]:
    def on_fresh_cluster(side: Side) -> Run:
        with _cluster() as kubeconfig:
            return _applying(side, copy, kubeconfig)

    with copy_of(repository) as copy:
        sides = (partial(on_fresh_cluster, side) for side in (_ours, _theirs))
        ours, theirs = medians(*sides, max_runs=SYNC_RUNS)
    return [speed_row(ours, PEER, theirs, times=2)]


def repeated_sync(repository: Path) -> list[Row]:
    with copy_of(repository) as copy, _cluster() as one, _cluster() as other:
        sides = partial(_applying, _ours, copy, one), partial(_applying, _theirs, copy, other)
        medians(*sides, max_runs=1)
        ours, theirs = medians(*sides, max_runs=SYNC_RUNS)
    return [speed_row(ours, PEER, theirs, times=4)]


def ticks(repository: Path) -> list[Row]:
    """A tick with no change, then one with a one-file commit. Both include the fetch."""
    with copy_of(repository) as copy:
        with _cluster() as kubeconfig:
            run(_theirs(copy, kubeconfig))
            with status_writes(kubeconfig):
                (theirs,) = medians(partial(_applying, _theirs, copy, kubeconfig), max_runs=SYNC_RUNS)
        commit(copy)
        with _cluster() as kubeconfig, running(copy, kubeconfig) as service:
            objects = service.next_tick("synced")["objects"]["created"]
            service.next_tick("up to date")
            with status_writes(kubeconfig):
                versions, before = _versions(kubeconfig), requests_so_far(kubeconfig)
                idle = [service.next_tick("up to date") for _ in range(TICKS)]
                requests = requests_so_far(kubeconfig) - before
                writes = len(_versions(kubeconfig) - versions)
                changed = []
                for port in range(1, TICKS + 1):
                    change_one_file(copy, port)
                    commit(copy)
                    changed.append(service.next_tick("synced"))
    require(all(tick["objects"].get("configured") == 1 for tick in changed), "a commit did not arrive")
    each, allowed = requests / TICKS, objects / OBJECTS_PER_REQUEST
    no_change, one_file = (
        theirs._replace(seconds=statistics.median(tick["seconds"] for tick in kind))
        for kind in (idle, changed)
    )
    return [
        speed_row(no_change, f"no change: {PEER}", theirs, times=20),
        Row(f"{each:.1f}", "no change: requests a tick", "", "", f"at most {allowed:.0f}", each <= allowed),
        Row(str(writes), "no change: objects written", "", "", "none", not writes),
        speed_row(one_file, f"one file: {PEER}", theirs, times=10),
    ]


def memory(repository: Path) -> list[Row]:
    """The peak of `gitops run` over its first sync, a one-file commit and the ticks between."""
    commit(repository)
    with _cluster() as kubeconfig, running(repository, kubeconfig) as service:
        service.next_tick("synced")
        for _ in range(TICKS):
            service.next_tick("up to date")
        (repository / "README").write_text("A change\n")
        commit(repository)
        service.next_tick("synced")
        peak = Run(0, service.stop(), "", 0)
    met = peak.peak_bytes < MAX_MEBIBYTES * 2**20
    return [
        Row(memory_text(peak), "Flux's published figure", "223 MiB", "", f"under {MAX_MEBIBYTES} MiB", met)
    ]


def cluster_diff(repository: Path, applied_by: Side) -> list[Row]:
    """One changed file. flux runs once for each unit."""
    each_unit = (
        'for file in "$1"/clusters/prod/*.yaml; do name=$(basename "$file" .yaml); '
        '"$0" diff kustomization "$name" --path "$1/teams/$name" --kustomization-file "$file" '
        '--progress-bar=false --kubeconfig "$2"; test $? -le 1 || exit 2; done'
    )
    with copy_of(repository) as copy, _cluster() as one, _cluster() as other:
        run(applied_by(copy, one))
        run(_theirs(copy, other))
        kubectl: Command = [find_tool("kubectl"), "--kubeconfig", other]
        run([*kubectl, "create", "namespace", "flux-system"])
        run([*kubectl, "apply", "--filename", copy / FLEET_PATH])
        change_one_file(copy, 77)
        diff: Command = [GITOPS, "diff", "all", copy / FLEET_PATH, "--root", copy, "--kubeconfig", one]
        commands: list[Command] = [
            ["sh", "-c", '"$@"; test $? = 1', "sh", *diff],
            ["sh", "-c", each_unit, find_tool("flux"), copy, other],
        ]
        ours, theirs = medians(*(partial(run, command) for command in commands), max_runs=SYNC_RUNS)
        ours, theirs = (
            cost._replace(result=_changed_objects(command))
            for cost, command in zip((ours, theirs), commands, strict=True)
        )
    require(bool(ours.result), "no difference was found")
    return [speed_row(ours, "flux diff, once a unit", theirs, times=3)]


SCENARIOS: dict[str, Callable[[Inputs], list[Row]]] = {
    "first-sync-200": lambda inputs: first_sync(inputs.fleet_root(200)),
    "repeated-sync-200": lambda inputs: repeated_sync(inputs.fleet_root(200)),
    "ticks-200": lambda inputs: ticks(inputs.fleet_root(200)),
    "memory-1000-units": lambda inputs: memory(inputs.units(1000)),
    "diff-synced-200": lambda inputs: cluster_diff(inputs.fleet_root(200), _ours),
    "diff-stateless-200": lambda inputs: cluster_diff(inputs.fleet_root(200), _theirs),
}


def _ours(copy: Path, kubeconfig: Path) -> Command:
    return [GITOPS, "sync", copy / FLEET_PATH, "--root", copy, "--kubeconfig", kubeconfig]


def _theirs(copy: Path, kubeconfig: Path) -> Command:
    pipeline = (
        'kubeconfig=$1; shift; "$@" | "$0" apply --server-side --field-manager=kustomize-controller '
        f'{WITHOUT_UNITS} --filename - --kubeconfig "$kubeconfig"'
    )
    return ["sh", "-c", pipeline, find_tool("kubectl"), kubeconfig, *flux_build(copy, FLEET_PATH)]


@contextmanager
def _cluster() -> Iterator[Path]:
    """It serves Kustomizations, as kubectl and `flux diff` need."""
    with Sandbox() as sandbox:
        kubectl = [find_tool("kubectl"), f"--kubeconfig={sandbox.kubeconfig}"]
        for arguments in (["apply", "--filename=-"], ["wait", "--for=condition=Established", "--filename=-"]):
            subprocess.run(
                [*kubectl, *arguments], input=UNIT_DEFINITION.encode(), capture_output=True, check=True
            )
        yield sandbox.kubeconfig


def _applying(side: Side, copy: Path, kubeconfig: Path) -> Run:
    """Its result is what the cluster then holds of the fleet, metadata aside."""
    timed = run(side(copy, kubeconfig))
    listing = run(_fleet_query(kubeconfig, f"jsonpath={CLUSTER_CONTENTS}"))
    require(listing.documents > 1, "nothing reached the cluster")
    return timed._replace(result=listing.result)


def _fleet_query(kubeconfig: Path, output: str) -> Command:
    kinds = "namespaces,deployments,services,serviceaccounts,rolebindings,configmaps"
    query = ["get", kinds, "--all-namespaces", "--selector=team", f"--output={output}"]
    return [find_tool("kubectl"), "--kubeconfig", kubeconfig, *query]


def _versions(kubeconfig: Path) -> set[tuple[str, object]]:
    """Of the fleet's objects. A status write leaves a generation as it is."""
    printed = output_of(_fleet_query(kubeconfig, "json"))
    found = (item["metadata"] for item in json.loads(printed)["items"])
    return {(one["uid"], one.get("generation") or one["resourceVersion"]) for one in found}


def _changed_objects(command: Command) -> str:
    printed = output_of(command)
    return " ".join(sorted(re.findall(r"(\S+) (?:changed|drifted|created|deleted)$", printed, re.MULTILINE)))
