"""The parts of the process that look on: endpoints, metrics, notifications. None can stop a sync."""

from collections.abc import Sequence
from typing import Protocol

from gitops.config.settings import ReconcilerConfig
from gitops.sync.instance import Instance
from gitops.sync.reporting.journal import News
from gitops.sync.reporting.report import Report
from gitops.sync.reporting.status import Run, Status


class View(Protocol):
    """The running instance, as any thread may use it."""

    instance: Instance

    @property
    def config(self) -> ReconcilerConfig:
        """The last good settings, or the defaults until there are any."""

    @property
    def has_settings(self) -> bool: ...

    @property
    def is_leader(self) -> bool: ...

    @property
    def is_ready(self) -> bool:
        """It has settings, and has learnt from the cluster whether it leads."""

    @property
    def is_stuck(self) -> bool: ...

    @property
    def settings_are_valid(self) -> bool: ...

    def status(self) -> Status:
        """On a replica that stands by, this asks the cluster."""

    def trigger(self) -> None:
        """Ask for a sync, of whichever replica leads. Raises `GitopsError` when the leader cannot be told."""

    def read_secret(self, name: str) -> dict[str, bytes]:
        """From the instance's namespace, afresh. Raises `GitopsError`."""


class Attachment:
    """An error that a method raises is logged. None may block for long."""

    def maintain(self) -> None:
        """Every few seconds, on the main thread: follow `View.config`, and try again what has failed."""

    def ran(self, run: Run, report: Report | None) -> None:
        """After each sync. There is no report when it ended early."""

    def announce(self, news: Sequence[News]) -> None:
        """What has become an Event, from any thread."""

    def close(self) -> None:
        pass
