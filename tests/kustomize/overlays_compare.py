"""Compare our engine with the real kustomize on random overlays.

python -m tests.kustomize.overlays_compare --seeds 5000
python -m tests.kustomize.overlays_compare --first 123 --seeds 1 --shrink
"""

import argparse
import difflib
import subprocess
import sys
import tempfile
import traceback
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from gitops.kustomize import build
from gitops.manifest.errors import GitopsError
from gitops.manifest.yaml import write_documents
from gitops.sandbox.tools import find_tool
from gitops.source.folder import FolderTree
from tests.kustomize import overlays_scalars
from tests.kustomize.overlays import TOP, generate
from tests.kustomize.overlays_dice import dump
from tests.support.files import write_tree

AGREEMENTS = ("same bytes", "both refuse", "kustomize crashes")


class Comparison(NamedTuple):
    verdict: str
    detail: str = ""


def texts(files):
    return {path: content if isinstance(content, str) else dump(content) for path, content in files.items()}


def compare(files, kustomize):
    with tempfile.TemporaryDirectory() as folder:
        write_tree(Path(folder), texts(files))
        real = subprocess.run([kustomize, "build", TOP], cwd=folder, capture_output=True, encoding="utf-8")
        refusal = real.stderr[max(real.stderr.find("Error:"), 0) :][-600:]
        try:
            ours = write_documents(manifest.body for manifest in build(FolderTree(folder), TOP))
        except GitopsError as error:
            return (
                Comparison("both refuse", refusal)
                if real.returncode
                else Comparison("only we refuse", str(error))
            )
        except Exception:
            return Comparison("we crash", traceback.format_exc(-3))
    if "\ngoroutine " in real.stderr:
        return Comparison("kustomize crashes")
    if real.returncode:
        return Comparison("only kustomize refuses", refusal)
    difference = difflib.unified_diff(
        real.stdout.splitlines(True), ours.splitlines(True), "kustomize", "ours"
    )
    return (
        Comparison("same bytes")
        if ours == real.stdout
        else Comparison("different bytes", "".join(difference))
    )


def shrink(files, kustomize):
    """Remove from `files`, outermost parts first, whatever the verdict does not depend on."""
    first = compare(files, kustomize)
    if first.verdict == "different bytes":
        symptom = next(line for line in first.detail.splitlines()[2:] if line[0] in "+-")
    else:
        symptom = first.detail[-25:]

    def still_fails():
        now = compare(files, kustomize)
        return now.verdict == first.verdict and symptom in now.detail

    def prune(holder):
        for key in list(holder)[::-1] if isinstance(holder, dict) else range(len(holder))[::-1]:
            before = holder.copy()
            del holder[key]
            if not still_fails():
                holder.clear()
                holder.update(before) if isinstance(holder, dict) else holder.extend(before)

    # Kustomizations go first, from the top down: each entry that goes frees whole files.
    for depth, paths in ((3, "kustomization.yaml"), (1, ""), (3, "kustomization.yaml"), (99, "")):
        level = [content for path, content in reversed(files.items()) if path.endswith(paths)]
        for _ in range(depth):
            level = [holder for holder in level if isinstance(holder, dict | list)]
            for holder in level:
                prune(holder)
            level = [
                part for holder in level for part in (holder.values() if isinstance(holder, dict) else holder)
            ]
        prune(files)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--seeds", type=int, default=1000, help="how many seeds")
    parser.add_argument(
        "--shrink", action="store_true", help="minimise each disagreement and print its files"
    )
    parser.add_argument("--scalars", action="store_true", help="many edits of a few fields' types and quotes")
    arguments = parser.parse_args()

    kustomize = find_tool("kustomize")
    verdicts = Counter()
    for seed in range(arguments.first, arguments.first + arguments.seeds):
        files = (overlays_scalars.generate if arguments.scalars else generate)(seed)
        verdict, detail = compare(files, kustomize)
        verdicts[verdict] += 1
        if verdict in AGREEMENTS:
            continue
        if arguments.shrink:
            shrink(files, kustomize)
            detail = "".join(f"# {path}\n{text}" for path, text in texts(files).items())
            detail += compare(files, kustomize).detail
        print(f"=== seed {seed}: {verdict}\n{detail}", flush=True)
    print(", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common()))
    return int(not verdicts.keys() <= set(AGREEMENTS))


if __name__ == "__main__":
    sys.exit(main())
