"""`gitops images`: list the images of manifests, pin them, or write a lock."""

import gc
import os
from typing import TYPE_CHECKING, Unpack

import click

from gitops.cli.groups import HintingGroup, examples
from gitops.cli.options.common import Command, output_option, report_option
from gitops.cli.options.config import config_option
from gitops.cli.options.helm import HelmOptions, expander_of, helm_options
from gitops.cli.options.images import rules_option
from gitops.cli.options.kustomize import folder_if_kustomization
from gitops.cli.options.repository import PreviewOptions, preview_inputs, repository_options

if TYPE_CHECKING:
    from gitops.render.releases.expansion import Expander
    from gitops.render.steps.pinning import Pinning
    from gitops.render.walk import Outcome


class _ListOptions(PreviewOptions, HelmOptions):
    pass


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

    Each command takes one folder: a Flux root, a kustomization or plain manifests. Or it takes files, with -
    for stdin, which is the default.
    """
    gc.disable()


@command.command("list")
@report_option
@helm_options
@_input_options
def list_images(paths: tuple[str, ...], output: str, **options: Unpack[_ListOptions]) -> int:
    """Show each image and where it is used. No registry is contacted."""
    from gitops.cli.output import built
    from gitops.cli.output import images as image_output

    pinning, outcomes = _render(paths, options, expander_of(options), pin=False)
    image_output.print_uses(image_output.uses_in(outcomes, pinning), output)
    return built.report_problems(outcomes)


@command.command("resolve")
@output_option("yaml", "json")
@_input_options
def resolve(paths: tuple[str, ...], output: str, **options: Unpack[PreviewOptions]) -> int:
    """Print the objects with their images pinned."""
    from gitops.cli.output import built

    _, outcomes = _render(paths, options, None, pin=True)
    built.print_objects(outcomes, output)
    return built.report_problems(outcomes)


@command.command("lock")
@click.option(
    "--format",
    "form",
    type=click.Choice(["kbld", "imgpkg"]),
    default="kbld",
    help="The lock's format. Default: kbld.",
)
@_input_options
def lock(paths: tuple[str, ...], form: str, **options: Unpack[PreviewOptions]) -> int:
    """Print each image's digest as a lock. With it, --lock pins the same and asks no registry."""
    from gitops.cli.output import built
    from gitops.cli.output import images as image_output

    pinning, outcomes = _render(paths, options, None, pin=True)
    text = "" if any(one.errors for one in outcomes) else image_output.lock_of(outcomes, pinning, form)
    click.echo(text, nl=False)
    return built.report_problems(outcomes)


def _render(
    given: tuple[str, ...], options: PreviewOptions, expander: "Expander | None", *, pin: bool
) -> "tuple[Pinning, list[Outcome]]":
    from gitops.render.discovery.checkout import open_checkout
    from gitops.render.loose import STDIN, render_loose
    from gitops.render.repository import Repository
    from gitops.render.walk import Outcome, render_all

    paths = list(map(folder_if_kustomization, given))
    options["resolve_images"] = True  # These commands have no such flag: it is what they are for.
    if not paths and os.isatty(0):
        raise click.UsageError("give a PATH, or pipe manifests in")
    if not any(map(os.path.isdir, paths)):
        if expander:
            raise click.UsageError("--helm needs a folder, in which the releases' sources are found")
        pinning, rendered = preview_inputs(options, ()).images, render_loose(paths or [STDIN])
        rendered = pinning.pin(rendered, ()) if pin else rendered
        return pinning, [Outcome(rendered.unit, rendered, [], list(rendered.warnings))]
    if len(paths) > 1:
        raise click.UsageError("give one folder, or files")
    checkout = open_checkout(paths[0], root=options["root"])
    inputs = preview_inputs(options, checkout.urls)
    repository = Repository(checkout.tree, checkout.path, inputs)
    outcomes = render_all(repository, pin=pin)
    return inputs.images, expander.expand(repository, outcomes) if expander else outcomes
