"""`gitops completion`: the script that makes a shell complete commands, options and paths."""

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

from gitops.cli.groups import examples

_SHELLS = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}


@click.command(
    "completion",
    epilog=examples(
        'eval "$(gitops completion bash)"   # in ~/.bashrc',
        'eval "$(gitops completion zsh)"    # in ~/.zshrc, after compinit',
        "gitops completion fish > ~/.config/fish/completions/gitops.fish",
    ),
)
@click.argument("shell", type=click.Choice(list(_SHELLS)))
@click.pass_context
def command(ctx: click.Context, shell: str) -> None:
    """Print the completion script for bash, zsh or fish."""
    click.echo(_SHELLS[shell](ctx.find_root().command, {}, "gitops", "_GITOPS_COMPLETE").source())
