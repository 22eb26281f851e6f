"""Runs a whole process with a cold cache, and says what it cost."""

import hashlib
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from gitops.manifest.errors import GitopsError

Command = Sequence[str | Path]

# Short commands are noisy, so each side is repeated until one of these is used up.
MAX_RUNS = 15
SECONDS_PER_SIDE = 10
MAXRSS_UNIT = 1 if sys.platform == "darwin" else 1024

# A child's peak memory starts from its parent's, so the parent is a bare interpreter and not this one.
STOPWATCH = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
seconds = time.perf_counter() - started
with open(sys.argv[1], "w") as cost:
    print(seconds, usage.ru_maxrss, usage.ru_utime + usage.ru_stime, file=cost)
sys.exit(status != 0)
"""


class Run(NamedTuple):
    """`result` is a digest of what the command produced."""

    seconds: float
    peak_bytes: int
    result: str
    documents: int
    cpu_seconds: float = 0.0


def run(command: Command) -> Run:
    with tempfile.TemporaryDirectory() as scratch:
        cost, output, cache = (Path(scratch, name) for name in ("cost", "output", "cache"))
        with output.open("wb") as file:
            finished = subprocess.run(
                [sys.executable, "-S", "-c", STOPWATCH, cost, *command],
                stdout=file,
                stderr=subprocess.PIPE,
                env={**os.environ, "GITOPS_CACHE_DIR": str(cache), "KUBECACHEDIR": str(cache)},
            )
        if finished.returncode:
            complaint = finished.stderr.decode(errors="replace").strip()[-2000:]
            raise GitopsError(f"{shlex.join(map(str, command))} failed", hint=complaint)
        seconds, peak, cpu = cost.read_text().split()
        printed = output.read_bytes()
    digest = hashlib.sha256(printed).hexdigest()
    documents = printed.count(b"\n---\n") + 1
    return Run(float(seconds), int(peak) * MAXRSS_UNIT, digest, documents, float(cpu))


def medians(*sides: Callable[[], Run], max_runs: int = MAX_RUNS) -> list[Run]:
    """Each side's median run. The sides take turns, so that a change in load falls on all of them."""
    runs: list[list[Run]] = [[] for _ in sides]
    for _ in range(max_runs):
        for side, done in zip(sides, runs, strict=True):
            if sum(earlier.seconds for earlier in done) < SECONDS_PER_SIDE:
                done.append(side())
    if any(len({each.result for each in done}) > 1 for done in runs):
        raise GitopsError("the same command gave different results")
    return [sorted(done)[len(done) // 2] for done in runs]
