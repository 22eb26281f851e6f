"""The entry point: finds the command, and turns failures into messages and exit statuses."""

import importlib
import os
import sys

import click

from gitops import __version__
from gitops.cli import commands
from gitops.manifest.errors import GitopsError

EXIT_DIFFERENT = 1
EXIT_ERROR = 2
EXIT_INTERRUPTED = 130


class LazyGroup(click.Group):
    """Only the command that runs is imported."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        files = os.listdir(commands.__path__[0])
        return sorted(name.removesuffix(".py") for name in files if not name.startswith("_"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{commands.__name__}.{cmd_name}").command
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
    except OSError as error:  # such as a full disk under stdout
        report(
            GitopsError(": ".join(filter(None, map(str, (error.filename or "", error.strerror or error)))))
        )
        os._exit(EXIT_ERROR)  # An ordinary exit would try that write again.
    except MemoryError:
        report(GitopsError("out of memory"))
        status = EXIT_ERROR
    except click.Abort:
        status = EXIT_INTERRUPTED
    sys.exit(status)
