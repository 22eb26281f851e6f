"""Brings one cluster in step with a repository, once or again and again."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from gitops.cluster.client import Client
from gitops.cluster.credentials import CONNECTIONS
from gitops.manifest.tree import Tree
from gitops.sync.apply import Applier
from gitops.sync.instance import Instance
from gitops.sync.inventory import Origin
from gitops.sync.live import LiveObjects
from gitops.sync.plan import Planner
from gitops.sync.renders import Renders, Snapshot
from gitops.sync.report import Report
from gitops.sync.store import Store
from gitops.sync.walk import UNITS_AT_ONCE, Parts, Progress, Walk

REQUESTS_AT_ONCE = CONNECTIONS - UNITS_AT_ONCE - 1  # Each unit's thread, and the walk's, may use one too.


class Reconciler:
    """Keeps what it has rendered and discovered from one sync to the next. Run one sync at a time.

    The state of `instance` lives in `namespace`. Objects of the root unit that name no namespace go to
    `default_namespace`, or else to that of the kubeconfig's context.
    """

    def __init__(
        self,
        client: Client,
        *,
        instance: str,
        namespace: str,
        default_namespace: str | None = None,
        renders: Renders | None = None,
    ) -> None:
        self._client = client
        self._instance = Instance(namespace, instance)
        self._default_namespace = default_namespace or client.default_namespace
        self._renders = renders or Renders()
        self._store = Store(client, self._instance)
        self._stop = threading.Event()

    def sync(
        self,
        tree: Tree,
        path: str,
        *,
        source: str,
        revision: str,
        urls: tuple[str, ...] | None = None,
        progress: Progress | None = None,
    ) -> Report:
        """Apply every unit under `path`. `source` names the repository in the state, so it must hold no
        credentials; `urls` are its addresses, where `source` is none.

        A unit's failure is in the report. `GitopsError` means that the sync could not go on at all: the
        root does not render, the cluster is out of reach, or the state cannot be read or stored.
        """
        client, sandbox = self._client, self._renders.sandbox
        stop = self._stop = threading.Event()
        with ExitStack() as cleanup:
            client.discovery.forget_absences()
            self._store.load()
            snapshot = Snapshot(tree, path, (source,) if urls is None else urls, revision)
            repository = self._renders.open(snapshot, client)
            if repository.root.problem:
                raise repository.root.problem

            requests = cleanup.enter_context(ThreadPoolExecutor(REQUESTS_AT_ONCE, "apply"))
            units = cleanup.enter_context(ThreadPoolExecutor(UNITS_AT_ONCE, "unit"))
            cleanup.callback(stop.set)  # After an error or Ctrl-C, what is queued must not be sent.
            planner = Planner(
                client.discovery,
                labels=self._instance.labels,
                default_namespace=self._default_namespace,
                sandbox=sandbox,
            )
            live = LiveObjects(client, self._store.inventory, selector=self._instance.selector)
            applier = Applier(client, requests, live, self._store.marks(), sandbox=sandbox, stop=stop)
            parts = Parts(repository, planner, applier, self._store, units)
            walk = Walk(
                parts,
                origin=Origin(source, repository.root.path),
                revision=revision,
                sandbox=sandbox,
                progress=progress,
            )
            return Report(revision, walk.run())

    def cancel(self) -> None:
        """From any thread: the sync that is running starts no further apply, and raises `GitopsError`."""
        self._stop.set()
