"""`gitops diff`: what would change, against a commit or against the cluster."""

import gc
from typing import TYPE_CHECKING, Unpack

import click

from gitops.cli.groups import UnitGroup, examples
from gitops.cli.options.common import (
    DEFAULT_INSTANCE,
    DEFAULT_NAMESPACE,
    Command,
    ServerOptions,
    instance_option,
    output_option,
    server_options,
    state_namespace_option,
    with_options,
)
from gitops.cli.options.config import config_of
from gitops.cli.options.helm import HelmOptions, expander_of, helm_options
from gitops.cli.options.live_inputs import live_inputs
from gitops.cli.options.repository import PreviewOptions, preview_inputs, preview_options
from gitops.cli.options.time_limit import time_limit, timeout_option
from gitops.cli.options.types import ANY_PATH, TEXT
from gitops.cli.options.unit import UnitOptions, open_root, open_unit, unit_options

if TYPE_CHECKING:
    from gitops.review.comparison import Comparison
    from gitops.sync.instance import Instance


class _Options(PreviewOptions, HelmOptions, ServerOptions):
    base: str | None
    output: str
    timeout: str
    instance: str | None
    prune: bool


class _OneOptions(_Options, UnitOptions):
    pass


def _diff_options(command: Command) -> Command:
    options = (
        click.option(
            "--base",
            type=TEXT,
            metavar="REF",
            help="Compare with this commit, offline. Default: with the cluster.",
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
            help="Whether to show what has left the root unit as deleted from the cluster. Default: yes.",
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
@state_namespace_option("-n", "--namespace")
@_diff_options
def diff_all(path: str | None, namespace: str | None, **options: Unpack[_Options]) -> int:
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

            live, instance = live_inputs(options), _instance(options, namespace)
            found = compare_all_with_cluster(
                live.client,
                instance,
                checkout,
                preview_inputs(options, checkout.urls, live, instance.namespace),
                default_namespace=namespace,
                prune_root=options["prune"],
                policy=config_of(options["config"]).policy,
                expander=expander_of(options),
            )
    return _print(found, options)


@command.command(
    "kustomization",
    short_help="Compare one Flux Kustomization. `ks` is short for this.",
    epilog=examples("gitops diff ks apps --base main"),
)
@unit_options
@state_namespace_option("--state-namespace")
@_diff_options
def diff_kustomization(namespace: str, state_namespace: str | None, **options: Unpack[_OneOptions]) -> int:
    """Compare the Flux Kustomization NAME. It is found as by `gitops build kustomization`.

    The exit status is 0 for no difference, 1 for differences and 2 for an error.
    """
    with time_limit(options["timeout"]):
        live = None if options["base"] else live_inputs(options)
        checkout, request = open_unit(options, namespace, live)
        inputs = preview_inputs(options, checkout.urls, live, state_namespace or DEFAULT_NAMESPACE)
        if live:
            from gitops.review.cluster import compare_unit_with_cluster

            instance = _instance(options, state_namespace)
            found = compare_unit_with_cluster(
                live.client,
                instance,
                checkout,
                inputs,
                request,
                recursive=options["recursive"],
                policy=config_of(options["config"]).policy,
                expander=expander_of(options),
            )
        else:
            from gitops.review.commits import compare_unit

            found = compare_unit(
                checkout,
                options["base"] or "",
                inputs,
                request,
                expander_of(options),
                recursive=options["recursive"],
            )
    return _print(found, options)


def _instance(options: _Options, namespace: str | None) -> "Instance":
    from gitops.sync.instance import Instance

    return Instance(namespace or DEFAULT_NAMESPACE, options["instance"] or DEFAULT_INSTANCE)


def _print(found: "Comparison", options: _Options) -> int:
    from gitops.cli.output.diff import print_comparison

    return print_comparison(
        found.differences, errors=found.errors, warnings=found.warnings, output=options["output"]
    )
