"""How the CPU time of each offline command grows when its input does tenfold."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.flux import commit
from benchmarks.inputs import Inputs
from benchmarks.measure import Command, Run, run
from benchmarks.rows import GITOPS, Row, memory_text
from benchmarks.shapes import SHAPES, Files

FACTOR = 10
MAX_GROWTH = 12  # A little over FACTOR, for noise.


def growth(shape: Callable[[int], Files], size: int, _: Inputs) -> list[Row]:
    small, large = (dict(_costs(shape(one))) for one in (size, size * FACTOR))
    rows = []
    for name, cost in large.items():
        times = cost.cpu_seconds / small[name].cpu_seconds
        rows.append(
            Row(
                f"{cost.cpu_seconds:.2f} s",
                f"{name}, on a tenth",
                f"{small[name].cpu_seconds:.2f} s",
                f"{times:.1f}x, {memory_text(cost)}",
                f"at most {MAX_GROWTH}x",
                times <= MAX_GROWTH,
            )
        )
    return rows


def _costs(files: Files) -> Iterator[tuple[str, Run]]:
    with tempfile.TemporaryDirectory() as scratch:
        repository = Path(scratch, "repository")
        root = repository / "cluster"
        _write(repository, {name: text.replace("release-1", "release-0") for name, text in files.items()})
        commit(repository)
        _write(repository, files)
        commit(repository)
        first = next(name for name, text in files.items() if "release-1" in text)
        _write(repository, {first: files[first].replace("release-1", "release-2", 1)})

        if (root / "kustomization.yaml").exists():
            yield "kustomize", run([GITOPS, "kustomize", root])
        yield "build", run([GITOPS, "build", "all", root])
        yield "diff of one", run(_finding([GITOPS, "diff", "all", root, "--base", "HEAD"]))
        yield "diff of all", run(_finding([GITOPS, "diff", "all", root, "--base", "HEAD~1"]))
        yield "explain", run([GITOPS, "explain", "Deployment/app-0", "spec.replicas", "--from", root])
        yield "check", run(_finding([GITOPS, "check", root, "--labels", "team"]))
        yield "images list", run([GITOPS, "images", "list", root])
        apps = repository / "apps"
        yield "chart", run([GITOPS, "chart", apps if apps.exists() else root, Path(scratch, "chart")])


def _write(folder: Path, files: Files) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def _finding(command: Command) -> Command:
    """Succeeds when the command reports differences or violations."""
    return ["sh", "-c", '"$@"; test $? = 1', "sh", *command]


SCENARIOS: dict[str, Callable[[Inputs], list[Row]]] = {
    f"scale-{name}": partial(growth, shape, size) for name, (shape, size) in SHAPES.items()
}
