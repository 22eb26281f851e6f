"""`gitops explain`: which file, patch or variable set a field."""

import gc
from typing import TYPE_CHECKING, Unpack

import click

from gitops.cli.groups import examples
from gitops.cli.options.common import report_option
from gitops.cli.options.repository import PreviewOptions, preview_inputs, preview_options
from gitops.cli.options.unit import entry_option
from gitops.manifest.errors import GitopsError, did_you_mean
from gitops.manifest.kind_names import names_kind
from gitops.manifest.objects import Manifest, namesakes_in, without_hash

if TYPE_CHECKING:
    from gitops.render.walk import Outcome


@click.command(
    "explain",
    short_help="Show which file, patch or variable set a field.",
    epilog=examples(
        "gitops explain Deployment/web spec.replicas --from clusters/prod",
        "gitops explain Deployment/web 'spec.template.spec.containers[0].image'",
    ),
)
@click.argument("wanted", metavar="KIND/NAME")
@click.argument("field", required=False)
@click.option("-n", "--namespace", metavar="NAME", help="Only the object in this namespace.")
@entry_option
@report_option
@preview_options
def command(
    wanted: str,
    field: str | None,
    namespace: str | None,
    entry: str | None,
    output: str,
    **options: Unpack[PreviewOptions],
) -> None:
    """Print the file and line of each step that set FIELD, such as spec.replicas, or that changed the object.

    Items of a list are written [0] or [name=web]. A generated object's name needs no hash.
    """
    from gitops.cli.output.explain import print_json, print_text
    from gitops.render.discovery.checkout import open_surroundings
    from gitops.render.discovery.finding import entry_points
    from gitops.render.explaining.explain import explain
    from gitops.render.repository import Repository
    from gitops.render.walk import render_all

    gc.disable()
    if wanted.count("/") != 1:
        raise click.UsageError("name the object as KIND/NAME, and its namespace with -n")
    tree, path, urls, _ = open_surroundings(entry, root=options["root"])
    inputs = preview_inputs(options, urls)
    repositories = [] if entry else entry_points(tree, inputs)
    rendered = {one: render_all(one) for one in repositories or [Repository(tree, path, inputs)]}
    units = [(one, outcome) for one, outcomes in rendered.items() for outcome in outcomes]
    namesakes = namesakes_in(manifest.id for _, outcome in units for manifest in outcome.objects)
    explained = [
        (
            f"{manifest.id.among(namesakes)} in {outcome.unit.id}, from {tree.label(one.root.path)}",
            explain(one, rendered[one], outcome, manifest, field),
        )
        for one, outcome in units
        for manifest in outcome.objects
        if _is_meant(manifest, wanted, namespace)
    ]
    if not explained:
        error = _not_found(wanted, [outcome for _, outcome in units])
        if not entry and not repositories:
            error.hint = error.hint or "no root path was found: name the folder to build with --from"
        raise error
    if not any(steps for _, steps in explained):
        raise GitopsError(f"no step sets {field}", subject=wanted, hint="leave out FIELD to see every change")
    if output == "json":
        print_json(explained)
    else:
        print_text(explained, with_paths=field is None)


def _is_meant(manifest: Manifest, wanted: str, namespace: str | None) -> bool:
    kind, name = wanted.split("/")
    found = manifest.id
    named = name in (found.name, without_hash(found.name))
    return named and names_kind(kind, found) and namespace in (None, found.namespace)


def _not_found(wanted: str, outcomes: "list[Outcome]") -> GitopsError:
    kind, name = wanted.split("/")
    ids = [found.id for outcome in outcomes for found in outcome.objects]
    of_kind = [
        f"{kind}/{one.name}" for one in ids if names_kind(kind, one) and did_you_mean(name, [one.name])
    ]
    known = set(of_kind) - {wanted} or {f"{one.kind}/{one.name}" for one in ids}
    error = GitopsError(f"no unit renders {wanted}", hint=did_you_mean(wanted, known - {wanted}))
    for outcome in outcomes:
        if outcome.rendered is None:
            error.via(f"{outcome.unit.id} could not be rendered: {str(outcome.errors[0]).splitlines()[0]}")
    return error
