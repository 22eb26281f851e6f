"""`gitops build all` and `gitops diff --base` beside `flux build kustomization --recursive`."""

import hashlib
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.flux import FLEET_PATH, change_one_file, commit, copy_of, flux_build
from benchmarks.inputs import Inputs
from benchmarks.measure import Command, Run, medians, run
from benchmarks.rows import GITOPS, Row, require, speed_row
from benchmarks.untimed import output_of


def build(repository: Path, path: str, *, times: float) -> list[Row]:
    with copy_of(repository) as copy:
        commands = ([GITOPS, "build", "all", copy / path, "--root", copy], flux_build(copy, path))
        ours, theirs = medians(*(partial(run, command) for command in commands))
        # The two print units in different orders.
        ours, theirs = (
            cost._replace(result=_digest(_objects(command)))
            for cost, command in zip((ours, theirs), commands, strict=True)
        )
    return [speed_row(ours, "flux build -r", theirs, times=times)]


def diff(repository: Path, *, times: float) -> list[Row]:
    """One changed file. Comparing flux's two outputs is left out of its time."""
    with copy_of(repository) as before, copy_of(repository) as after:
        commit(after)
        change_one_file(after, 77)

        command: Command = [GITOPS, "diff", "all", after / FLEET_PATH, "--base", "HEAD"]
        builds = [flux_build(side, FLEET_PATH) for side in (before, after)]
        finds_differences: Command = ["sh", "-c", '"$@"; test $? = 1', "sh", *command]
        ours, old, new = medians(*(partial(run, one) for one in (finds_differences, *builds)))
        changed = _objects(builds[1]) - _objects(builds[0])
        summary = subprocess.run(command, capture_output=True, text=True).stderr
    require(summary == f"{len(changed)} changed\n", "our differences are not those of flux's builds")
    both = Run(old.seconds + new.seconds, new.peak_bytes, ours.result, new.documents)
    return [speed_row(ours, "flux build -r, twice", both, times=times)]


SCENARIOS: dict[str, Callable[[Inputs], list[Row]]] = {
    "build-fleet-800": lambda inputs: build(inputs.fleet_root(800), FLEET_PATH, times=5),
    "build-home-ops": lambda inputs: build(
        inputs.repository("home-ops"), "kubernetes/flux/cluster", times=2.5
    ),
    "diff-base-fleet-800": lambda inputs: diff(inputs.fleet_root(800), times=10),
}


def _objects(command: Command) -> set[str]:
    return set(output_of(command).split("\n---\n"))


def _digest(objects: set[str]) -> str:
    return hashlib.sha256("\0".join(sorted(objects)).encode()).hexdigest()
