"""`gitops build`: print what a sync would apply."""

import gc
from typing import Any

import click

from gitops.cli.repository_options import preview_inputs, preview_options


@click.group("build")
def command() -> None:
    """Print the objects that a repository renders."""


@command.command("all")
@click.argument("path", default=".")
@click.option("-o", "--output", type=click.Choice(["yaml", "json"]), default="yaml", help="Default: yaml.")
@click.option("--output-dir", metavar="DIR", help="Write NAMESPACE/NAME.yaml for each unit.")
@preview_options
def build_all(path: str, output: str, output_dir: str | None, root: str | None, **options: Any) -> int:
    """Build every unit under the root PATH, in dependency order.

    A unit that fails is reported while the rest is printed, and the exit status is 2.
    """
    from gitops.cli import built
    from gitops.render.checkout import open_checkout
    from gitops.render.repository import Repository
    from gitops.render.walk import render_all

    gc.disable()
    if output_dir and output != "yaml":
        raise click.UsageError("--output-dir writes YAML only")
    checkout = open_checkout(path, root=root)
    outcomes = render_all(Repository(checkout.tree, checkout.path, preview_inputs(options, checkout.urls)))
    if output_dir:
        built.write_folder(outcomes, output_dir)
    else:
        built.print_objects(outcomes, output)
    return built.report_problems(outcomes)
