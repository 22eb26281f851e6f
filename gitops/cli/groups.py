"""Groups of commands that answer an unknown word with what to type instead."""

import click

from gitops.manifest.errors import did_you_mean


class HintingGroup(click.Group):
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        word = args[0]
        if ctx.resilient_parsing or word.startswith("-") or self.get_command(ctx, word):
            return super().resolve_command(ctx, args)
        hint = self.hint(ctx, word)
        raise click.UsageError(f"no such command {word!r}" + (f"; {hint}" if hint else ""), ctx)

    def hint(self, ctx: click.Context, word: str) -> str | None:
        return did_you_mean(word, self.list_commands(ctx))


class UnitGroup(HintingGroup):
    """`build` and `diff`, which take `all` or `kustomization`. As in flux, `ks` is short for the latter."""

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return super().get_command(ctx, "kustomization" if cmd_name == "ks" else cmd_name)

    def hint(self, ctx: click.Context, word: str) -> str:
        return f"use `{ctx.command_path} all PATH` or `{ctx.command_path} kustomization NAME`"


def examples(*lines: str) -> str:
    """An epilog. The backspace keeps click from wrapping it."""
    return "\b\nExamples:\n" + "\n".join(f"  {line}" for line in lines)
