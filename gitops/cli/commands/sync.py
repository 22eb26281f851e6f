"""`gitops sync`: reconcile once."""

import gc
import threading
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import click

from gitops.cli.main import EXIT_ERROR
from gitops.cli.options import DEFAULT_INSTANCE, DEFAULT_NAMESPACE, cluster_options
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
    "--instance", metavar="NAME", default=DEFAULT_INSTANCE, show_default=True, help="Whose state is used."
)
@click.option("-o", "--output", type=click.Choice(["text", "json"]), default="text", show_default=True)
@source_options
@cluster_options
def command(**options: Any) -> int:
    """Apply every unit under PATH, a folder of manifests, a kustomization or a Flux cluster's root.

    With -n, the root's objects that name no namespace go there too.
    """
    _check_usage(options)
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
    from gitops.cli import sync_output
    from gitops.cluster.client import connect
    from gitops.sync.reconciler import Reconciler
    from gitops.sync.renders import Renders

    renders = Renders(sandbox=options["sandbox"], sources=local_trees(options["local_sources"]))
    with ExitStack() as cleanup:
        progress = cleanup.enter_context(sync_output.status_line("starting"))
        source, snapshot = _fetch(options) if options["url"] else _open_folder(options)
        if options["sandbox"]:
            client = _start_sandbox(cleanup, renders, snapshot)
        else:
            client = connect(kubeconfig=options["kubeconfig"], context=options["context"])
        reconciler = Reconciler(
            cleanup.enter_context(client),
            instance=options["instance"],
            namespace=options["namespace"] or DEFAULT_NAMESPACE,
            default_namespace=options["namespace"],
            renders=renders,
        )
        tree, path, urls, revision = snapshot
        report = reconciler.sync(tree, path, source=source, revision=revision, urls=urls, progress=progress)
    (sync_output.print_json if options["output"] == "json" else sync_output.print_text)(report)
    sync_output.print_problems(report)
    return 0 if report.ok else EXIT_ERROR


def _check_usage(options: dict[str, Any]) -> None:
    if bool(options["folder"]) == bool(options["url"]):
        raise click.UsageError("give either PATH or --url")
    if options["folder"] and (options["branch"] or options["path"]):
        raise click.UsageError("--branch and --path go with --url")
    if options["url"] and options["root"]:
        raise click.UsageError("--root goes with PATH")


def _open_folder(options: dict[str, Any]) -> "tuple[str, Snapshot]":
    from gitops.render.checkout import open_checkout
    from gitops.sync.renders import Snapshot

    tree, path, urls = open_checkout(options["folder"], root=options["root"])
    return tree.root, Snapshot(tree, path, urls, revision="")


def _fetch(options: dict[str, Any]) -> "tuple[str, Snapshot]":
    from gitops.cluster.credentials import preload
    from gitops.source.git import GitRef, GitSource
    from gitops.sync.renders import Snapshot

    threading.Thread(target=preload, name="preload").start()  # while Git waits for the remote
    source = GitSource(options["url"], GitRef(branch=options["branch"]))
    tree = source.fetch()
    return source.url, Snapshot(tree, options["path"] or ".", (source.url,), tree.revision)


def _start_sandbox(cleanup: ExitStack, renders: "Renders", snapshot: "Snapshot") -> "Client":
    """Rendering and the slow imports fill the time that the servers take to start."""
    from gitops.cluster.client import connect
    from gitops.cluster.credentials import preload
    from gitops.sandbox.cluster import Sandbox
    from gitops.source.git_process import kill_running

    def prepare() -> None:
        renders.warm_up(snapshot)
        preload()

    preparation = threading.Thread(target=prepare, name="prepare", daemon=True)
    cleanup.callback(kill_running)  # Ctrl-C does not reach a Git that fetches a remote base for it.
    preparation.start()
    sandbox = cleanup.enter_context(Sandbox())
    preparation.join()
    return connect(kubeconfig=str(sandbox.kubeconfig))
