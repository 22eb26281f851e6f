"""`gitops diff`: what would change, against a commit or against the cluster."""

import gc
from typing import Any

import click

from gitops.cli.options import Command
from gitops.cli.repository_options import preview_inputs, preview_options
from gitops.cli.server_options import server_options
from gitops.cli.time_limit import time_limit, timeout_option
from gitops.cli.unit_options import open_unit, unit_options


def _diff_options(command: Command) -> Command:
    options = (
        click.option(
            "--base", metavar="REF", help="Compare with this commit, offline. Default: with the cluster."
        ),
        click.option(
            "-o",
            "--output",
            type=click.Choice(["text", "markdown", "json"]),
            default="text",
            show_default=True,
        ),
        click.option(
            "--decrypt",
            is_flag=True,
            help="Compare encrypted values too, with your sops keys. None is shown.",
        ),
        timeout_option,
        server_options,
        preview_options,
    )
    for option in reversed(options):
        command = option(command)
    return command


@click.group("diff")
def command() -> None:
    """Show what would change, field by field.

    The exit status is 0 for no difference, 1 for differences and 2 for an error.
    """
    gc.disable()


@command.command("all")
@click.argument("path", default=".")
@_diff_options
def diff_all(path: str, **options: Any) -> int:
    """Compare every unit under the root PATH."""
    from gitops.cli.diff_output import print_comparison
    from gitops.render.checkout import open_checkout
    from gitops.review.commits import compare_all

    with time_limit(options["timeout"]):
        checkout = open_checkout(path, root=options["root"])
        found = compare_all(checkout, options["base"], preview_inputs(options, checkout.urls))
    return print_comparison(
        found.differences, errors=found.errors, warnings=found.warnings, output=options["output"]
    )


@command.command("kustomization")
@unit_options
@_diff_options
def diff_kustomization(**options: Any) -> int:
    """Compare the Flux Kustomization NAME. It is found as by `gitops build kustomization`."""
    from gitops.cli.diff_output import print_comparison
    from gitops.review.commits import compare_unit

    with time_limit(options["timeout"]):
        checkout, request = open_unit(options, None)
        inputs = preview_inputs(options, checkout.urls)
        found = compare_unit(checkout, options["base"], inputs, request, recursive=options["recursive"])
    return print_comparison(
        found.differences, errors=found.errors, warnings=found.warnings, output=options["output"]
    )


command.add_command(
    click.Command("ks", callback=diff_kustomization.callback, params=diff_kustomization.params, hidden=True)
)
