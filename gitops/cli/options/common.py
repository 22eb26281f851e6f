"""Options that several commands share."""

import shlex
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from gitops.sync.instance import Instance

Command = TypeVar("Command", bound=Callable[..., object])

DEFAULT_INSTANCE = "default"
DEFAULT_NAMESPACE = "gitops-system"

# A shell completes it. Whoever reads the path reports what is wrong with it.
ANY_PATH = click.Path(readable=False)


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
    "--instance", metavar="NAME", help=f"The instance, which has its own state. Default: {DEFAULT_INSTANCE}."
)


def server_options(command: Command) -> Command:
    """kubectl's --kubeconfig and --context."""
    command = click.option(
        "--context", metavar="NAME", help="The kubeconfig's context. Default: its current one."
    )(command)
    return click.option(
        "--kubeconfig",
        type=ANY_PATH,
        metavar="FILE",
        help="The cluster. Default: $KUBECONFIG, ~/.kube/config, or the pod's.",
    )(command)


def instance_options(command: Command) -> Command:
    """`server_options`, and the arguments that `instance_of` takes."""
    namespace = click.option(
        "-n", "--namespace", metavar="NAME", help=f"Where the state is kept. Default: {DEFAULT_NAMESPACE}."
    )
    return server_options(instance_option(namespace(command)))


def same_instance(options: dict[str, Any]) -> str:
    """The given `instance_options`, for a suggested command that must not reach another cluster or state."""
    names = ("kubeconfig", "context", "instance", "namespace")
    return "".join(f" --{name} {shlex.quote(options[name])}" for name in names if options[name])


def instance_of(options: dict[str, Any], namespace: str = "namespace") -> "Instance":
    from gitops.sync.instance import Instance

    return Instance(options[namespace] or DEFAULT_NAMESPACE, options["instance"] or DEFAULT_INSTANCE)
