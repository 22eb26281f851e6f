"""Following the settings in a ConfigMap or in a file. Invalid ones never replace good ones."""

import time
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

from gitops.cluster.client import Client
from gitops.cluster.resources import CONFIG_MAPS
from gitops.config.loader import ConfigText
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import ObjectId, mapping_at

KEY = "config.yaml"
SETTLE_SECONDS = 0.1

Settings = TypeVar("Settings")


class InvalidSettingsError(GitopsError):
    """As opposed to a cluster that cannot be asked, which says nothing about the settings."""


class ConfigMapName(NamedTuple):
    namespace: str
    name: str

    @property
    def id(self) -> ObjectId:
        return ObjectId("", CONFIG_MAPS.kind, *self)

    def read(self, client: Client) -> ConfigText:
        """Lines in messages count from the start of the key's text."""
        label = f"ConfigMap {self.namespace}/{self.name}"
        body = client.get(CONFIG_MAPS, *self)
        if body is None:
            raise InvalidSettingsError(f"{label} does not exist")
        text = mapping_at(body, "data").get(KEY)
        if text is None:
            raise InvalidSettingsError(f"{label} has no key {KEY}")
        return ConfigText(text.encode(), f"{label} {KEY}")


def read_file(file: str) -> ConfigText:
    """By name each time, which follows the kubelet's swap of a symlink as well as an edit in place."""
    try:
        return ConfigText.from_file(file)
    except GitopsError as error:
        raise InvalidSettingsError(error.cause) from None


class SettingsWatch(Generic[Settings]):
    """`current` are the last good settings, and `error` says what is wrong with newer ones."""

    def __init__(self, read: Callable[[], ConfigText], load: Callable[[ConfigText], Settings]) -> None:
        self.current: Settings | None = None
        self.error: GitopsError | None = None
        self._read = read
        self._load = load
        self._text: ConfigText | None = None

    def look(self) -> None:
        """Raises only when the settings could not be asked for."""
        try:
            text = self._read()
            if self.current and text != self._text:
                # An edit in place may be caught half written, and half a document can be a valid one.
                time.sleep(SETTLE_SECONDS)
                if self._read() != text:
                    return
                if not text.data.strip():  # as a failed `generate > config.yaml` leaves it
                    raise InvalidSettingsError(f"{text.file} is empty", hint="write {} to mean the defaults")
        except InvalidSettingsError as error:
            self._text, self.error = None, error
            return
        if text != self._text:
            self._text = text
            try:
                self.current, self.error = self._load(text), None
            except GitopsError as error:
                self.error = error
