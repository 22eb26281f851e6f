"""`gitops sync`: reconcile once."""

import gc
import signal
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Unpack

import click

from gitops.cli.groups import examples
from gitops.cli.main import EXIT_ERROR
from gitops.cli.options.common import (
    InstanceOptions,
    client_of,
    instance_of,
    instance_options,
    report_option,
    same_instance,
)
from gitops.cli.options.config import config_of, config_text
from gitops.cli.options.images import ImageOptions, image_options, image_settings
from gitops.cli.options.repository import SourceOptions, is_strict, local_trees, source_options, strict_option
from gitops.cli.options.types import ANY_PATH, TEXT

if TYPE_CHECKING:
    from gitops.cluster.client import Client
    from gitops.config.settings import ReconcilerConfig
    from gitops.sync.renders import Snapshot

# Rendering makes many objects and hardly a cycle, so Python's default would search them in vain.
ALLOCATIONS_BETWEEN_COLLECTIONS = 200_000


class _Options(InstanceOptions, SourceOptions, ImageOptions):
    folder: str | None
    url: str | None
    branch: str | None
    path: str | None
    sandbox: bool
    prune: bool
    dry_run: bool
    decrypt: bool
    strict_substitute: bool | None
    output: str


@click.command(
    "sync",
    short_help="Apply a repository to a cluster, once.",
    epilog=examples(
        "gitops sync --sandbox clusters/prod",
        "gitops sync --dry-run clusters/prod",
        "gitops sync --url https://git.example/fleet.git --path clusters/prod",
    ),
)
@click.argument("folder", metavar="[PATH]", type=ANY_PATH, required=False)
@click.option("--url", type=TEXT, metavar="URL", help="Sync from this Git repository, not from a folder.")
@click.option(
    "--branch", type=TEXT, metavar="NAME", help="With --url. Default: the repository's default branch."
)
@click.option(
    "--path", type=TEXT, metavar="PATH", help="With --url: the root path in the repository. Default: its top."
)
@click.option("--sandbox", is_flag=True, help="Sync into a throw-away local cluster, and into no other.")
@click.option(
    "--prune",
    is_flag=True,
    help="Also delete what has left the root unit. Other units follow their spec.prune.",
)
@click.option("--dry-run", is_flag=True, help="Show what would be done, and write nothing.")
@click.option(
    "--decrypt",
    is_flag=True,
    help="Decrypt with your own sops keys where a unit names none. Not for tenants.",
)
@strict_option
@image_options
@report_option
@source_options
@instance_options
def command(**options: Unpack[_Options]) -> int:
    """Apply every unit under PATH, a folder of manifests, a kustomization or a Flux cluster's root.

    With --config and neither PATH nor --url, the source is that of the settings.
    -n is also the namespace of the root unit's objects that name none.
    """
    _check_usage(options)
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
    from gitops.cli.output import sync as sync_output
    from gitops.source.git.process import kill_running
    from gitops.sync.assignment import keys_of, rules_of
    from gitops.sync.once import sync_once
    from gitops.sync.reconciler import Reconciler
    from gitops.sync.renders import Renders
    from gitops.sync.reporting.journal import is_success
    from gitops.sync.rules import Mode

    instance, config = instance_of(options), config_of(options["config"])
    rules = rules_of(config, instance, prune_root=options["prune"])
    if options["dry_run"] or options["sandbox"]:
        rules = replace(rules, mode=Mode.PREVIEW if options["dry_run"] else Mode.APPLY)
    renders = Renders(
        sandbox=options["sandbox"],
        sources=local_trees(options["local_sources"]),
        keys=keys_of(config, instance),
        decrypt=options["decrypt"],
        fetch_sources=options["fetch_sources"],
        strict=is_strict(options["strict_substitute"], options["config"]),
        images=image_settings(options, instance.namespace),
    )
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the lock is released
    with ExitStack() as cleanup:
        cleanup.callback(renders.close)
        cleanup.callback(kill_running)  # Ctrl-C does not reach a Git that another thread has started.
        progress = cleanup.enter_context(sync_output.status_line("starting"))

        @cache
        def cluster() -> "Client":
            return cleanup.enter_context(client_of(options))

        snapshot = _snapshot(options, config, instance.namespace, None if options["sandbox"] else cluster)
        if options["sandbox"]:
            from gitops.sandbox.for_sync import start_for_sync

            client = start_for_sync(cleanup, renders, snapshot)
        else:
            client = cluster()
        reconciler = Reconciler(client, instance, default_namespace=options["namespace"], renders=renders)
        report = sync_once(
            client, instance, reconciler, snapshot, rules=rules, settings=config.sync, progress=progress
        )
    if options["output"] == "json":
        sync_output.print_json(report)
    else:
        sync_output.print_text(report, dry_run=not report.applied, instance_arguments=same_instance(options))
    sync_output.print_problems(report)
    return 0 if is_success(report, config.sync.success_ratio) else EXIT_ERROR


def _check_usage(options: _Options) -> None:
    if bool(options["folder"]) == bool(options["url"]) and (options["url"] or not options["config"]):
        raise click.UsageError("give either PATH or --url")
    if not options["url"] and (options["branch"] or options["path"]):
        raise click.UsageError("--branch and --path go with --url")
    if not options["folder"] and options["root"]:
        raise click.UsageError("--root goes with PATH")
    if options["sandbox"] and options["dry_run"]:
        raise click.UsageError("give either --sandbox or --dry-run")


def _snapshot(
    options: _Options,
    config: "ReconcilerConfig",
    namespace: str,
    cluster: "Callable[[], Client] | None",
) -> "Snapshot":
    from gitops.cluster.login.credentials import preload
    from gitops.config.settings import Ref, Source
    from gitops.render.discovery.checkout import open_checkout
    from gitops.sync.assignment import Follower, checked_source
    from gitops.sync.renders import Snapshot

    if options["folder"]:
        return Snapshot.of_checkout(open_checkout(options["folder"], root=options["root"]))
    if options["url"]:
        source = Source(options["url"], Ref(branch=options["branch"]), options["path"] or ".")
    else:
        source = checked_source(config, config_text(str(options["config"])))
    follower = Follower(source, namespace)
    if cluster and (source.secret_ref or source.verify):
        return follower.fetch(cluster())
    # Imported while Git waits for the remote. Two threads that import it at once can deadlock.
    with ThreadPoolExecutor(1) as pool:
        pool.submit(preload)
        return follower.fetch(None)
