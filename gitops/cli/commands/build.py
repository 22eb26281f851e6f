"""`gitops build`: print what a sync would apply."""

import gc
from typing import Unpack

import click

from gitops.cli.groups import UnitGroup, examples
from gitops.cli.options.common import ServerOptions, output_option, server_options
from gitops.cli.options.helm import HelmOptions, helm_options, with_releases
from gitops.cli.options.live_inputs import has_a_cluster, live_inputs, names_a_cluster
from gitops.cli.options.repository import PreviewOptions, preview_inputs, preview_options
from gitops.cli.options.time_limit import time_limit, timeout_option
from gitops.cli.options.types import ANY_PATH
from gitops.cli.options.unit import UnitOptions, open_root, open_unit, unit_options

decrypt_option = click.option(
    "--decrypt", is_flag=True, help="Show secret values, decrypted with your sops keys."
)


class _AllOptions(PreviewOptions, HelmOptions, ServerOptions):
    cluster: bool


class _OneOptions(UnitOptions, HelmOptions, ServerOptions):
    dry_run: bool
    timeout: str


@click.group("build", cls=UnitGroup)
def command() -> None:
    """Print the objects that a repository renders."""
    gc.disable()


@command.command(
    "all",
    epilog=examples(
        "gitops build all clusters/prod", "gitops build all clusters/prod --helm --output-dir rendered"
    ),
)
@click.argument("path", type=ANY_PATH, required=False)
@output_option("yaml", "json")
@click.option("--output-dir", type=ANY_PATH, metavar="DIR", help="Write NAMESPACE/NAME.yaml for each unit.")
@decrypt_option
@click.option(
    "--cluster", is_flag=True, help="Read from the cluster the variables that the repository lacks."
)
@helm_options
@server_options
@preview_options
def build_all(path: str | None, output: str, output_dir: str | None, **options: Unpack[_AllOptions]) -> int:
    """Build every unit under the root PATH, in dependency order.

    PATH is the folder that Flux syncs. At the top of a repository with one cluster, it is found by search.
    A unit that fails is reported while the rest is printed, and the exit status is 2. No cluster is
    contacted without --cluster, --kubeconfig or --context.
    """
    from gitops.cli.output import built
    from gitops.render.repository import Repository
    from gitops.render.walk import render_all

    if output_dir and (output != "yaml" or options["decrypt"]):
        raise click.UsageError("--output-dir writes YAML only, and never plaintext")
    checkout = open_root(path, options)
    live = live_inputs(options) if options["cluster"] or names_a_cluster(options) else None
    repository = Repository(checkout.tree, checkout.path, preview_inputs(options, checkout.urls, live))
    outcomes = with_releases(options, repository, render_all(repository))
    if output_dir:
        built.write_folder(outcomes, output_dir)
    else:
        built.print_objects(outcomes, output)
    return built.report_problems(outcomes)


@command.command(
    "kustomization",
    short_help="Build one Flux Kustomization. `ks` is short for this.",
    epilog=examples(
        "gitops build ks apps --dry-run",
        "gitops build ks apps --path apps/prod --kustomization-file apps.yaml",
    ),
)
@unit_options
@click.option("--dry-run", is_flag=True, help="Contact no cluster.")
@output_option("yaml", "json")
@decrypt_option
@timeout_option
@helm_options
@server_options
@preview_options
def build_kustomization(namespace: str, output: str, **options: Unpack[_OneOptions]) -> int:
    """Build the Flux Kustomization NAME, as `flux build kustomization` does.

    It is looked up in the repository, with its parents' patches, and else in the cluster.
    """
    from gitops.cli.output import built
    from gitops.render.discovery.selecting import select
    from gitops.render.walk import render_tree

    with time_limit(options["timeout"]):
        live = live_inputs(options) if has_a_cluster(options) and not options["dry_run"] else None
        checkout, request = open_unit(options, namespace, live)
        repository, unit = select(request, checkout.tree, preview_inputs(options, checkout.urls, live))
        outcomes = render_tree(repository, unit, recursive=options["recursive"])
        built.copy_missing_namespaces(outcomes)
        outcomes = with_releases(options, repository, outcomes)
    built.print_objects(outcomes, output)
    return built.report_problems(outcomes)
