"""The cluster of `gitops sync --sandbox`."""

import threading
from contextlib import ExitStack

from gitops.cluster.client import Client, connect
from gitops.cluster.login.credentials import preload
from gitops.cluster.resources import NAMESPACES
from gitops.render.units.unit import FLUX_SYSTEM
from gitops.sandbox.cluster import Sandbox
from gitops.sync.renders import Renders, Snapshot


def start_for_sync(cleanup: ExitStack, renders: Renders, snapshot: Snapshot) -> Client:
    """Rendering and the slow imports fill the time that the servers take to start."""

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
