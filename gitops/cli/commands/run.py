"""`gitops run`: reconcile on schedule."""

from functools import partial
from typing import NoReturn, Unpack

import click

from gitops.cli.groups import examples
from gitops.cli.long_running import check_configmap, until_stopped
from gitops.cli.options.common import InstanceOptions, client_of, instance_of, instance_options
from gitops.cli.options.images import resolve_option
from gitops.cli.options.types import ANY_PATH


class _Options(InstanceOptions):
    configmap: str | None
    config: str | None
    resolve_images: bool


@click.command(
    "run",
    short_help="Keep a cluster in step with a Git branch.",
    epilog=examples("gitops run --config config.yaml", "gitops run --configmap gitops-system/fleet"),
)
@click.option(
    "--configmap", metavar="NAMESPACE/NAME", help="Take the settings from this ConfigMap's config.yaml."
)
@click.option("--config", type=ANY_PATH, metavar="FILE", help="Take the settings from a file.")
@resolve_option
@instance_options
def command(**options: Unpack[_Options]) -> int:
    """Fetch the source and apply it, on schedule, until SIGTERM or Ctrl-C. Logs are JSON lines on stderr.

    `gitops config default` prints every setting.
    With --configmap, the instance has the ConfigMap's name, and by default keeps its state beside it.
    -n is also the namespace of the root unit's objects that name none.
    """
    _check_usage(options)
    return until_stopped(partial(_serve, options))


def _check_usage(options: _Options) -> None:
    if bool(options["configmap"]) == bool(options["config"]):
        raise click.UsageError("give either --configmap or --config")
    if options["configmap"]:
        check_configmap(options["configmap"])
        if options["instance"]:
            raise click.UsageError("--instance goes with --config; a ConfigMap names its own instance")


def _serve(options: _Options) -> NoReturn:
    from gitops.process.settings_watch import ConfigMapName
    from gitops.service.process import serve
    from gitops.sync.instance import Instance

    namespace = options["namespace"]
    settings: str | ConfigMapName
    if options["configmap"]:
        settings = ConfigMapName(*options["configmap"].split("/"))
        instance = Instance(namespace or settings.namespace, settings.name)
    else:
        settings = str(options["config"])
        instance = instance_of(options)
    log_in = partial(client_of, options)
    serve(
        settings,
        log_in,
        instance=instance,
        default_namespace=namespace,
        resolve_images=options["resolve_images"],
    )
