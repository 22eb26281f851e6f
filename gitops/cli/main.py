"""The entry point: finds the command, and turns failures into messages and exit statuses."""

import importlib
import sys

import click

from gitops import __version__
from gitops.manifest.errors import GitopsError

EXIT_DIFFERENT = 1
EXIT_ERROR = 2
EXIT_INTERRUPTED = 130

# Each is a module here that defines `command`. Only the one that runs is imported.
COMMANDS = ("build", "diff", "explain", "kustomize", "run", "sandbox", "sync")


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"gitops.cli.{cmd_name}").command
        return command


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="gitops")
def gitops() -> None:
    """Preview a Flux or kustomize repository, and keep a cluster in step with it."""


def report(error: GitopsError) -> None:
    click.echo(f"error: {error}", err=True)


def main() -> None:
    try:
        status = gitops.main(prog_name="gitops", standalone_mode=False)
    except GitopsError as error:
        report(error)
        status = EXIT_ERROR
    except click.ClickException as error:
        error.show()
        status = EXIT_ERROR
    except click.Abort:
        status = EXIT_INTERRUPTED
    sys.exit(status)
