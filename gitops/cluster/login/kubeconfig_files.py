"""Where kubectl looks for its configuration. Cheap to import."""

import os


def kubeconfig_files(kubeconfig: str | None) -> list[str]:
    """Those that exist, of `kubeconfig`, else $KUBECONFIG, else ~/.kube/config."""
    named = kubeconfig or os.environ.get("KUBECONFIG") or "~/.kube/config"
    return [path for path in map(os.path.expanduser, named.split(os.pathsep)) if os.path.exists(path)]
