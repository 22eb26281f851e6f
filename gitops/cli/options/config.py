"""`--config`: the settings' document, for commands that can do without one."""

from typing import TYPE_CHECKING

import click

from gitops.cli.options.types import ANY_PATH

if TYPE_CHECKING:
    from gitops.config.settings import ReconcilerConfig

config_option = click.option(
    "--config", type=ANY_PATH, metavar="FILE", help="The settings, as `gitops run` takes them."
)


def config_of(file: str | None) -> "ReconcilerConfig":
    from gitops.config.loader import ConfigText, load_config
    from gitops.config.settings import ReconcilerConfig

    return load_config(ConfigText.from_file(file)) if file else ReconcilerConfig()
