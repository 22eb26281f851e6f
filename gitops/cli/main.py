"""The entry point: finds the command, and turns failures into messages and exit statuses."""

import gc
import importlib
import io
import os
import sys

import click

from gitops import __version__
from gitops.cli import commands
from gitops.cli.groups import HintingGroup, examples
from gitops.manifest.errors import GitopsError

EXIT_DIFFERENT = 1
EXIT_ERROR = 2
EXIT_INTERRUPTED = 130
EXIT_BROKEN_PIPE = 141

_SECTIONS = {
    "Preview a repository": ("build", "diff", "explain", "check", "images", "kustomize"),
    "Apply it": ("sync", "run", "install", "webhook"),
    "See and steer an instance": ("status", "reconcile", "suspend", "resume", "prune"),
}
# What users of flux and kubectl type first.
_KNOWN_ELSEWHERE = {
    "apply": "sync",
    "bootstrap": "install",
    "get": "status",
    "help": "--help",
    "trace": "explain",
    "tree": "build all",
    "version": "--version",
}


class LazyGroup(HintingGroup):
    """Only the command that runs is imported."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        files = os.listdir(commands.__path__[0])
        return sorted(name.removesuffix(".py") for name in files if name.endswith(".py") and name[0] != "_")

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{commands.__name__}.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # As under `| head`. click would exit with 1, which means "differences".
            os._exit(EXIT_BROKEN_PIPE)

    def hint(self, ctx: click.Context, word: str) -> str | None:
        if word in _KNOWN_ELSEWHERE:
            return f"try `gitops {_KNOWN_ELSEWHERE[word]}`"
        return super().hint(ctx, word)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        found = {name: self.get_command(ctx, name) for name in self.list_commands(ctx)}
        width = max(map(len, found))
        rows = {name: (name.ljust(width), it.get_short_help_str(80)) for name, it in found.items() if it}
        sections = {title: [rows.pop(name) for name in names] for title, names in _SECTIONS.items()}
        for title, section in {**sections, "More": list(rows.values())}.items():
            with formatter.section(title):
                formatter.write_dl(section)


@click.group(
    cls=LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog=examples(
        "gitops build all clusters/prod",
        "gitops diff all clusters/prod --base main",
        "gitops sync --sandbox clusters/prod",
    ),
)
@click.version_option(__version__, prog_name="gitops")
def gitops() -> None:
    """Preview a Flux or kustomize repository, and keep a cluster in step with it.

    A unit is a cluster's root path, or a Flux Kustomization below it. An instance is a named reconciler with
    its own state. The exit status is 0 for success, 1 for differences or violations, and 2 for an error.
    """


def report(error: GitopsError) -> None:
    click.echo(f"error: {error}", err=True)


def _report_usage(error: click.UsageError) -> None:
    if ctx := error.ctx:
        click.echo(f"{ctx.get_usage()}\nTry `{ctx.command_path} --help`.\n", err=True)
    message = error.format_message()
    report(GitopsError(message[:1].lower() + message[1:]))


def _report_crash(error: Exception) -> None:
    """Python would exit with 1, which means "differences", and show a text that may quote a secret."""
    import traceback

    frames = "".join(traceback.format_tb(error.__traceback__))
    click.echo(f"Traceback (most recent call last):\n{frames}", err=True, nl=False)
    report(GitopsError(f"internal error: {type(error).__name__}"))


def _buffer_stdout() -> None:
    """Under PYTHONUNBUFFERED, a write that fills the disk is cut short with no error."""
    if sys.stdout and isinstance(raw := sys.stdout.buffer, io.FileIO):
        sys.stdout = io.TextIOWrapper(io.BufferedWriter(raw), sys.stdout.encoding, sys.stdout.errors)


def _insist_on_utf8() -> None:
    """A name in a manifest or a `.sourceignore` is UTF-8, and must find its file in any locale."""
    if sys.getfilesystemencoding() != "utf-8":
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])


def main() -> None:
    _insist_on_utf8()
    _buffer_stdout()
    try:
        status = gitops.main(prog_name="gitops", standalone_mode=False)
    except GitopsError as error:
        report(error)
        status = EXIT_ERROR
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        status = EXIT_ERROR
    except click.UsageError as error:
        _report_usage(error)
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
    except Exception as error:
        _report_crash(error)
        status = EXIT_ERROR
    gc.freeze()  # The collection at exit would walk all that was imported and built.
    sys.exit(status)
