"""What the commands that run until they are stopped have in common."""

import signal
from collections.abc import Callable
from contextlib import suppress

import click

from gitops.cli.main import EXIT_ERROR
from gitops.manifest.errors import GitopsError


def until_stopped(serve: Callable[[], None]) -> int:
    """SIGTERM acts as Ctrl-C, and either is a success. A failure to start goes to the JSON log."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        from gitops.process.logs import log_failure, start_logging

        start_logging()
        try:
            serve()
        except GitopsError as error:
            log_failure("cannot start", error)
            return EXIT_ERROR
    return 0


def check_configmap(written: str) -> None:
    parts = written.split("/")
    if len(parts) != 2 or not all(parts):
        raise click.UsageError("--configmap takes NAMESPACE/NAME")
