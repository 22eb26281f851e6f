"""`gitops diff`: what would change, against a commit or against the cluster."""

import gc
from typing import TYPE_CHECKING, Any

import click

from gitops.cli.groups import UnitGroup, examples
from gitops.cli.options.common import (
    ANY_PATH,
    DEFAULT_NAMESPACE,
    Command,
    instance_of,
    instance_option,
    output_option,
    server_options,
    with_options,
)
from gitops.cli.options.config import config_of
from gitops.cli.options.helm import expander_of, helm_options
from gitops.cli.options.live_inputs import live_inputs
from gitops.cli.options.repository import preview_inputs, preview_options
from gitops.cli.options.time_limit import time_limit, timeout_option
from gitops.cli.options.unit import open_root, open_unit, unit_options

if TYPE_CHECKING:
    from gitops.review.comparison import Comparison


def _diff_options(command: Command) -> Command:
    options = (
        click.option(
            "--base", metavar="REF", help="Compare with this commit, offline. Default: with the cluster."
        ),
        output_option("text", "markdown", "json"),
        click.option(
            "--decrypt",
            is_flag=True,
            help="Compare encrypted values too, with your sops keys. None is shown.",
        ),
        helm_options,
        timeout_option,
        server_options,
        instance_option,
        click.option(
            "--prune/--no-prune",
            default=True,
            help="Against the cluster: whether the root unit prunes, as under `run` (the default).",
        ),
        preview_options,
    )
    return with_options(command, options)


@click.group("diff", cls=UnitGroup)
def command() -> None:
    """Show what would change, field by field.

    The exit status is 0 for no difference, 1 for differences and 2 for an error.
    """
    gc.disable()


@command.command(
    "all",
    epilog=examples(
        "gitops diff all clusters/prod --base main   # with a commit",
        "gitops diff all clusters/prod               # with the cluster",
    ),
)
@click.argument("path", type=ANY_PATH, required=False)
@click.option(
    "-n",
    "--namespace",
    metavar="NAME",
    help=f"Where the state is kept. Default: {DEFAULT_NAMESPACE}.",
)
@_diff_options
def diff_all(path: str | None, **options: Any) -> int:
    """Compare every unit under the root PATH.

    PATH is found as by `gitops build all`.
    The exit status is 0 for no difference, 1 for differences and 2 for an error.
    """
    with time_limit(options["timeout"]):
        checkout = open_root(path, options)
        if options["base"]:
            from gitops.review.commits import compare_all

            found = compare_all(
                checkout, options["base"], preview_inputs(options, checkout.urls), expander_of(options)
            )
        else:
            from gitops.review.cluster import compare_all_with_cluster

            live = live_inputs(options)
            found = compare_all_with_cluster(
                live.client,
                instance_of(options),
                checkout,
                preview_inputs(options, checkout.urls, live, instance_of(options).namespace),
                default_namespace=options["namespace"],
                prune_root=options["prune"],
                policy=config_of(options).policy,
                expander=expander_of(options),
            )
    return _print(found, options)


@command.command(
    "kustomization",
    short_help="Compare one Flux Kustomization. `ks` is short for this.",
    epilog=examples("gitops diff ks apps --base main"),
)
@unit_options
@click.option(
    "--state-namespace", metavar="NAME", help=f"Where the state is kept. Default: {DEFAULT_NAMESPACE}."
)
@_diff_options
def diff_kustomization(recursive: bool, **options: Any) -> int:
    """Compare the Flux Kustomization NAME. It is found as by `gitops build kustomization`."""
    with time_limit(options["timeout"]):
        live = None if options["base"] else live_inputs(options)
        checkout, request = open_unit(options, live)
        inputs = preview_inputs(options, checkout.urls, live, options["state_namespace"] or DEFAULT_NAMESPACE)
        if live:
            from gitops.review.cluster import compare_unit_with_cluster

            instance = instance_of(options, "state_namespace")
            found = compare_unit_with_cluster(
                live.client,
                instance,
                checkout,
                inputs,
                request,
                recursive=recursive,
                policy=config_of(options).policy,
                expander=expander_of(options),
            )
        else:
            from gitops.review.commits import compare_unit

            found = compare_unit(
                checkout, options["base"], inputs, request, expander_of(options), recursive=recursive
            )
    return _print(found, options)


def _print(found: "Comparison", options: dict[str, Any]) -> int:
    from gitops.cli.output.diff import print_comparison

    return print_comparison(
        found.differences, errors=found.errors, warnings=found.warnings, output=options["output"]
    )
