"""`gitops chart`: export objects as a Helm chart."""

import gc
import os

import click

from gitops.cli.groups import examples
from gitops.cli.options.kustomize import load_restrictor_option
from gitops.cli.options.types import ANY_PATH

_SELECTION = "VALUE=KIND/NAME"


@click.command(
    "chart",
    short_help="Export manifests or a kustomization as a Helm chart.",
    epilog=examples(
        "gitops chart apps/prod charts/shop",
        "gitops chart apps/prod charts/shop --optional 'ingress.enabled=Ingress/*'",
    ),
)
@click.argument("sources", metavar="SOURCE...", type=ANY_PATH, nargs=-1, required=True)
@click.argument("out_dir", type=ANY_PATH)
@click.option("--name", metavar="NAME", help="The chart's name. Default: that of OUT_DIR.")
@click.option("--version", default="0.1.0", metavar="VERSION", help="The chart's version. Default: 0.1.0.")
@click.option("--app-version", metavar="VERSION", help="The version of what the chart installs.")
@click.option(
    "--config-values",
    type=click.Choice(["nested", "string"]),
    default="nested",
    help="What YAML, JSON and properties files in a ConfigMap become. Default: nested.",
)
@click.option(
    "--crds",
    type=click.Choice(["crds", "templates"]),
    default="crds",
    help="The folder for CRDs. Helm installs crds first, and upgrades only templates. Default: crds.",
)
@click.option(
    "--key",
    "keys",
    metavar=_SELECTION,
    multiple=True,
    help="Put these objects' values under VALUE. Repeatable.",
)
@click.option(
    "--optional",
    metavar=_SELECTION,
    multiple=True,
    help="Install these objects only while VALUE is true. Repeatable.",
)
@click.option(
    "--off", metavar="VALUE", multiple=True, help="Make the VALUE of an --optional default to false."
)
@load_restrictor_option
def command(
    sources: tuple[str, ...],
    out_dir: str,
    name: str | None,
    version: str,
    app_version: str | None,
    config_values: str,
    crds: str,
    keys: tuple[str, ...],
    optional: tuple[str, ...],
    off: tuple[str, ...],
    restrict_loads: bool,
) -> None:
    """Export a kustomization, a folder, files or stdin (-) as a Helm chart in OUT_DIR.

    VALUE is a dotted key of values.yaml. KIND/NAME takes wildcards, and several with commas between them.
    """
    from gitops.chart.choices import Choices, Selection
    from gitops.chart.export import export
    from gitops.chart.output import ChartFolder
    from gitops.chart.packing import dependency_advice
    from gitops.chart.source import read_sources
    from gitops.chart.variables import variable_advice
    from gitops.render.units.unit import is_unit

    gc.disable()  # as in a build, nearly all that is made lives to the end
    choices = Choices(
        name=name or "-".join(os.path.basename(os.path.abspath(out_dir)).split()),
        version=version,
        app_version=app_version,
        nests_config=config_values == "nested",
        templates_crds=crds == "templates",
        keys=tuple(map(Selection.parse, keys)),
        switches=tuple(map(Selection.parse, optional)),
        off=off,
    )
    folder = ChartFolder(out_dir)
    manifests = read_sources(sources, out_dir=out_dir, restrict_loads=restrict_loads)
    dependencies = folder.dependencies()
    chart = export(manifests, choices, dependencies=dependencies)
    kept = folder.write(chart.files)

    lines = [f"exported {len(manifests)} object{'s' * (len(manifests) != 1)} to {out_dir}"]
    lines += [f"left {file} as it is: it was written or edited by someone else" for file in kept]
    advice = dependency_advice(chart.files, dependencies) if "Chart.yaml" in kept else []
    advice += [] if "-" in sources else variable_advice(manifests)
    lines += [f"warning: {warning}" for warning in chart.warnings + advice]
    if "-" not in sources and any(is_unit(manifest.body) for manifest in manifests):
        lines.append(
            "warning: Flux Kustomizations are exported as objects, without what they deploy; "
            "for that, pipe `gitops build all PATH` in and give - as SOURCE"
        )
    if chart.required:
        lines += ["secret values that an installer must set:", *(f"  {value}" for value in chart.required)]
    click.echo("\n".join(lines), err=True)
