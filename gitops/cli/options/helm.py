"""`--helm`, and the options that say how helm is run."""

from typing import TYPE_CHECKING, TypedDict

import click

from gitops.cli.options.common import Command, with_options

if TYPE_CHECKING:
    from gitops.helm.inflation import Inflater
    from gitops.render.releases.expansion import Expander
    from gitops.render.repository import Repository
    from gitops.render.walk import Outcome


class HelmProgramOptions(TypedDict):
    helm_command: str
    helm_kube_version: str
    helm_api_versions: tuple[str, ...]


class HelmOptions(HelmProgramOptions):
    helm: bool


_PROGRAM_OPTIONS = (
    click.option("--helm-command", default="helm", metavar="PROGRAM", help="The helm program to run."),
    click.option(
        "--helm-kube-version", default="", metavar="VERSION", help="The Kubernetes version that charts see."
    ),
    click.option(
        "--helm-api-versions",
        multiple=True,
        metavar="GROUP/VERSION",
        help="An API that charts see, beside the built-in ones. Repeatable.",
    ),
)


def helm_program_options(command: Command) -> Command:
    return with_options(command, _PROGRAM_OPTIONS)


def helm_options(command: Command) -> Command:
    flag = click.option("--helm", is_flag=True, help="Fetch and render the chart of each HelmRelease too.")
    return flag(helm_program_options(command))


def inflater_of(options: HelmProgramOptions) -> "Inflater":
    from gitops.helm.inflation import Inflater
    from gitops.helm.program import Helm

    return Inflater(Helm(options["helm_command"]), options["helm_kube_version"], options["helm_api_versions"])


def expander_of(options: HelmOptions) -> "Expander | None":
    if not options["helm"]:
        return None
    from gitops.helm.program import Helm
    from gitops.render.releases.expansion import Expander

    return Expander(Helm(options["helm_command"]), options["helm_kube_version"], options["helm_api_versions"])


def with_releases(
    options: HelmOptions, repository: "Repository", outcomes: "list[Outcome]"
) -> "list[Outcome]":
    expander = expander_of(options)
    return expander.expand(repository, outcomes) if expander else outcomes
