"""`gitops explain`: which file, patch or variable set a field."""

import gc
from typing import TYPE_CHECKING, Any

import click

from gitops.cli.groups import examples
from gitops.cli.options.common import report_option
from gitops.cli.options.repository import preview_inputs, preview_options
from gitops.cli.options.unit import entry_option
from gitops.manifest.errors import GitopsError, did_you_mean
from gitops.manifest.kind_names import names_kind
from gitops.manifest.objects import Manifest, path_text, without_hash

if TYPE_CHECKING:
    from gitops.render.explaining.explain import Step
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
def command(wanted: str, field: str | None, namespace: str | None, output: str, **options: Any) -> None:
    """Print the file and line of each step that set FIELD, such as spec.replicas, or that changed the object.

    Items of a list are written [0] or [name=web]. A generated object's name needs no hash.
    """
    from gitops.render.discovery.checkout import open_surroundings
    from gitops.render.discovery.finding import entry_points
    from gitops.render.explaining.explain import explain
    from gitops.render.repository import Repository
    from gitops.render.walk import render_all

    gc.disable()
    if wanted.count("/") != 1:
        raise click.UsageError("name the object as KIND/NAME")
    tree, path, urls, _ = open_surroundings(options["entry"], root=options["root"])
    inputs = preview_inputs(options, urls)
    repositories = [] if options["entry"] else entry_points(tree, inputs)
    rendered = {one: render_all(one) for one in repositories or [Repository(tree, path, inputs)]}
    units = [(one, outcome) for one, outcomes in rendered.items() for outcome in outcomes]
    explained = [
        (
            f"{manifest.id} in {outcome.unit.id}, from {tree.label(one.root.path)}",
            explain(one, rendered[one], outcome, manifest, field),
        )
        for one, outcome in units
        for manifest in outcome.objects
        if _is_meant(manifest, wanted, namespace)
    ]
    if not explained:
        error = _not_found(wanted, [outcome for _, outcome in units])
        if not options["entry"] and not repositories:
            error.hint = error.hint or "no root path was found: name the folder to build with --from"
        raise error
    if not any(steps for _, steps in explained):
        raise GitopsError(f"no step sets {field}", subject=wanted, hint="leave out FIELD to see every change")
    if output == "json":
        _print_json(explained)
    else:
        _print_text(explained, with_paths=field is None)


def _is_meant(manifest: Manifest, wanted: str, namespace: str | None) -> bool:
    kind, name = wanted.split("/")
    found = manifest.id
    named = name in (found.name, without_hash(found.name))
    return named and names_kind(kind, found) and namespace in (None, found.namespace)


def _not_found(wanted: str, outcomes: "list[Outcome]") -> GitopsError:
    known = {f"{found.id.kind}/{found.id.name}" for outcome in outcomes for found in outcome.objects}
    error = GitopsError(f"no unit renders {wanted}", hint=did_you_mean(wanted, known - {wanted}))
    for outcome in outcomes:
        if outcome.rendered is None:
            error.via(f"{outcome.unit.id} could not be rendered: {str(outcome.errors[0]).splitlines()[0]}")
    return error


def _print_text(explained: "list[tuple[str, list[Step]]]", *, with_paths: bool) -> None:
    import json

    from gitops.render.explaining.field_lookup import ABSENT

    for title, steps in explained:
        click.echo(title)
        place_width = max((len(str(step.location)) for step in steps), default=0)
        step_width = max((len(step.description) for step in steps), default=0)
        for location, description, path, value in steps:
            shown = "(removed)" if value is ABSENT else json.dumps(value, ensure_ascii=False)
            where = f"{path_text(path)}: " if with_paths else ""
            click.echo(f"  {location!s:{place_width}}  {description:{step_width}}  {where}{shown}")


def _print_json(explained: "list[tuple[str, list[Step]]]") -> None:
    import json

    from gitops.render.explaining.field_lookup import ABSENT

    def entry(step: "Step") -> dict[str, Any]:
        result = {"removed": True} if step.value is ABSENT else {"value": step.value}
        return {**step.location._asdict(), "step": step.description, "field": path_text(step.path), **result}

    report = [{"object": title, "steps": list(map(entry, steps))} for title, steps in explained]
    click.echo(json.dumps(report, indent=2, ensure_ascii=False))
