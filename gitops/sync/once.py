"""One sync by a process of its own, with the lock and the record that `gitops run` would keep."""

from datetime import UTC, datetime

from gitops.cluster.client import Client
from gitops.cluster.errors import UnreachableError
from gitops.config.settings import Sync
from gitops.manifest.errors import GitopsError
from gitops.sync.instance import Instance
from gitops.sync.reconciler import Reconciler
from gitops.sync.renders import Snapshot
from gitops.sync.reporting.journal import Journal
from gitops.sync.reporting.report import Report
from gitops.sync.rules import Mode, Rules
from gitops.sync.state.lock import Lock
from gitops.sync.walking.walk import Progress


def sync_once(
    client: Client,
    instance: Instance,
    reconciler: Reconciler,
    snapshot: Snapshot,
    *,
    rules: Rules,
    settings: Sync,
    progress: Progress | None,
) -> Report:
    if rules.mode is Mode.PREVIEW:
        return reconciler.sync(snapshot, rules, progress)
    with Lock(client, instance).held():
        journal, started = Journal(client, instance), datetime.now(UTC)
        journal.load()

        def record(result: Report | GitopsError) -> None:
            journal.record(
                result, started=started, source=snapshot.source, path=snapshot.path, settings=settings
            )

        try:
            report = reconciler.sync(snapshot, rules, progress)
        except GitopsError as error:
            if not isinstance(error, UnreachableError):
                record(error)
            raise
        record(report)
        return report
