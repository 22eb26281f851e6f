"""The types of options' values."""

from typing import Any

import click

from gitops.manifest.errors import GitopsError


class _NotEmpty(click.types.StringParamType):
    """An unset shell variable must not stand for the default cluster, branch or settings."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if value == "" and param:
            name = param.opts[-1] if isinstance(param, click.Option) else "a path"
            raise click.UsageError(f"{name} is empty", ctx)
        return str(value)


class _AnyPath(_NotEmpty):
    """A shell completes it. Whoever reads the path reports what is wrong with it."""

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> list[Any]:
        return click.Path().shell_complete(ctx, param, incomplete)


class _Duration(click.types.StringParamType):
    """Checked, and left as it was written, for messages."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        from gitops.config.duration import parse_duration

        try:
            parse_duration(value)
        except GitopsError as error:
            raise error.at(None, param.opts[-1] if param else None) from None
        return str(value)


TEXT, ANY_PATH, DURATION = _NotEmpty(), _AnyPath(), _Duration()
FOLDER = click.Path(exists=True, file_okay=False)
FILE = click.Path(exists=True, dir_okay=False)
