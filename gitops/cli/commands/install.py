"""`gitops install`: set an instance up in a cluster."""

import re
from typing import TYPE_CHECKING, Unpack

import click

from gitops.cli.groups import examples
from gitops.cli.options.common import (
    InstanceOptions,
    client_of,
    instance_of,
    instance_options,
    same_instance,
)
from gitops.cli.options.types import ANY_PATH, TEXT

if TYPE_CHECKING:
    from gitops.install.installer import Installed
    from gitops.install.wishes import Wishes
    from gitops.sync.instance import Instance


class _Options(InstanceOptions):
    url: str | None
    branch: str | None
    path: str | None
    interval: str | None
    secret_ref: str | None
    image: str | None
    config: str | None
    export: bool


@click.command(
    "install",
    short_help="Set the reconciler up in a cluster.",
    epilog=examples(
        "gitops install --image registry.example/gitops:0.1.0 \\",
        "  --url https://git.example/fleet.git --path clusters/prod",
    ),
)
@click.option("--url", type=TEXT, metavar="URL", help="The Git repository to follow.")
@click.option(
    "--branch", type=TEXT, metavar="NAME", help="The branch. Default: the repository's default branch."
)
@click.option("--path", type=TEXT, metavar="PATH", help="The root path in the repository. Default: its top.")
@click.option("--interval", type=TEXT, metavar="DURATION", help="From one sync to the next. Default: 1m.")
@click.option("--secret-ref", type=TEXT, metavar="NAME", help="The Secret with the repository's credentials.")
@click.option("--image", type=TEXT, metavar="REPO:TAG", help="The image that you built and pushed.")
@click.option(
    "--config", type=ANY_PATH, metavar="FILE", help="Further settings. The other options win over them."
)
@click.option("--export", is_flag=True, help="Print the manifests, and ask no cluster.")
@instance_options
def command(**options: Unpack[_Options]) -> None:
    """Create the namespace, the rights, the ConfigMap and the Deployment of `gitops run`.

    Run it again to upgrade. The ConfigMap then keeps its settings, but for those that an option names
    and those that changed in the file since the last install.
    """
    from gitops.install.manifests import manifests
    from gitops.install.wishes import settle
    from gitops.manifest.yaml import write_documents

    instance, wishes = instance_of(options), _wishes(options)
    if options["export"]:
        settings = settle(wishes)
        click.echo(write_documents(manifests(instance, settings.config, settings.document)), nl=False)
        return

    from gitops.install.installer import install

    with client_of(options) as client:
        _report(install(client, instance, wishes), instance, same_instance(options))


def _wishes(options: _Options) -> "Wishes":
    from gitops.config.loader import ConfigText
    from gitops.install.wishes import Wishes, check_file, refuse_credentials

    if options["url"]:
        refuse_credentials(options["url"])
    file = ConfigText.from_file(options["config"]) if options["config"] else None
    if file:
        check_file(file)
    keys = {
        "source.url": options["url"],
        "source.ref": options["branch"] and {"branch": options["branch"]},
        "source.path": options["path"],
        "source.secretRef.name": options["secret_ref"],
        "scheduling.repeatInterval": options["interval"],
        "components.reconciler.image": options["image"] and _image(options["image"]),
    }
    return Wishes(file, {key: value for key, value in keys.items() if value})


def _image(reference: str) -> dict[str, str]:
    parts = re.fullmatch(r"(?P<repo>[^@]+):(?P<tag>[^:/@]+(?:@.+)?)", reference)
    if not parts:
        raise click.UsageError("--image takes REPO:TAG, such as registry.example/gitops:1.2.3")
    return parts.groupdict()


def _report(installed: "Installed", instance: "Instance", flags: str) -> None:
    from gitops.config.components import Image
    from gitops.install.parts import workload_name

    for target, action in installed.actions.items():
        click.echo(f"{target} {action}")
    notes = [f"changed the setting {key}" for key in installed.settings.changed]
    notes += [
        f"warning: Secret/{instance.namespace}/{name} does not exist yet"
        for name in installed.missing_secrets
    ]
    if (image := installed.settings.config.components.reconciler.image).repo == Image().repo:
        notes.append(f"warning: {image} is in no registry; load it onto the nodes, or pass --image")
    kubectl = f"kubectl -n {instance.namespace}"
    notes += [f"status:   gitops status{flags}", f"settings: {kubectl} edit configmap {instance.name}"]
    if (page := installed.settings.config.status_page).enable and page.port:
        notes.append(f"page:     {kubectl} port-forward deployment/{workload_name(instance)} {page.port}")
    click.echo("\n".join(notes), err=True)
