"""The one way from text to settings, wherever the text came from."""

import posixpath
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, Self

from gitops.config.duration import parse_duration
from gitops.config.settings import API_VERSION, KIND, ReconcilerConfig
from gitops.manifest.errors import GitopsError, Location
from gitops.manifest.limits import MAX_CONFIG_BYTES
from gitops.manifest.objects import mapping_at, path_text
from gitops.manifest.typed import decode
from gitops.manifest.yaml import find_line, read_documents

MIN_INTERVAL_SECONDS = 0.1

_DURATIONS = (
    ("scheduling", "repeatInterval"),
    ("sync", "cleanup", "delayOnSuccess"),
    ("sync", "cleanup", "delayOnFailure"),
    ("http", "stuckAfter"),
)


class ConfigText(NamedTuple):
    """The document as it was written. `file` is how messages name it."""

    data: bytes
    file: str

    @classmethod
    def from_file(cls, file: str) -> Self:
        try:
            with open(file, "rb") as stream:
                data = stream.read(MAX_CONFIG_BYTES + 1)
        except OSError as error:
            raise GitopsError(f"cannot read {file}: {error.strerror}") from error
        if len(data) > MAX_CONFIG_BYTES:
            raise GitopsError(f"{file} is larger than the limit of {MAX_CONFIG_BYTES >> 20} MiB")
        return cls(data, file)

    def locate(self, path: Sequence[str | int]) -> Location:
        return Location(self.file, find_line(self.data, path))

    @contextmanager
    def checking(self, *path: str) -> Iterator[None]:
        """Blame the setting at `path` for an error raised inside."""
        try:
            yield
        except GitopsError as error:
            raise error.at(self.locate(path), path_text(path)) from None


def load_config(text: ConfigText) -> ReconcilerConfig:
    """Absent keys take their defaults, and unknown ones are errors."""
    documents = read_documents(text.data, text.file)
    if len(documents) > 1:
        raise GitopsError(
            "the settings must be one document", location=Location(text.file, documents[1].line)
        )
    fields = documents[0].value if documents else {}
    if isinstance(fields, dict):
        # First, because in another kind or version of document every other field would be unknown.
        for name, expected in (("kind", KIND), ("apiVersion", API_VERSION)):
            if fields.get(name, expected) != expected:
                raise GitopsError(f"{name} must be {expected}", location=text.locate([name]))
        for path in _DURATIONS:
            # Before the types, since a bare number lacks its unit, which says more than that it is not text.
            if type(written := mapping_at(fields, *path[:-1]).get(path[-1])) in (int, float, str):
                with text.checking(*path):
                    if parse_duration(str(written)) < 0:
                        raise GitopsError("must not be negative")
    config = decode(fields, ReconcilerConfig, text.locate)
    with text.checking("scheduling", "repeatInterval"):
        if config.scheduling.repeat_seconds < MIN_INTERVAL_SECONDS:
            raise GitopsError(f"must be at least {MIN_INTERVAL_SECONDS * 1000:g}ms")
    with text.checking("source", "path"):
        if config.source and posixpath.normpath(config.source.path).split("/")[0] == "..":
            raise GitopsError("leaves the repository", hint="write it from the top of the repository")
    return config
