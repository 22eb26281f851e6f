"""The cluster of a preview, which may do without one."""

import os
from typing import TYPE_CHECKING

from gitops.cli.options.common import ServerOptions, client_of

if TYPE_CHECKING:
    from gitops.render.supply.live import LiveInputs


def names_a_cluster(options: ServerOptions) -> bool:
    return bool(options["kubeconfig"] or options["context"])


def has_a_cluster(options: ServerOptions) -> bool:
    from gitops.cluster.login.kubeconfig_files import kubeconfig_files

    return names_a_cluster(options) or any(map(os.path.getsize, kubeconfig_files(None)))


def live_inputs(options: ServerOptions) -> "LiveInputs":
    from gitops.render.supply.live import LiveInputs

    return LiveInputs(lambda: client_of(options))
