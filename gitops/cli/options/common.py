"""Options that several commands share."""

import shlex
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypedDict, TypeVar

import click

from gitops.cli.options.types import ANY_PATH, TEXT

if TYPE_CHECKING:
    from gitops.cluster.client import Client
    from gitops.sync.instance import Instance

Command = TypeVar("Command", bound=Callable[..., object])

DEFAULT_INSTANCE = "default"
DEFAULT_NAMESPACE = "gitops-system"


class ServerOptions(TypedDict):
    kubeconfig: str | None
    context: str | None


class InstanceOptions(ServerOptions):
    instance: str | None
    namespace: str | None


def with_options(command: Command, options: Sequence[Callable[[Command], Command]]) -> Command:
    """As if `options` stood above `command` as decorators, in this order."""
    for option in reversed(options):
        command = option(command)
    return command


def output_option(*formats: str) -> Callable[[Command], Command]:
    """`-o`, whose default is the first of `formats`."""
    help_text = f"The format. Default: {formats[0]}."
    return click.option("-o", "--output", type=click.Choice(formats), default=formats[0], help=help_text)


report_option = output_option("text", "json")
instance_option = click.option(
    "--instance",
    type=TEXT,
    metavar="NAME",
    help=f"Which reconciler, of several. Default: {DEFAULT_INSTANCE}.",
)


def server_options(command: Command) -> Command:
    """kubectl's --kubeconfig and --context."""
    command = click.option(
        "--context", type=TEXT, metavar="NAME", help="The kubeconfig's context. Default: its current one."
    )(command)
    return click.option(
        "--kubeconfig",
        type=ANY_PATH,
        metavar="FILE",
        help="The cluster. Default: $KUBECONFIG, ~/.kube/config, or the pod's.",
    )(command)


def state_namespace_option(*flags: str) -> Callable[[Command], Command]:
    help_text = f"The namespace that holds the instance's state. Default: {DEFAULT_NAMESPACE}."
    return click.option(*flags, type=TEXT, metavar="NAME", help=help_text)


def instance_options(command: Command) -> Command:
    return server_options(instance_option(state_namespace_option("-n", "--namespace")(command)))


def client_of(options: ServerOptions) -> "Client":
    from gitops.cluster.client import connect

    return connect(kubeconfig=options["kubeconfig"], context=options["context"])


def instance_of(options: InstanceOptions) -> "Instance":
    from gitops.sync.instance import Instance

    return Instance(options["namespace"] or DEFAULT_NAMESPACE, options["instance"] or DEFAULT_INSTANCE)


def same_instance(options: InstanceOptions) -> str:
    """The given `instance_options`, for a suggested command that must not reach another cluster or state."""
    names = ("kubeconfig", "context", "instance", "namespace")
    return "".join(f" --{name} {shlex.quote(str(value))}" for name in names if (value := options.get(name)))
