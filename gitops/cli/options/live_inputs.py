"""The cluster of a preview, which may do without one."""

import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gitops.cluster.client import Client
    from gitops.render.supply.live import LiveInputs


def names_a_cluster(options: dict[str, Any]) -> bool:
    return bool(options["kubeconfig"] or options["context"])


def has_a_cluster(options: dict[str, Any]) -> bool:
    from gitops.cluster.login.kubeconfig_files import kubeconfig_files

    return names_a_cluster(options) or any(map(os.path.getsize, kubeconfig_files(None)))


def live_inputs(options: dict[str, Any]) -> "LiveInputs":
    from gitops.render.supply.live import LiveInputs

    def connect() -> "Client":
        from gitops.cluster import client

        return client.connect(kubeconfig=options["kubeconfig"], context=options["context"])

    return LiveInputs(connect)
