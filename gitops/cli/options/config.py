"""`--config`: the settings' document, for commands that can do without one."""

from functools import cache
from typing import TYPE_CHECKING

import click

from gitops.cli.options.types import ANY_PATH

if TYPE_CHECKING:
    from gitops.config.loader import ConfigText
    from gitops.config.settings import ReconcilerConfig

config_option = click.option(
    "--config", type=ANY_PATH, metavar="FILE", help="The settings, as `gitops run` takes them."
)


@cache
def config_text(file: str) -> "ConfigText":
    """Read once, as it may be a pipe."""
    from gitops.config.loader import ConfigText

    return ConfigText.from_file(file)


def config_of(file: str | None) -> "ReconcilerConfig":
    from gitops.config.loader import load_config
    from gitops.config.settings import ReconcilerConfig

    return load_config(config_text(file)) if file else ReconcilerConfig()
