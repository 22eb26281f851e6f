"""A working copy of a Flux repository, and flux's build of it."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.measure import Command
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


@contextmanager
def copy_of(repository: Path) -> Iterator[Path]:
    """flux writes into the tree that it builds."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "root.yaml").write_text(ROOT_UNIT)
        copy = shutil.copytree(repository, Path(scratch, "repository"), copy_function=shutil.copyfile)
        for folder in (copy, *copy.rglob("*/")):
            folder.chmod(0o755)
        yield copy


def flux_build(copy: Path, path: str) -> Command:
    return [
        *(find_tool("flux"), "build", "kustomization", "flux-system", "--dry-run", "--recursive"),
        *("--path", copy / path, "--kustomization-file", copy.parent / "root.yaml"),
        f"--local-sources=GitRepository/flux-system/flux-system={copy}",
    ]


def change_one_file(fleet: Path, port: int) -> None:
    file = fleet / CHANGED_FILE
    file.write_text(re.sub(r"containerPort: \d+", f"containerPort: {port}", file.read_text()))


def commit(copy: Path, *, amend: bool = False) -> None:
    git = ["git", "-C", str(copy), "-c", "user.name=bench", "-c", "user.email=bench@example.com"]
    for arguments in (
        ["init", "-q"],
        ["add", "."],
        ["commit", "-q", "--no-gpg-sign", "-m", "Change", *["--amend"] * amend],
    ):
        subprocess.run([*git, *arguments], check=True)
