"""Exports every kustomization below some folders, and checks each chart with the real helm.

    nice python -m scripts.check_charts FOLDER...

A chart passes when `helm lint --strict` does, and `helm template` gives back what `kustomize build` gives.
"""

import argparse
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from gitops.kustomize import KUSTOMIZATION_FILES, build
from gitops.manifest.errors import GitopsError
from gitops.manifest.yaml import write_documents
from gitops.sandbox.tools import find_tool
from gitops.source.folder import FolderTree
from tests.support.charts import by_id, differing, helm, render, stand_ins
from tests.support.files import write_tree

PASSED, FAILED, EMPTY = "passed", "failed", "with no objects to build offline"
INVALID = "given back, but lint refuses the input itself"


def check(folder: Path, chart: Path) -> str:
    tree = FolderTree("/")
    try:
        if not build(tree, tree.path_of(folder)):  # With no remote given, this contacts no host.
            return EMPTY
    except GitopsError:
        return EMPTY
    source = by_id(
        subprocess.check_output([find_tool("kustomize"), "build", folder], stderr=subprocess.DEVNULL)
    )
    command = [sys.executable, "-m", "gitops", "chart", folder, chart]
    exported = subprocess.run(command, capture_output=True, text=True)
    try:
        assert exported.returncode == 0, exported.stderr
        lint = helm("lint", "--strict", chart, check=False)
        assert not (lint.returncode and lints_verbatim(source, chart.with_name("verbatim"))), lint.stdout
        wrong = differing(source, render(chart, *stand_ins(exported.stderr)))
        assert not wrong, f"these differ: {', '.join(wrong)}"
    except AssertionError as error:
        print(f"{folder}: {error}", file=sys.stderr)
        return FAILED
    return INVALID if lint.returncode else PASSED


def lints_verbatim(source: dict, chart: Path) -> bool:
    """Some bases are invalid until an overlay completes them, and then no chart of them can pass."""
    files = {"Chart.yaml": "apiVersion: v2\nname: verbatim\nversion: 1.0.0\n"}
    for index, body in enumerate(source.values()):
        files[f"{index}.yaml"] = write_documents([body])
        files[f"templates/{index}.yaml"] = f'{{{{ .Files.Get "{index}.yaml" }}}}'
    return helm("lint", "--strict", write_tree(chart, files), check=False).returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("roots", metavar="FOLDER", nargs="+", type=Path)
    parser.add_argument(
        "--every", type=int, default=1, metavar="N", help="check only every Nth kustomization"
    )
    arguments = parser.parse_args()
    failures = 0
    for root in arguments.roots:
        folders = sorted({file.parent for name in KUSTOMIZATION_FILES for file in root.rglob(name)})
        counts: Counter[str] = Counter({PASSED: 0, FAILED: 0})
        for folder in folders[:: arguments.every]:
            with tempfile.TemporaryDirectory() as scratch:
                counts[check(folder, Path(scratch, "chart"))] += 1
        print(f"{root.name}: " + ", ".join(f"{count} {what}" for what, count in counts.items()), flush=True)
        failures += counts[FAILED]
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
