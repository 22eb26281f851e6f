"""`gitops sync`: reconcile once."""

import gc
import signal
import threading
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import click

from gitops.cli.main import EXIT_ERROR
from gitops.cli.options import instance_of, instance_options, report_option
from gitops.cli.repository_options import local_trees, source_options

if TYPE_CHECKING:
    from gitops.cluster.client import Client
    from gitops.sync.renders import Renders, Snapshot

# Rendering makes many objects and hardly a cycle, so Python's default would search them in vain.
ALLOCATIONS_BETWEEN_COLLECTIONS = 200_000


@click.command("sync", short_help="Apply a repository to a cluster, once.")
@click.argument("folder", metavar="[PATH]", required=False)
@click.option("--url", metavar="URL", help="Sync from this Git repository, not from a folder.")
@click.option("--branch", metavar="NAME", help="With --url. Default: the repository's default branch.")
@click.option("--path", metavar="PATH", help="With --url: the root path in the repository. Default: its top.")
@click.option("--sandbox", is_flag=True, help="Sync into a throw-away local cluster, and into no other.")
@click.option(
    "--prune", is_flag=True, help="Also delete what has left the root unit. Others follow spec.prune."
)
@click.option("--dry-run", is_flag=True, help="Show what would be done, and write nothing.")
@click.option(
    "--decrypt",
    is_flag=True,
    help="Decrypt with your own sops keys where a unit names none. Not for tenants.",
)
@report_option
@source_options
@instance_options
def command(**options: Any) -> int:
    """Apply every unit under PATH, a folder of manifests, a kustomization or a Flux cluster's root.

    With -n, the root's objects that name no namespace go there too.
    """
    _check_usage(options)
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
    from gitops.cli import sync_output
    from gitops.cluster.client import connect
    from gitops.source.git_process import kill_running
    from gitops.sync.reconciler import Reconciler
    from gitops.sync.renders import Renders
    from gitops.sync.rules import Mode, Rules
    from gitops.sync.state.lock import Lock

    instance = instance_of(options)
    rules = Rules(mode=Mode.PREVIEW if options["dry_run"] else Mode.APPLY, prune_root=options["prune"])
    renders = Renders(
        sandbox=options["sandbox"],
        sources=local_trees(options["local_sources"]),
        decrypt=options["decrypt"],
        fetch_sources=options["fetch_sources"],
    )
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the lock is released
    with ExitStack() as cleanup:
        cleanup.callback(renders.close)
        cleanup.callback(kill_running)  # Ctrl-C does not reach a Git that another thread has started.
        progress = cleanup.enter_context(sync_output.status_line("starting"))
        snapshot = _fetch(options) if options["url"] else _open_folder(options)
        if options["sandbox"]:
            client = _start_sandbox(cleanup, renders, snapshot)
        else:
            client = cleanup.enter_context(
                connect(kubeconfig=options["kubeconfig"], context=options["context"])
            )
            if rules.writes:
                cleanup.enter_context(Lock(client, instance).held())
        reconciler = Reconciler(client, instance, default_namespace=options["namespace"], renders=renders)
        report = reconciler.sync(snapshot, rules, progress)
    if options["output"] == "json":
        sync_output.print_json(report)
    else:
        sync_output.print_text(report, dry_run=options["dry_run"])
    sync_output.print_problems(report)
    return 0 if report.ok else EXIT_ERROR


def _check_usage(options: dict[str, Any]) -> None:
    if bool(options["folder"]) == bool(options["url"]):
        raise click.UsageError("give either PATH or --url")
    if options["folder"] and (options["branch"] or options["path"]):
        raise click.UsageError("--branch and --path go with --url")
    if options["url"] and options["root"]:
        raise click.UsageError("--root goes with PATH")
    if options["sandbox"] and options["dry_run"]:
        raise click.UsageError("give either --sandbox or --dry-run")


def _open_folder(options: dict[str, Any]) -> "Snapshot":
    from gitops.render.checkout import open_checkout
    from gitops.sync.renders import Snapshot

    return Snapshot.of_checkout(open_checkout(options["folder"], root=options["root"]))


def _fetch(options: dict[str, Any]) -> "Snapshot":
    from gitops.cluster.credentials import preload
    from gitops.source.git import GitRef, GitSource
    from gitops.sync.renders import Snapshot

    threading.Thread(target=preload, name="preload").start()  # while Git waits for the remote
    return Snapshot.fetched(
        GitSource(options["url"], GitRef(branch=options["branch"])), options["path"] or "."
    )


def _start_sandbox(cleanup: ExitStack, renders: "Renders", snapshot: "Snapshot") -> "Client":
    """Rendering and the slow imports fill the time that the servers take to start."""
    from gitops.cluster.client import connect
    from gitops.cluster.credentials import preload
    from gitops.cluster.resources import NAMESPACES
    from gitops.render.unit import FLUX_SYSTEM
    from gitops.sandbox.cluster import Sandbox

    def prepare() -> None:
        renders.warm_up(snapshot)
        preload()

    preparation = threading.Thread(target=prepare, name="prepare", daemon=True)
    preparation.start()
    sandbox = cleanup.enter_context(Sandbox())
    preparation.join()
    client = cleanup.enter_context(connect(kubeconfig=str(sandbox.kubeconfig)))
    # Whatever installed Flux in the real cluster made its namespace, which Git then need not declare.
    client.create(NAMESPACES, {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": FLUX_SYSTEM}})
    return client
