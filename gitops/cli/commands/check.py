"""`gitops check`: list what lacks a required label."""

import gc
import os
from typing import TYPE_CHECKING, Unpack

import click

from gitops.cli.groups import examples
from gitops.cli.main import EXIT_DIFFERENT, EXIT_ERROR
from gitops.cli.options.common import output_option
from gitops.cli.options.config import config_of
from gitops.cli.options.helm import HelmOptions, helm_options, with_releases
from gitops.cli.options.kustomize import folder_if_kustomization
from gitops.cli.options.labels import labels_option
from gitops.cli.options.repository import PreviewOptions, preview_inputs, preview_options
from gitops.cli.options.types import ANY_PATH
from gitops.cli.options.unit import open_root
from gitops.manifest.errors import GitopsError

if TYPE_CHECKING:
    from gitops.config.policy import LabelRule
    from gitops.policy.standard import Standard
    from gitops.review.labels import Finding


class _Options(PreviewOptions, HelmOptions):
    labels: "tuple[LabelRule, ...]"
    namespace: str
    output: str


@click.command(
    "check",
    short_help="List what lacks a required label.",
    epilog=examples(
        "gitops check clusters/prod --labels team,owner",
        "gitops check clusters/prod --config config.yaml -o github",
    ),
)
@click.argument("paths", metavar="[PATH]...", type=ANY_PATH, nargs=-1)
@labels_option
@output_option("text", "json", "github")
@click.option(
    "-n",
    "--namespace",
    metavar="NAME",
    default="default",
    help="The namespace of objects that name none. Default: default.",
)
@click.option("--decrypt", is_flag=True, help="Check encrypted values too, with your sops keys.")
@helm_options
@preview_options
def command(paths: tuple[str, ...], **options: Unpack[_Options]) -> int:
    """Check each PATH for the labels that --labels or policy.requiredLabels in --config require.

    A folder is rendered, with every unit under it. A file, or - for stdin, is taken as it is written.
    The exit status is 1 for a denial, 0 for warnings alone, and 2 for an error. No cluster is contacted.
    """
    from gitops.cli.output.check import print_findings
    from gitops.cli.output.problems import print_errors
    from gitops.policy.standard import Standard

    gc.disable()
    if not options["labels"] and not options["config"]:
        raise click.UsageError("give --labels, or --config with policy.requiredLabels")
    standard = Standard([*config_of(options["config"]).policy.rules, *options["labels"]])
    if not standard:
        click.echo(f"warning: {options['config']} has no policy.requiredLabels", err=True)
    findings: list[Finding] = []
    errors: list[GitopsError] = []
    for path in dict.fromkeys(paths or [""]):
        try:
            findings += _check(folder_if_kustomization(path), standard, options, errors)
        except GitopsError as error:
            errors.append(error)
    print_findings(findings, errors, options["output"])
    print_errors(map(str, errors))
    denials = sum(finding.violation.denies for finding in findings)
    if findings or not errors:
        click.echo(f"{denials} denied, {len(findings) - denials} warned of", err=True)
    return EXIT_ERROR if errors else EXIT_DIFFERENT if denials else 0


def _check(path: str, standard: "Standard", options: _Options, errors: list[GitopsError]) -> "list[Finding]":
    """Units that cannot be rendered are added to `errors`, and the others are still checked."""
    from gitops.render.loose import STDIN, read_file
    from gitops.render.repository import Repository
    from gitops.render.walk import render_all
    from gitops.review.label_places import Sources
    from gitops.review.labels import check_text, check_unit

    if path == STDIN or not os.path.isdir(path or "."):
        name = "<stdin>" if path == STDIN else path
        return list(check_text(standard, read_file(path), name, options["namespace"]))
    checkout = open_root(path, options)
    repository = Repository(checkout.tree, checkout.path, preview_inputs(options, checkout.urls))
    findings: list[Finding] = []
    sources = Sources()
    outcomes = with_releases(options, repository, render_all(repository, pin=False))
    releases = sum(one.body["kind"] == "HelmRelease" for outcome in outcomes for one in outcome.objects)
    if releases and not options["helm"]:
        counted = f"{releases} HelmRelease{'s' * (releases != 1)}"
        click.echo(f"warning: the workloads of {counted} are not checked without --helm", err=True)
    for outcome in outcomes:
        errors += (error.via(f"in unit {outcome.unit.id}") for error in outcome.errors)
        findings += check_unit(standard, repository, outcome, sources, options["namespace"])
    return findings
