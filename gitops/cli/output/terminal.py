"""Writing a result to stdout."""

import os
from collections.abc import Iterable

import click
import msgspec


def echo_lines(lines: Iterable[str]) -> None:
    click.echo("\n".join(lines), color=False if os.environ.get("NO_COLOR") else None)


def echo_json(document: object) -> None:
    click.echo(msgspec.json.format(msgspec.json.encode(document)))
