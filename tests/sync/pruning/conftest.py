import json

import pytest

from gitops.cluster.resources import CONFIG_MAPS
from tests.support.flux import config_map


@pytest.fixture
def maps(namespace):
    """maps("x y") gives two ConfigMaps of the test's namespace."""
    return lambda names, **data: "".join(config_map(name, namespace, **data) for name in names.split())


@pytest.fixture
def commit(sync, maps):
    """commit(units, a=text) syncs a root of `units`, which is never empty, and the folders that are given."""

    def run(units="", *, rules=None, **folders):
        files = {f"{name}/all.yaml": text for name, text in folders.items()}
        files["root/all.yaml"] = maps("root") + units
        return sync(files, **{"prune_root": True, **(rules or {})})

    return run


@pytest.fixture
def uids(client, namespace):
    """The UIDs of the test's ConfigMaps, by name."""

    def read():
        found = client.list_metadata(CONFIG_MAPS, namespace)
        return {one.name: one.uid for one in found if not one.name.startswith(("gitops-", "root"))}

    return read


@pytest.fixture
def prune(gitops, kubeconfig, namespace):
    """Runs `gitops prune` for the test's instance, and gives the actions by name."""

    def run(*args):
        options = ("--kubeconfig", kubeconfig, "-n", namespace, "--instance", "test", "-o", "json")
        result = gitops("prune", *options, *args)
        assert result.returncode == 0, result.stderr
        return {one["name"]: one["action"] for one in json.loads(result.stdout)["objects"]}

    return run
