"""`gitops sandbox`: keep a throw-away cluster up until stopped."""

import shlex
import signal
from contextlib import suppress
from pathlib import Path

import click

from gitops.cli.groups import examples


@click.command("sandbox", epilog=examples("gitops sandbox --kubeconfig /tmp/sandbox.yaml"))
@click.option(
    "--kubeconfig",
    required=True,
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="A new file, written once the cluster is ready and removed at the end.",
)
@click.option("--controllers", is_flag=True, help="Also delete namespaces and collect garbage.")
def command(kubeconfig: Path, controllers: bool) -> None:
    """Run a real, empty API server on loopback until stopped."""
    from gitops.sandbox.cluster import Sandbox
    from gitops.sandbox.kubeconfig import make_room, published

    make_room(kubeconfig)
    # A shell starts background jobs with SIGINT ignored, and scripts still stop them with it.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with (
        Sandbox(controllers=controllers) as sandbox,
        suppress(KeyboardInterrupt),
        published(sandbox.kubeconfig.read_bytes(), kubeconfig),
    ):
        click.echo(f"The sandbox is ready at {sandbox.url}. Stop it with Ctrl-C.", err=True)
        click.echo(f"  export KUBECONFIG={shlex.quote(str(kubeconfig.absolute()))}", err=True)
        sandbox.wait()
