"""The settings as a ConfigMap holds them."""

from typing import NamedTuple

from gitops.cluster.client import Client
from gitops.cluster.resources import CONFIG_MAPS
from gitops.config.loader import ConfigText
from gitops.manifest.errors import GitopsError

KEY = "config.yaml"


class ConfigMapName(NamedTuple):
    namespace: str
    name: str


def read_config_map(client: Client, config_map: ConfigMapName) -> ConfigText:
    """Lines in messages count from the start of the key's text."""
    namespace, name = config_map
    label = f"ConfigMap {namespace}/{name}"
    body = client.get(CONFIG_MAPS, namespace, name)
    if body is None:
        raise GitopsError(f"{label} does not exist")
    text = (body.get("data") or {}).get(KEY)
    if text is None:
        raise GitopsError(f"{label} has no key {KEY}")
    return ConfigText(text.encode(), f"{label} {KEY}")
