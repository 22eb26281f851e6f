"""Rendering and syncing 200 encrypted files, beside a `sops decrypt` loop."""

import base64
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchmarks.inputs import Inputs
from benchmarks.measure import Command, Run, medians, run
from benchmarks.rows import GITOPS, Row, require, speed_row
from benchmarks.untimed import output_of
from gitops.sandbox.cluster import Sandbox
from gitops.sandbox.tools import find_tool

FILES = 200
SECRET = "apiVersion: v1\nkind: Secret\nmetadata: {{name: s{number}}}\ndata: {{word: {word}}}\n"
UNIT = """\
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {{name: u{number}, namespace: flux-system}}
spec:
  interval: 10m
  path: ./u{number}
  prune: true
  sourceRef: {{kind: GitRepository, name: flux-system}}
  decryption: {{provider: sops}}
"""
LOOP = 'for file; do sops decrypt "$file" || exit; done'

# The files to encrypt, and the plain ones.
Layout = tuple[dict[str, str], dict[str, str]]


def one_unit() -> Layout:
    return {f"root/s{n}.yaml": SECRET.format(number=n, word=_encoded_word(n)) for n in range(FILES)}, {}


def generator_files() -> Layout:
    generators = "".join(f"- {{name: s{n}, envs: [s{n}.env]}}\n" for n in range(FILES))
    secrets = {f"root/s{n}.env": f"word={_word(n)}\n" for n in range(FILES)}
    return secrets, {"root/kustomization.yaml": f"secretGenerator:\n{generators}"}


def many_units() -> Layout:
    secrets = {f"u{n}/s.yaml": SECRET.format(number=n, word=_encoded_word(n)) for n in range(FILES)}
    return secrets, {"root/units.yaml": "".join(UNIT.format(number=n) for n in range(FILES))}


def decrypt(layout: Callable[[], Layout], _: Inputs) -> list[Row]:
    with _encrypted(layout) as (root, with_key, loop):
        build: Command = [*with_key, GITOPS, "build", "all", root / "root", "--root", root, "--decrypt"]
        ours, theirs = medians(partial(run, build), partial(run, loop))
        printed = output_of(build)
    require(all(_encoded_word(n) in printed for n in range(FILES)), "we did not decrypt every file")
    # The loop prints files and we print objects, so the words are what can be compared.
    return [speed_row(ours._replace(result=theirs.result), "sops decrypt loop", theirs, times=1.5)]


def first_sync(_: Inputs) -> list[Row]:
    """The whole sync, applies included, though the loop only decrypts."""

    def on_fresh_cluster(sync: Command) -> Run:
        with Sandbox() as sandbox:
            return run([*sync, "--kubeconfig", sandbox.kubeconfig])

    with _encrypted(one_unit) as (root, with_key, loop):
        sync: Command = [*with_key, GITOPS, "sync", root / "root", "--root", root, "--decrypt"]
        ours, theirs = medians(partial(on_fresh_cluster, sync), partial(run, loop), max_runs=3)
    return [speed_row(ours._replace(result=theirs.result), "sops decrypt loop", theirs, times=1.5)]


SCENARIOS: dict[str, Callable[[Inputs], list[Row]]] = {
    "sops-one-unit": partial(decrypt, one_unit),
    "sops-generator-files": partial(decrypt, generator_files),
    "sops-200-units": partial(decrypt, many_units),
    "sops-first-sync": first_sync,
}


@contextmanager
def _encrypted(layout: Callable[[], Layout]) -> Iterator[tuple[Path, Command, Command]]:
    """The repository, what gives a command its key, and the loop over its encrypted files."""
    secrets, plain = layout()
    sops = find_tool("sops")
    recipient, key = re.findall(r"age1\w+|AGE-SECRET-KEY-\w+", output_of([find_tool("age-keygen")]))
    with tempfile.TemporaryDirectory() as root:
        for name, text in (secrets | plain).items():
            Path(root, name).parent.mkdir(exist_ok=True)
            Path(root, name).write_text(text)
        files = [Path(root, name) for name in secrets]
        encrypt: Command = [sops, "encrypt", "-i", "--age", recipient, "--encrypted-regex", "^(data|word)$"]
        for file in files:
            subprocess.run([*encrypt, file], check=True)
        with_key = ["env", f"SOPS_AGE_KEY={key}", f"PATH={sops.parent}:/usr/bin:/bin"]
        yield Path(root), with_key, [*with_key, "sh", "-c", LOOP, "sh", *files]


def _word(number: int) -> str:
    return f"password-{number:03}"


def _encoded_word(number: int) -> str:
    return base64.b64encode(_word(number).encode()).decode()
