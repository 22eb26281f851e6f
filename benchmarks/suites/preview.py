"""`gitops build all` and `gitops diff --base` beside `flux build kustomization --recursive`."""

import hashlib
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchmarks.inputs import Inputs
from benchmarks.measure import Command, Run, medians, run
from benchmarks.rows import GITOPS, Row, require, speed_row
from gitops.sandbox.tools import find_tool

FLEET_PATH = "clusters/prod"
CHANGED_FILE = "apps/app-0/deployment.yaml"

# flux needs a Kustomization for the root path, which neither repository declares.
ROOT_UNIT = """\
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: flux-system, namespace: flux-system}
spec: {interval: 10m, prune: true, sourceRef: {kind: GitRepository, name: flux-system}}
"""


def build(repository: Path, path: str, *, times: float) -> list[Row]:
    with _copy_of(repository) as copy:
        commands = ([GITOPS, "build", "all", copy / path, "--root", copy], _flux_build(copy, path))
        ours, theirs = medians(*(partial(run, command) for command in commands))
        # The two print units in different orders.
        ours, theirs = (
            cost._replace(result=_digest(_objects(command)))
            for cost, command in zip((ours, theirs), commands, strict=True)
        )
    return [speed_row(ours, "flux build -r", theirs, times=times)]


def diff(repository: Path, *, times: float) -> list[Row]:
    """One changed file. Comparing flux's two outputs is left out of its time."""
    with _copy_of(repository) as before, _copy_of(repository) as after:
        git = ["git", "-C", str(after), "-c", "user.name=bench", "-c", "user.email=bench@example.com"]
        for arguments in (["init", "-q"], ["add", "."], ["commit", "-q", "--no-gpg-sign", "-m", "Base"]):
            subprocess.run([*git, *arguments], check=True)
        file = after / CHANGED_FILE
        file.write_text(re.sub(r"containerPort: \d+", "containerPort: 77", file.read_text()))

        command: Command = [GITOPS, "diff", "all", after / FLEET_PATH, "--base", "HEAD"]
        builds = [_flux_build(side, FLEET_PATH) for side in (before, after)]
        finds_differences: Command = ["sh", "-c", '"$@"; test $? = 1', "sh", *command]
        ours, old, new = medians(*(partial(run, one) for one in (finds_differences, *builds)))
        changed = _objects(builds[1]) - _objects(builds[0])
        summary = subprocess.run(command, capture_output=True, text=True).stderr
    require(summary == f"{len(changed)} changed\n", "our differences are not those of flux's builds")
    both = Run(old.seconds + new.seconds, new.peak_bytes, ours.result, new.documents)
    return [speed_row(ours, "flux build -r, twice", both, times=times)]


SCENARIOS: dict[str, Callable[[Inputs], list[Row]]] = {
    "build-fleet-800": lambda inputs: build(_fleet_root(inputs), FLEET_PATH, times=5),
    "build-home-ops": lambda inputs: build(
        inputs.repository("home-ops"), "kubernetes/flux/cluster", times=2.5
    ),
    "diff-base-fleet-800": lambda inputs: diff(_fleet_root(inputs), times=10),
}


def _fleet_root(inputs: Inputs) -> Path:
    return inputs.fleet(800).parent.parent


@contextmanager
def _copy_of(repository: Path) -> Iterator[Path]:
    """flux writes into the tree that it builds."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "root.yaml").write_text(ROOT_UNIT)
        copy = shutil.copytree(repository, Path(scratch, "repository"), copy_function=shutil.copyfile)
        for folder in (copy, *copy.rglob("*/")):
            folder.chmod(0o755)
        yield copy


def _flux_build(copy: Path, path: str) -> Command:
    return [
        *(find_tool("flux"), "build", "kustomization", "flux-system", "--dry-run", "--recursive"),
        *("--path", copy / path, "--kustomization-file", copy.parent / "root.yaml"),
        f"--local-sources=GitRepository/flux-system/flux-system={copy}",
    ]


def _objects(command: Command) -> set[bytes]:
    return set(subprocess.run(command, capture_output=True, check=True).stdout.split(b"\n---\n"))


def _digest(objects: set[bytes]) -> str:
    return hashlib.sha256(b"\0".join(sorted(objects))).hexdigest()
