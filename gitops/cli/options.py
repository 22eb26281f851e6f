"""Options that several commands share."""

from collections.abc import Callable
from typing import TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., object])

DEFAULT_INSTANCE = "default"
DEFAULT_NAMESPACE = "gitops-system"


def cluster_options(command: Command) -> Command:
    """kubectl's --kubeconfig, --context and -n, as the arguments `kubeconfig`, `context` and `namespace`."""
    options = (
        click.option(
            "--kubeconfig", metavar="FILE", help="Default: $KUBECONFIG, ~/.kube/config, or the pod's."
        ),
        click.option("--context", metavar="NAME", help="The kubeconfig's context. Default: its current one."),
        click.option(
            "-n",
            "--namespace",
            metavar="NAME",
            help=f"Where the state is kept. Default: {DEFAULT_NAMESPACE}.",
        ),
    )
    for option in reversed(options):
        command = option(command)
    return command
