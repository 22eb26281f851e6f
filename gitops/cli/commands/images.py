"""`gitops images`: list the images of manifests, pin them, or write a lock."""

import gc
import os
from typing import TYPE_CHECKING, Any

import click

from gitops.cli.groups import HintingGroup, examples
from gitops.cli.options.common import Command, output_option, report_option
from gitops.cli.options.config import config_option
from gitops.cli.options.helm import helm_options, with_releases
from gitops.cli.options.images import rules_option
from gitops.cli.options.repository import preview_inputs, repository_options

if TYPE_CHECKING:
    from gitops.render.steps.pinning import Pinning
    from gitops.render.walk import Outcome


def _input_options(command: Command) -> Command:
    paths = click.argument(
        "paths", metavar="[PATH]...", nargs=-1, type=click.Path(exists=True, allow_dash=True)
    )
    return paths(config_option(rules_option(repository_options(command))))


@click.group(
    "images",
    cls=HintingGroup,
    epilog=examples(
        "gitops images list clusters/prod",
        "gitops images lock clusters/prod > images.lock.yaml",
        "gitops build all clusters/prod --lock images.lock.yaml",
    ),
)
def command() -> None:
    """Find images, and pin them to digests.

    PATH is a Flux root, a kustomization or a folder of manifests; or files, with - for stdin. Default: stdin.
    """
    gc.disable()


@command.command("list")
@report_option
@helm_options
@_input_options
def list_images(output: str, **options: Any) -> int:
    """Show each image and where it is used. No registry is contacted."""
    from gitops.cli.output import built
    from gitops.cli.output import images as image_output

    pinning, outcomes = _render(options, pin=False)
    image_output.print_uses(image_output.uses_in(outcomes, pinning), output)
    return built.report_problems(outcomes)


@command.command("resolve")
@output_option("yaml", "json")
@_input_options
def resolve(output: str, **options: Any) -> int:
    """Print the objects with their images pinned."""
    from gitops.cli.output import built

    _, outcomes = _render(options, pin=True)
    built.print_objects(outcomes, output)
    return built.report_problems(outcomes)


@command.command("lock")
@click.option(
    "--format", "form", type=click.Choice(["kbld", "imgpkg"]), default="kbld", help="Default: kbld."
)
@_input_options
def lock(form: str, **options: Any) -> int:
    """Print a lock. With it, --lock pins the same digests and asks no registry."""
    from gitops.cli.output import built
    from gitops.cli.output import images as image_output

    pinning, outcomes = _render(options, pin=True)
    text = "" if any(one.errors for one in outcomes) else image_output.lock_of(outcomes, pinning, form)
    click.echo(text, nl=False)
    return built.report_problems(outcomes)


def _render(options: dict[str, Any], *, pin: bool) -> "tuple[Pinning, list[Outcome]]":
    from gitops.kustomize import KUSTOMIZATION_FILES
    from gitops.render.discovery.checkout import open_checkout
    from gitops.render.loose import STDIN, render_loose
    from gitops.render.repository import Repository
    from gitops.render.walk import Outcome, render_all

    paths, options = options["paths"], options | {"resolve_images": True}
    paths = [
        os.path.dirname(one) or "." if os.path.basename(one) in KUSTOMIZATION_FILES else one for one in paths
    ]
    if not paths and os.isatty(0):
        raise click.UsageError("give a PATH, or pipe manifests in")
    if not any(map(os.path.isdir, paths)):
        if options.get("helm"):
            raise click.UsageError("--helm needs a folder, in which the releases' sources are found")
        pinning, rendered = preview_inputs(options, ()).images, render_loose(paths or [STDIN])
        rendered = pinning.pin(rendered, ()) if pin else rendered
        return pinning, [Outcome(rendered.unit, rendered, [], list(rendered.warnings))]
    if len(paths) > 1:
        raise click.UsageError("give one folder, or files")
    checkout = open_checkout(paths[0], root=options["root"])
    inputs = preview_inputs(options, checkout.urls)
    repository = Repository(checkout.tree, checkout.path, inputs)
    return inputs.images, with_releases(options, repository, render_all(repository, pin=pin))
