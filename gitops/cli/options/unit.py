"""What a command works on: a root path, or the one Kustomization that flux's options choose."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from gitops.cli.options.common import Command, with_options
from gitops.cli.options.repository import PreviewOptions, preview_inputs
from gitops.cli.options.types import FILE, FOLDER
from gitops.manifest.errors import GitopsError

if TYPE_CHECKING:
    from gitops.render.discovery.checkout import Checkout
    from gitops.render.discovery.selecting import Request
    from gitops.render.supply.live import LiveInputs

entry_option = click.option(
    "--from", "entry", type=FOLDER, metavar="PATH", help="The cluster's root path. Default: found by search."
)

_OPTIONS = (
    click.argument("name"),
    click.option(
        "-n",
        "--namespace",
        default="flux-system",
        envvar="FLUX_SYSTEM_NAMESPACE",
        metavar="NAME",
        help="Its namespace. Default: $FLUX_SYSTEM_NAMESPACE, or flux-system.",
    ),
    click.option("--path", type=FOLDER, metavar="DIR", help="The folder to build. Default: its spec.path."),
    click.option(
        "--kustomization-file", type=FILE, help="The file that declares it. Default: found by search."
    ),
    entry_option,
    click.option("-r", "--recursive", is_flag=True, help="Also the Kustomizations that it declares."),
)


class UnitOptions(PreviewOptions):
    name: str
    path: str | None
    kustomization_file: str | None
    entry: str | None
    recursive: bool


def unit_options(command: Command) -> Command:
    return with_options(command, _OPTIONS)


def open_unit(options: UnitOptions, namespace: str, live: "LiveInputs | None") -> "tuple[Checkout, Request]":
    from gitops.render.discovery.checkout import open_surroundings
    from gitops.render.discovery.selecting import Request
    from gitops.render.units.unit import UnitId

    checkout = open_surroundings(options["entry"] or options["path"], root=options["root"])
    path, entry = (given and checkout.tree.path_of(given) for given in (options["path"], options["entry"]))
    unit_id = UnitId(namespace, options["name"])
    if file := options["kustomization_file"]:
        on_disk = Path(file).resolve()
        file = checkout.tree.path_of(on_disk) if on_disk.is_relative_to(checkout.tree.root) else str(on_disk)
    return checkout, Request(unit_id, file, path, entry, live.kustomization if live else None)


def open_root(path: str | None, options: PreviewOptions) -> "Checkout":
    """PATH. Without it, the working directory, or from the top of a repository its one cluster."""
    from gitops.render.discovery.checkout import open_checkout, open_surroundings
    from gitops.render.discovery.finding import entry_points
    from gitops.render.discovery.roots import listed, without_idle_apps
    from gitops.render.sources.scan import has_kustomization

    here = open_checkout(path or ".", root=options["root"])
    if path or here.path != "." or has_kustomization(here.tree, "."):
        return here
    around = open_surroundings(None, root=options["root"])
    roots = [one.root.path for one in entry_points(around.tree, preview_inputs(options, around.urls))]
    if not roots or "." in map(around.tree.label, roots):
        return here
    roots = without_idle_apps(around.tree, roots)
    if len(roots) > 1:
        raise GitopsError(
            f"there are several root paths: {listed(around.tree, roots)}", hint="give one as PATH"
        )
    click.echo(f"root path: {around.tree.label(roots[0])}", err=True)
    return around._replace(path=roots[0])
