"""`gitops webhook`: enforce the required labels at admission."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import TYPE_CHECKING, Unpack

import click

from gitops.cli.groups import examples
from gitops.cli.long_running import check_configmap, until_stopped
from gitops.cli.options.common import (
    DEFAULT_INSTANCE,
    DEFAULT_NAMESPACE,
    ServerOptions,
    client_of,
    server_options,
)
from gitops.cli.options.labels import labels_option
from gitops.cli.options.types import ANY_PATH, TEXT

if TYPE_CHECKING:
    from gitops.config.loader import ConfigText
    from gitops.config.policy import LabelRule

DEFAULT_CONFIGMAP = f"{DEFAULT_NAMESPACE}/{DEFAULT_INSTANCE}"
READ_SECONDS = 10.0


class _Options(ServerOptions):
    tls_cert: str
    tls_key: str
    labels: "tuple[LabelRule, ...]"
    configmap: str | None
    config: str | None
    port: int
    address: str | None


@click.command(
    "webhook",
    short_help="Refuse what lacks a required label, at admission.",
    epilog=examples("gitops webhook --tls-cert tls.crt --tls-key tls.key --labels team"),
)
@click.option(
    "--tls-cert", required=True, type=ANY_PATH, metavar="FILE", help="The certificate chain, in PEM."
)
@click.option(
    "--tls-key",
    required=True,
    type=ANY_PATH,
    metavar="FILE",
    help="Its key. Both may be renewed at any time.",
)
@labels_option
@click.option(
    "--configmap",
    type=TEXT,
    metavar="NAMESPACE/NAME",
    help=f"Follow the settings in this ConfigMap. Default: {DEFAULT_CONFIGMAP}.",
)
@click.option("--config", type=ANY_PATH, metavar="FILE", help="Follow the settings in a file.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=443, metavar="PORT", help="The port. Default: 443."
)
@click.option("--address", metavar="ADDRESS", help="Where to listen. Default: every interface.")
@server_options
def command(**options: Unpack[_Options]) -> int:
    """Serve AdmissionReview v1 over HTTPS at /validate, until SIGTERM or Ctrl-C.

    Without --labels, it follows policy.requiredLabels in the settings. Logs are JSON lines on stderr.
    """
    if sum(map(bool, (options["labels"], options["configmap"], options["config"]))) > 1:
        raise click.UsageError("give only one of --labels, --configmap and --config")
    check_configmap(options["configmap"] or DEFAULT_CONFIGMAP)
    return until_stopped(partial(_serve, options))


def _serve(options: _Options) -> None:
    import asyncio

    from gitops.admission.certificate import Certificate
    from gitops.admission.endpoints import Endpoints
    from gitops.admission.following import follow_certificate, follow_settings
    from gitops.admission.server import serve
    from gitops.policy.standard import Standard

    certificate, endpoints = Certificate(options["tls_cert"], options["tls_key"]), Endpoints()
    if options["labels"]:
        endpoints.standard = Standard(options["labels"])
    else:
        follow_settings(_reader(options), endpoints)
    follow_certificate(certificate)
    asyncio.run(serve(endpoints, certificate, options["address"], options["port"]))


def _reader(options: _Options) -> "Callable[[], ConfigText]":
    """Raises for what is wrong from the start: a bad file of settings, or a bad kubeconfig."""
    from gitops.cluster.errors import UnreachableError
    from gitops.config.loader import load_config
    from gitops.process.settings_watch import ConfigMapName, read_file

    if options["config"]:
        load_config(read_file(options["config"]))
        return partial(read_file, options["config"])
    home = ConfigMapName(*(options["configmap"] or DEFAULT_CONFIGMAP).split("/"))
    client = cache(partial(client_of, options))
    with suppress(UnreachableError):
        client()
    return lambda: home.read(client().within(READ_SECONDS))
