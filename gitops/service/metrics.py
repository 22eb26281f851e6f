"""The instance's Prometheus metrics."""

from collections import Counter as Tally
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from gitops.service.attachment import Attachment, View
from gitops.sync.reporting.report import WRITES, Outcome, Report
from gitops.sync.reporting.status import Run, Status

SECONDS_BUCKETS = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 900)


class Metrics(Attachment, Collector):
    def __init__(self, view: View) -> None:
        self._view = view
        registry = self.registry = CollectorRegistry()
        self.pushes = Counter("gitops_pushes", "Calls of /push.", ["code"], registry=registry)
        self._runs = Counter("gitops_runs", "Syncs.", ["result"], registry=registry)
        self._writes = Counter(
            "gitops_object_writes", "Objects that syncs wrote.", ["action"], registry=registry
        )
        self._seconds = Histogram(
            "gitops_run_seconds", "A sync's length.", buckets=SECONDS_BUCKETS, registry=registry
        )
        for result in ("success", "failure"):
            self._runs.labels(result)
        ProcessCollector(registry=registry)
        registry.register(self)

    def ran(self, run: Run, report: Report | None) -> None:
        self._runs.labels("success" if run.success else "failure").inc()
        self._seconds.observe(run.seconds)
        for action, count in report.counts().items() if report and report.applied else ():
            if action in WRITES:
                self._writes.labels(action).inc(count)

    def collect(self) -> Iterator[Metric]:
        view = self._view
        yield GaugeMetricFamily("gitops_leader", "1 on the replica that syncs.", view.is_leader)
        yield GaugeMetricFamily(
            "gitops_settings_valid", "0 while the settings have an error.", view.settings_are_valid
        )
        if view.is_leader:
            yield from _of_status(view.status())


def _of_status(status: Status) -> Iterator[Metric]:
    if run := status.last_run:
        yield GaugeMetricFamily(
            "gitops_last_run_timestamp_seconds", "When it began.", run.started.timestamp()
        )
        yield GaugeMetricFamily("gitops_last_run_success", "1 if it met sync.successRatio.", run.success)
    units = GaugeMetricFamily("gitops_units", "Units.", labels=["state"])
    states = Tally(one.state for one in status.units)
    for state in Outcome:
        units.add_metric([state], states[state])
    ready = GaugeMetricFamily("gitops_unit_ready", "1 when it is applied and healthy.", labels=["unit"])
    for name, is_ready in {one.name: one.ready for one in status.units}.items():
        ready.add_metric([name], is_ready)
    yield from (units, ready)
    yield GaugeMetricFamily("gitops_held_deletions", "Objects.", sum(one.held.count for one in status.units))
    # Once it is corrected, drift counts among the writes.
    drifted = sum(one.drift.count for one in status.units) if status.mode == "observe" else 0
    yield GaugeMetricFamily(
        "gitops_drifted_objects", "Objects that differ from Git, in mode observe.", drifted
    )
