"""Resolving 200 images beside a `crane digest` loop, and what the search adds to a build."""

import re
import tempfile
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path

from benchmarks.inputs import DEPLOYMENT, Inputs
from benchmarks.measure import Command, medians, run
from benchmarks.rows import GITOPS, Row, require, seconds_text, speed_row
from benchmarks.untimed import output_of
from gitops.sandbox.tools import find_tool

IMAGES = 200
MOST_ADDED_BY_SEARCH = 0.15
LOOP = 'crane=$1; shift; for image; do "$crane" digest "$image" || exit; done'
# Every object is searched, by the default rule and two others, and then no registry is asked.
SEARCH_ONLY = """\
images:
  searchRules:
    - keyMatcher: {name: sidecarImage}
    - keyMatcher: {path: [data, image]}
      resourceMatchers: [apiVersionKindMatcher: {apiVersion: v1, kind: ConfigMap}]
  exclusions: [glob: "*"]
"""


def resolve(_: Inputs) -> list[Row]:
    support = import_module("tests.support.registry")  # a real registry behind TLS and tokens; it is untyped
    with tempfile.TemporaryDirectory() as folder, support.serving_store() as store:
        registry = support.Registry(store, Path(folder))
        names = [f"app-{number}" for number in range(IMAGES)]
        for name in names:
            registry.push_image(f"{name}:1.0.0")
        file = Path(folder, "apps.yaml")
        file.write_text(
            "---\n".join(map(DEPLOYMENT.format, names)).replace("registry.example", registry.host)
        )
        logged_in = ["env", *(f"{name}={value}" for name, value in registry.env.items())]
        images = [f"{registry.host}/{name}:1.0.0" for name in names]
        command: Command = [*logged_in, GITOPS, "images", "resolve", file]
        loop: Command = [*logged_in, "sh", "-c", LOOP, "sh", find_tool("crane"), *images]
        try:
            ours, theirs = medians(partial(run, command), partial(run, loop))
            require(_digests(command) == _digests(loop), "our digests differ from crane's")
        finally:
            registry.server_close()
    return [speed_row(ours._replace(result=theirs.result), "crane digest loop", theirs, times=5)]


def search(inputs: Inputs) -> list[Row]:
    root = inputs.fleet_root(800)
    build: Command = [GITOPS, "build", "all", root / "clusters" / "prod", "--root", root]
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "config.yaml")
        config.write_text(SEARCH_ONLY)
        searching, plain = medians(partial(run, [*build, "--config", config]), partial(run, build))
    require(searching.result == plain.result, "the search changed the build")
    added = searching.seconds / plain.seconds - 1
    target, met = f"at most +{MOST_ADDED_BY_SEARCH:.0%}", added <= MOST_ADDED_BY_SEARCH
    return [Row(seconds_text(searching), "with no rules", seconds_text(plain), f"{added:+.0%}", target, met)]


SCENARIOS: dict[str, Callable[[Inputs], list[Row]]] = {"images-resolve": resolve, "images-search": search}


def _digests(command: Command) -> list[str]:
    return re.findall(r"sha256:\w+", output_of(command))
