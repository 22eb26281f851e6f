"""`--helm` on 50 releases beside a loop of `helm template`, with a chart repository on loopback.

The loop is given the archives on disk, and so downloads nothing.
"""

import hashlib
import json
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from benchmarks.flux import commit
from benchmarks.inputs import Inputs
from benchmarks.measure import Command, Run, medians, run
from benchmarks.rows import GITOPS, Row, require, speed_row
from benchmarks.untimed import output_of
from gitops.sandbox.tools import find_tool

RELEASES = 50
CHARTS = 10
LOOP = """
for values in "$1"/*.json; do
    name=${values##*/}; name=${name%.json}
    "$0" template "$name" "$2/${name%-*}-0.1.0.tgz" --namespace apps --skip-tests --values "$values" || exit
done
"""


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_: Any) -> None:
        """Keep the table clean."""


class _Fleet(NamedTuple):
    folder: Path
    url: str

    @property
    def loop(self) -> Command:
        return ["sh", "-c", LOOP, find_tool("helm"), self.folder / "values", self.folder / "charts"]

    def gitops(self, command: str, *more: str) -> Command:
        root = self.folder / "repository"
        helm = ["--helm", "--helm-command", find_tool("helm")]
        return [GITOPS, command, "all", root, "--root", root, *helm, *more]

    def write(self, number: int, replicas: int) -> None:
        chart, values = f"chart{number % CHARTS}", {"replicaCount": replicas, "ingress": {"enabled": True}}
        template = {
            "chart": chart,
            "version": "0.1.0",
            "sourceRef": {"kind": "HelmRepository", "name": "all"},
        }
        spec = {"chart": {"spec": template}, "values": values}
        self.declare("helm.toolkit.fluxcd.io/v2", "HelmRelease", f"{chart}-{number}", spec)
        (self.folder / "values" / f"{chart}-{number}.json").write_text(json.dumps(values))

    def declare(self, api_version: str, kind: str, name: str, spec: dict[str, Any]) -> None:
        body = {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": "apps"}}
        (self.folder / "repository" / f"{name}.yaml").write_text(yaml.safe_dump(body | {"spec": spec}))


def build() -> list[Row]:
    """With an empty cache."""
    with _fleet() as fleet:
        commands = (fleet.gitops("build"), fleet.loop)
        ours, theirs = (
            cost._replace(result=_digest(command))
            for cost, command in zip(medians(*(partial(run, one) for one in commands)), commands, strict=True)
        )
    return [speed_row(ours, "helm template loop", theirs, times=1.5)]


def diff() -> list[Row]:
    """One changed release, and an empty cache. The loop renders both sides, and compares nothing."""
    with _fleet() as fleet:
        commit(fleet.folder / "repository")
        fleet.write(7, replicas=3)
        command = fleet.gitops("diff", "--base", "HEAD")
        finds_differences: Command = ["sh", "-c", '"$@"; test $? = 1', "sh", *command]
        ours, loop = medians(partial(run, finds_differences), partial(run, fleet.loop))
        printed = subprocess.run(command, capture_output=True, text=True)
    require(printed.stderr == "2 changed\n" and "spec.replicas" in printed.stdout, "the change was not found")
    twice = Run(2 * loop.seconds, loop.peak_bytes, ours.result, loop.documents)
    return [speed_row(ours, "helm template loop, twice", twice, times=10)]


SCENARIOS: dict[str, Callable[[Inputs], list[Row]]] = {
    "helm-build-50": lambda _: build(),
    "helm-diff-50": lambda _: diff(),
}


@contextmanager
def _fleet() -> Iterator[_Fleet]:
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("charts", "repository", "values"):
            Path(scratch, name).mkdir()
        charts, names = Path(scratch, "charts"), [f"chart{number}" for number in range(CHARTS)]
        for arguments in [*(["create", name] for name in names), ["package", *names], ["repo", "index", "."]]:
            subprocess.run([find_tool("helm"), *arguments], cwd=charts, check=True, capture_output=True)
        with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Quiet, directory=str(charts))) as server:
            server.socket.listen(RELEASES)
            threading.Thread(target=server.serve_forever, daemon=True).start()
            fleet = _Fleet(Path(scratch), f"http://127.0.0.1:{server.server_port}")
            fleet.declare("source.toolkit.fluxcd.io/v1", "HelmRepository", "all", {"url": fleet.url})
            for number in range(RELEASES):
                fleet.write(number, replicas=2)
            try:
                yield fleet
            finally:
                server.shutdown()


def _digest(command: Command) -> str:
    """Of the charts' objects, less their metadata, to which Flux adds."""
    documents = yaml.safe_load_all(output_of(command))
    bodies = (body | {"metadata": body["metadata"]["name"]} for body in documents if body)
    texts = (json.dumps(body, sort_keys=True) for body in bodies if "fluxcd" not in body["apiVersion"])
    return hashlib.sha256("".join(sorted(texts)).encode()).hexdigest()
