"""One tick: fetch, sync, and record what happened."""

import threading
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime

from gitops.cluster.client import Client
from gitops.config.settings import ReconcilerConfig
from gitops.images.digests import LastDigests
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import ObjectId
from gitops.manifest.tracing import span
from gitops.process.logs import log_failure, worded
from gitops.render.steps.pinning import ImageSettings
from gitops.service.report_log import ReportLog
from gitops.source.git.process import kill_running
from gitops.sync.assignment import Follower, keys_of, rules_of
from gitops.sync.instance import Instance
from gitops.sync.reconciler import Reconciler
from gitops.sync.renders import Renders, Snapshot
from gitops.sync.reporting.report import Report

# One slow rollout does not keep the status, and the pruning of other units, waiting for longer than this.
REPORT_AFTER_SECONDS = 5.0


class Job:
    """Serves one set of the settings that shape a sync. Others get a job of their own."""

    def __init__(
        self,
        config: ReconcilerConfig,
        client: Client,
        instance: Instance,
        *,
        home: ObjectId | None,
        default_namespace: str | None,
        hurry: threading.Event,
        last_digests: LastDigests,
    ) -> None:
        assert config.source
        self.follower = Follower(config.source, instance.namespace)
        self._client = client
        self._rules = replace(
            rules_of(config, instance, prune_root=True, home=home), report_after=REPORT_AFTER_SECONDS
        )
        self._renders = Renders(
            keys=keys_of(config, instance),
            strict=config.sync.strict_substitute,
            images=ImageSettings.of(config, instance.namespace),
            last_digests=last_digests,
        )
        self._reconciler = Reconciler(
            client, instance, default_namespace=default_namespace, renders=self._renders, hurry=hurry
        )
        self._snapshot: Snapshot | None = None
        self._log = ReportLog()
        self.cancelled = False

    def tick(self, *, fetch: bool, progress: Callable[[], None]) -> Report | GitopsError:
        """Never raises: a failure is logged and returned, and the next tick starts afresh."""
        started = datetime.now(UTC)
        known: dict[str, str] = {}
        try:
            if fetch or self._snapshot is None:
                self._snapshot = None  # An old revision is not synced over the news that fetching fails.
                with span("fetch"):
                    self._snapshot = self.follower.fetch(self._client)
            known["revision"] = self._snapshot.revision
            progress()
            if self.cancelled:
                raise GitopsError("the sync was cancelled")
            report = self._reconciler.sync(self._snapshot, self._rules, lambda *_: progress())
        except Exception as error:
            self._log.forget()
            if not self.cancelled:
                log_failure("sync failed" if known else "fetch failed", error, **known)
            return worded(error)
        self._log.write(report, seconds=round((datetime.now(UTC) - started).total_seconds(), 3))
        return report

    def close(self) -> None:
        self._renders.close()

    def cancel(self) -> None:
        """From any thread: end the running tick as soon as the requests under way are answered."""
        self.cancelled = True
        self._reconciler.cancel()
        kill_running()
