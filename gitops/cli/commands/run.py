"""`gitops run`: reconcile on schedule."""

import signal
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn

import click

from gitops.cli.image_options import resolve_option
from gitops.cli.main import EXIT_ERROR
from gitops.cli.options import instance_of, instance_options
from gitops.manifest.errors import GitopsError


@click.command("run", short_help="Keep a cluster in step with a Git branch.")
@click.option("--configmap", metavar="NAMESPACE/NAME", help="Take the settings from its key config.yaml.")
@click.option("--config", metavar="FILE", help="Take the settings from a file.")
@resolve_option
@instance_options
def command(**options: Any) -> int:
    """Fetch the source and apply it, on schedule, until SIGTERM or Ctrl-C. Logs are JSON lines on stderr.

    With --configmap, the instance has the ConfigMap's name, and by default keeps its state beside it.
    With -n, the root's objects that name no namespace go there too.
    """
    _check_usage(options)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        from gitops.process.logs import log_failure, start_logging

        start_logging()
        try:
            _serve(options)
        except GitopsError as error:
            log_failure("cannot start", error)
            return EXIT_ERROR
    return 0


def _check_usage(options: dict[str, Any]) -> None:
    if bool(options["configmap"]) == bool(options["config"]):
        raise click.UsageError("give either --configmap or --config")
    if options["configmap"]:
        parts = options["configmap"].split("/")
        if len(parts) != 2 or not all(parts):
            raise click.UsageError("--configmap takes NAMESPACE/NAME")
        if options["instance"]:
            raise click.UsageError("--instance goes with --config; a ConfigMap names its own instance")


def _serve(options: dict[str, Any]) -> NoReturn:
    from gitops.cluster.client import connect
    from gitops.process.settings_watch import ConfigMapName
    from gitops.service.process import serve
    from gitops.sync.instance import Instance

    namespace = options["namespace"]
    settings: str | ConfigMapName
    if options["configmap"]:
        settings = ConfigMapName(*options["configmap"].split("/"))
        instance = Instance(namespace or settings.namespace, settings.name)
    else:
        settings = options["config"]
        instance = instance_of(options)
    log_in = partial(connect, kubeconfig=options["kubeconfig"], context=options["context"])
    serve(
        settings,
        log_in,
        instance=instance,
        default_namespace=namespace,
        resolve_images=options["resolve_images"],
    )
