"""The options that say how images are pinned."""

from typing import TYPE_CHECKING, TypedDict

import click

from gitops.cli.options.common import DEFAULT_NAMESPACE, Command
from gitops.cli.options.config import config_option, config_text
from gitops.cli.options.types import ANY_PATH
from gitops.manifest.errors import GitopsError, Location

if TYPE_CHECKING:
    from gitops.images.rulebook import RuleSource
    from gitops.render.steps.pinning import ImageSettings

resolve_option = click.option(
    "--resolve-images", is_flag=True, help="Pin images to digests, even with no image rules."
)
rules_option = click.option(
    "--image-rules",
    "--lock",
    multiple=True,
    type=ANY_PATH,
    metavar="FILE",
    help="A kbld Config, or a lock in kbld's or imgpkg's format. Repeatable.",
)


class ImageOptions(TypedDict):
    config: str | None
    resolve_images: bool
    image_rules: tuple[str, ...]


def image_options(command: Command) -> Command:
    return config_option(resolve_option(rules_option(command)))


def image_settings(options: ImageOptions, namespace: str = DEFAULT_NAMESPACE) -> "ImageSettings":
    from gitops.render.steps.pinning import ImageSettings

    if not (options["config"] or options["resolve_images"] or options["image_rules"]):
        return ImageSettings()
    from gitops.config.loader import load_config
    from gitops.config.settings import ReconcilerConfig

    text = config_text(options["config"]) if options["config"] else None
    config = load_config(text) if text else ReconcilerConfig()
    config = config.resolving_images() if options["resolve_images"] else config
    return ImageSettings.of(config, namespace)._replace(
        locate=text.locate if text else None,
        locks=[source for file in options["image_rules"] for source in _read_rules(file)],
    )


def _read_rules(file: str) -> "list[RuleSource]":
    from functools import partial

    from gitops.images.rulebook import read_image_config
    from gitops.manifest.kbld import is_image_config
    from gitops.manifest.yaml import read_documents
    from gitops.render.loose import read_file
    from gitops.render.units.unit import field_location

    content, sources = read_file(file), []
    for body, line in read_documents(content, file):
        if not is_image_config(body):
            raise GitopsError("this is no kbld Config and no ImagesLock", location=Location(file, line))
        sources.append(read_image_config(body, partial(field_location, Location(file, line), content)))
    if not sources:
        raise GitopsError("the file holds no rules", location=Location(file))
    return sources
