"""Brings one cluster in step with a repository, once or again and again."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial

from gitops.cluster.client import Client
from gitops.cluster.login.session import CONNECTIONS
from gitops.render.units.unit import Unit, UnitId
from gitops.sync.applying.apply import Applier
from gitops.sync.applying.preview import Previewer
from gitops.sync.applying.send import Sender
from gitops.sync.conclusion import Conclusion, Scope
from gitops.sync.instance import Instance
from gitops.sync.planning.claims import Claims
from gitops.sync.planning.forecast import Forecast
from gitops.sync.planning.plan import Planner
from gitops.sync.planning.survey import Survey
from gitops.sync.pruning.deletion import Deleter
from gitops.sync.renders import Renders, Snapshot
from gitops.sync.reporting.report import Report
from gitops.sync.reporting.status import StatusStore
from gitops.sync.requests import Requests
from gitops.sync.rules import Mode, Rules
from gitops.sync.state.control import Control, Controls
from gitops.sync.state.inventory import OWN_CLUSTER, Access, Origin
from gitops.sync.state.marks import Marks, new_key
from gitops.sync.state.records import ForbiddenStateError
from gitops.sync.state.store import Store
from gitops.sync.takeover.flux import Flux
from gitops.sync.targets import Targets
from gitops.sync.walking.gate import Gate
from gitops.sync.walking.walk import UNITS_AT_ONCE, Pace, Parts, Progress, Walk

REQUESTS_AT_ONCE = CONNECTIONS - UNITS_AT_ONCE - 2  # Each unit's thread, the walk and the Lease use one too.


class Reconciler:
    """Keeps what it has rendered and discovered from one sync to the next. Hold the instance's `Lock`
    around a sync that writes, and run one sync at a time.

    Objects of the root unit that name no namespace go to `default_namespace`, or else to that of the
    kubeconfig's context. While `hurry` is set, a sync does not wait for health, and the next goes on with it.
    """

    def __init__(
        self,
        client: Client,
        instance: Instance,
        *,
        default_namespace: str | None = None,
        renders: Renders | None = None,
        hurry: threading.Event | None = None,
    ) -> None:
        self._client = client
        self._instance = instance
        self._default_namespace = default_namespace or client.default_namespace
        self._renders = renders or Renders()
        self._store = Store(client, instance)
        self._controls = Controls(client, instance)
        self._targets = Targets(client, selector=instance.selector)
        self._flux = Flux(client, instance, self._default_namespace)
        self._waiting_since: dict[UnitId, float] = {}
        self._revision: str | None = None
        self._stop = threading.Event()
        self._hurry = hurry or threading.Event()

    def sync(self, snapshot: Snapshot, rules: Rules, progress: Progress | None = None) -> Report:
        """Apply every unit of the snapshot, wait for health, and prune.

        A unit's failure is in the report. `GitopsError` means that the sync could not go on at all: the
        root does not render, the cluster is out of reach, or the state cannot be read or stored.
        """
        repository = self._renders.open(snapshot, self._client)
        if repository.root.problem:
            raise repository.root.problem
        origin = Origin(snapshot.source, repository.root.path, snapshot.branch)
        return self.sync_scope(Scope(repository, repository.root, origin, snapshot.revision), rules, progress)

    def sync_scope(self, scope: Scope, rules: Rules, progress: Progress | None = None) -> Report:
        sandbox, store = self._renders.sandbox, self._store
        control, marks, warnings = self._load(rules)
        self._targets.begin(store.inventory)
        self._flux.begin(store.inventory, rules)
        if not scope.is_partial:
            store.inventory.settle_on(scope.origin)
            store.inventory.confine(scope.repository.settle_default_account(store.inventory.default_account))
        survey = partial(Survey, scope.repository, scope.tops, cluster_of=self._cluster_of)
        forecast = None if rules.writes else Forecast(partial=scope.is_partial)
        planner = Planner(
            Claims(store.inventory, marks, survey),
            forecast,
            labels=self._instance.labels,
            default_namespace=self._default_namespace,
            sandbox=sandbox,
            allow_masks=rules.allow_masks,
            required_labels=rules.required_labels,
        )
        gate = Gate(
            rules,
            control,
            sandbox,
            cache(partial(self._unready_elsewhere, scope.origin)),
            scope.recursive,
            scope.top if scope.is_partial else None,
        )
        with self._pools() as (requests, units):
            deleter = Deleter(store.inventory, self._targets, requests, self._instance, rules.vital)
            instance, vital = self._instance, deleter.vital
            applier = (
                Previewer(requests, marks, forecast, instance, vital, keep_pairs=rules.mode is Mode.PREVIEW)
                if forecast
                else Applier(requests, Sender(requests, marks, instance, vital), marks, sandbox=sandbox)
            )
            parts = Parts(
                scope.repository, gate, self._targets, planner, applier, store, requests, units, self._flux
            )
            pace = Pace(self._waiting_since, self._hurry, scope.revision != self._revision, progress)
            self._revision = scope.revision
            walk = Walk(parts, pace, revision=scope.revision, mode=rules.mode, sandbox=sandbox)
            walk.run(scope.top)
            report = Conclusion(scope, parts, walk, survey).reach(deleter)
        report.units[0].warnings += warnings
        self._flux.add_warnings(report, is_partial=scope.is_partial)
        for gone in self._waiting_since.keys() - walk.schedule.units.keys():
            del self._waiting_since[gone]
        if rules.writes and (control.confirmed or control.released):
            self._controls.update(partial(_use_up, control))
        return report

    def cancel(self) -> None:
        """From any thread: the sync that is running starts no further request, and raises `GitopsError`."""
        self._stop.set()

    def _load(self, rules: Rules) -> tuple[Control, Marks, list[str]]:
        try:
            self._store.load()
            control = self._controls.read()
        except ForbiddenStateError:
            if not rules.allow_masks:
                raise
            return Control(), Marks(new_key()), ["you may not read the state, so deletions are not shown"]
        return control, self._store.marks() if rules.writes else self._store.marks_if_readable(), []

    def _unready_elsewhere(self, origin: Origin) -> dict[str, str]:
        others = StatusStore(self._client, self._instance).read_others()
        units = [
            unit for other in others if other.source == origin.source for unit in other.units if unit.taken
        ]
        ready = {unit.name for unit in units if unit.ready}
        return {unit.name: unit.state for unit in units if unit.name not in ready}

    def _cluster_of(self, unit: Unit) -> str:
        if unit.spec.kube_config is None or self._renders.sandbox:
            return OWN_CLUSTER
        return self._targets.of(Access.of(unit)).cluster

    @contextmanager
    def _pools(self) -> Iterator[tuple[Requests, ThreadPoolExecutor]]:
        stop = self._stop = threading.Event()
        with (
            ThreadPoolExecutor(REQUESTS_AT_ONCE, "request") as requests,
            ThreadPoolExecutor(UNITS_AT_ONCE, "unit") as units,
        ):
            try:
                yield Requests(requests, stop), units
            finally:
                stop.set()  # After an error or Ctrl-C, what is queued must not be sent.


def _use_up(used: Control, stored: Control) -> None:
    """A confirmation is for the deletion that was shown, and not for a later one of the same object."""
    stored.confirmed -= used.confirmed
    stored.released -= used.released
