"""`gitops config`: write and check settings."""

import sys

import click

from gitops.cli.groups import HintingGroup
from gitops.cli.options.types import ANY_PATH
from gitops.manifest.errors import GitopsError
from gitops.manifest.limits import MAX_CONFIG_BYTES


@click.group("config", cls=HintingGroup)
def command() -> None:
    """Write and check the settings."""


@command.command("default")
def default() -> None:
    """Print every setting with its default and its meaning."""
    from gitops.config.reference import default_document

    click.echo(default_document(), nl=False)


@command.command("validate")
@click.argument("file", type=ANY_PATH)
def validate(file: str) -> None:
    """Check the settings in FILE, or in stdin (-).

    FILE may also hold manifests, with the settings in a ConfigMap.
    """
    from gitops.config.loader import ConfigText
    from gitops.install import validation

    text = ConfigText(_read_stdin(), "stdin") if file == "-" else ConfigText.from_file(file)
    validation.validate(text)
    click.echo(f"{text.file} is valid", err=True)


@command.command("schema")
def schema() -> None:
    """Print the JSON Schema of the settings."""
    from gitops.config.schema import schema_text

    click.echo(schema_text(), nl=False)


def _read_stdin() -> bytes:
    data = sys.stdin.buffer.read(MAX_CONFIG_BYTES + 1)
    if len(data) > MAX_CONFIG_BYTES:
        raise GitopsError(f"stdin is larger than the limit of {MAX_CONFIG_BYTES >> 20} MiB")
    if not data.strip():  # The command before it in the pipe has most likely failed.
        raise GitopsError("stdin is empty")
    return data
