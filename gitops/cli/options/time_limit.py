"""flux's --timeout: a limit on a whole command."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager

import click

from gitops.cli.main import EXIT_ERROR, report
from gitops.cli.options.types import DURATION
from gitops.manifest.errors import GitopsError

timeout_option = click.option(
    "--timeout", type=DURATION, default="5m", metavar="DURATION", help="For the whole command. Default: 5m."
)


@contextmanager
def time_limit(duration: str) -> Iterator[None]:
    """Ends the process when the time is up, so use it only around work that writes nothing."""
    from gitops.config.duration import parse_duration
    from gitops.source.cache_slot import discard_passing
    from gitops.source.git.process import kill_running

    def expire(*_: object) -> None:
        # An exception could be swallowed by whichever finaliser or import happens to be running.
        kill_running()
        discard_passing()
        report(GitopsError(f"timed out after {duration}", hint="allow more with --timeout"))
        os._exit(EXIT_ERROR)

    signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, max(parse_duration(duration), 0))
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
