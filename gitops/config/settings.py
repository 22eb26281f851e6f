"""Every setting, with its type and its default."""

from typing import Literal

from gitops.config.duration import parse_duration
from gitops.manifest.typed import Record

API_VERSION = "config.gitops/v1"
KIND = "ReconcilerConfig"

LogLevel = Literal["debug", "info", "warning", "error"]


class Ref(Record, frozen=True):
    """A commit wins over a tag, and a tag over a branch. With none, the repository's default branch."""

    branch: str | None = None
    tag: str | None = None
    commit: str | None = None


class Source(Record, frozen=True):
    url: str
    ref: Ref = Ref()
    path: str = "."


class Scheduling(Record, frozen=True):
    repeat_interval: str = "1m"
    begin_immediately: bool = True

    @property
    def repeat_seconds(self) -> float:
        return parse_duration(self.repeat_interval)


class Sync(Record, frozen=True):
    mode: Literal["apply", "observe"] = "apply"


class ReconcilerConfig(Record, frozen=True):
    """Only a command that follows a repository needs `source`."""

    api_version: str = API_VERSION
    kind: str = KIND
    source: Source | None = None
    scheduling: Scheduling = Scheduling()
    log_level: LogLevel = "info"
    sync: Sync = Sync()
