"""flux's --timeout: a limit on a whole command."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

import click

from gitops.manifest.errors import GitopsError

timeout_option = click.option("--timeout", default="5m", metavar="DURATION", show_default=True)


class _Expired(BaseException):
    """Not a `GitopsError`, which would fail one unit and let the rest go on."""


def _expire(*_: object) -> None:
    raise _Expired


@contextmanager
def time_limit(duration: str) -> Iterator[None]:
    from gitops.config.duration import parse_duration

    signal.signal(signal.SIGALRM, _expire)
    try:
        signal.setitimer(signal.ITIMER_REAL, parse_duration(duration))
        yield
    except _Expired:
        raise GitopsError(f"timed out after {duration}", hint="allow more with --timeout") from None
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
