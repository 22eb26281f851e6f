"""`--helm`, and the options that say how helm is run."""

from typing import TYPE_CHECKING, Any

import click

from gitops.cli.options.common import Command, with_options

if TYPE_CHECKING:
    from gitops.helm.inflation import Inflater
    from gitops.render.releases.expansion import Expander
    from gitops.render.repository import Repository
    from gitops.render.walk import Outcome

_PROGRAM_OPTIONS = (
    click.option("--helm-command", default="helm", metavar="PROGRAM", help="The helm program to run."),
    click.option(
        "--helm-kube-version", default="", metavar="VERSION", help="The Kubernetes that charts see."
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
    """The arguments that `with_releases` takes."""
    flag = click.option("--helm", is_flag=True, help="Fetch and render the chart of each HelmRelease too.")
    return flag(helm_program_options(command))


def inflater_of(options: dict[str, Any]) -> "Inflater | None":
    if not options["enable_helm"]:
        return None
    from gitops.helm.inflation import Inflater
    from gitops.helm.program import Helm

    return Inflater(Helm(options["helm_command"]), options["helm_kube_version"], options["helm_api_versions"])


def expander_of(options: dict[str, Any]) -> "Expander | None":
    if not options.get("helm"):
        return None
    from gitops.helm.program import Helm
    from gitops.render.releases.expansion import Expander

    return Expander(Helm(options["helm_command"]), options["helm_kube_version"], options["helm_api_versions"])


def with_releases(
    options: dict[str, Any], repository: "Repository", outcomes: "list[Outcome]"
) -> "list[Outcome]":
    expander = expander_of(options)
    return expander.expand(repository, outcomes) if expander else outcomes
