"""The options that say how a repository on disk is read."""

from typing import TYPE_CHECKING, NotRequired, TypedDict

import click

from gitops.cli.options.common import DEFAULT_NAMESPACE, Command, with_options
from gitops.cli.options.config import config_of
from gitops.cli.options.images import ImageOptions, image_options, image_settings
from gitops.cli.options.types import FILE, FOLDER
from gitops.cli.options.variables import variables_of
from gitops.manifest.errors import GitopsError

if TYPE_CHECKING:
    from gitops.manifest.objects import ObjectId
    from gitops.manifest.tree import Tree
    from gitops.render.fetching.fetcher import Fetcher
    from gitops.render.supply.inputs import Inputs
    from gitops.render.supply.live import LiveInputs
    from gitops.sops.program import Sops

_SOURCE_OPTIONS = (
    click.option(
        "--root",
        type=FOLDER,
        metavar="DIR",
        help="The repository's root, where units' paths start. Default: the top of the checkout.",
    ),
    click.option(
        "--local-sources",
        multiple=True,
        metavar="KIND/NAMESPACE/NAME=DIR",
        help="The folder that holds another source. Repeat it, or separate with commas.",
    ),
    click.option(
        "--fetch-sources",
        is_flag=True,
        help="Fetch the Git and OCI sources that units name. A sync to a real cluster always does.",
    ),
)
strict_option = click.option(
    "--strict-substitute/--no-strict-substitute",
    default=None,
    help="Whether an unset variable is an error or empty. Default: as in --config, or an error.",
)
_PREVIEW_OPTIONS = (
    click.option(
        "--var",
        multiple=True,
        metavar="NAME=VALUE",
        help="A variable that the repository does not set. Repeatable.",
    ),
    click.option("--var-file", multiple=True, type=FILE, help="A file of NAME=VALUE lines. Repeatable."),
    strict_option,
    click.option(
        "--ignore-paths",
        multiple=True,
        metavar="PATTERNS",
        help="Files to leave out, in .gitignore syntax, separated by commas.",
    ),
)


class SourceOptions(TypedDict):
    root: str | None
    local_sources: tuple[str, ...]
    fetch_sources: bool


class PreviewOptions(SourceOptions, ImageOptions):
    var: tuple[str, ...]
    var_file: tuple[str, ...]
    strict_substitute: bool | None
    ignore_paths: tuple[str, ...]
    decrypt: NotRequired[bool]  # Each command that has it says what it shows.


def source_options(command: Command) -> Command:
    return with_options(command, _SOURCE_OPTIONS)


def preview_options(command: Command) -> Command:
    return repository_options(image_options(command))


def repository_options(command: Command) -> Command:
    """`preview_options`, but for those about images."""
    return source_options(with_options(command, _PREVIEW_OPTIONS))


def is_strict(flag: bool | None, config: str | None) -> bool:
    if flag is not None:
        return flag
    return config_of(config).sync.strict_substitute if config else True


def local_trees(local_sources: tuple[str, ...]) -> "dict[ObjectId, Tree]":
    from gitops.manifest.objects import ObjectId
    from gitops.render.units.unit import SOURCE_GROUP
    from gitops.source.folder import FolderTree

    trees: dict[ObjectId, Tree] = {}
    for pair in _listed(local_sources):
        source, _, folder = pair.partition("=")
        if source.count("/") != 2 or not folder:
            raise GitopsError(f"--local-sources {pair}: expected KIND/NAMESPACE/NAME=DIR")
        trees[ObjectId(SOURCE_GROUP, *source.split("/"))] = FolderTree(
            str(FOLDER.convert(folder, None, None))
        )
    return trees


def preview_inputs(
    options: PreviewOptions,
    urls: tuple[str, ...],
    live: "LiveInputs | None" = None,
    namespace: str = DEFAULT_NAMESPACE,
) -> "Inputs":
    from gitops.render.steps.pinning import Pinning
    from gitops.render.supply.inputs import Inputs
    from gitops.source.remote import RemoteBases

    return Inputs(
        cluster=live.variable_source if live else None,
        sops=_own_sops() if options.get("decrypt") else None,
        reveal=bool(options.get("decrypt")),
        variables=variables_of(options["var_file"], options["var"]),
        strict=is_strict(options["strict_substitute"], options["config"]),
        urls=urls,
        sources=local_trees(options["local_sources"]),
        fetcher=_fetcher() if options["fetch_sources"] else None,
        ignore=_listed(options["ignore_paths"]),
        images=Pinning(image_settings(options, namespace)),
        remote=RemoteBases(),
    )


def _own_sops() -> "Sops":
    from gitops.sops.program import Sops

    return Sops()


def _fetcher() -> "Fetcher":
    from gitops.render.fetching.fetcher import Fetcher

    return Fetcher()


def _listed(values: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(item for value in values for item in value.split(",") if item)
