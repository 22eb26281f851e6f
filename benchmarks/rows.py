"""One line of the table: our figure, what it is held against, and whether the target is met."""

import sysconfig
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import Run
from gitops.manifest.errors import GitopsError

GITOPS = Path(sysconfig.get_path("scripts"), "gitops")


class Row(NamedTuple):
    ours: str
    against: str
    theirs: str
    ratio: str
    target: str
    met: bool


def speed_row(ours: Run, peer: str, theirs: Run, *, times: float) -> Row:
    """We should be `times` as fast. A target below 1 reads as a multiple of the peer's time."""
    require(ours.result == theirs.result, f"our result differs from that of {peer}")
    speed = theirs.seconds / ours.seconds
    if times < 1:
        ratio, target = f"{1 / speed:.1f}x the time", f"at most {1 / times:g}x"
    else:
        ratio, target = f"{speed:.1f}x as fast", f"at least {times:g}x"
    return Row(seconds_text(ours), peer, seconds_text(theirs), ratio, target, speed >= times)


def require(condition: bool, complaint: str) -> None:
    if not condition:
        raise GitopsError(complaint)


def seconds_text(cost: Run) -> str:
    return f"{cost.seconds:.3f} s"


def memory_text(cost: Run) -> str:
    return f"{cost.peak_bytes / 2**20:.0f} MiB"
