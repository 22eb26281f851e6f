import pytest

from gitops.source.folder import FolderTree
from gitops.sync.instance import Instance
from gitops.sync.reconciler import Reconciler
from gitops.sync.renders import Snapshot
from gitops.sync.rules import Rules
from tests.support.cluster import client, live, proxy  # noqa: F401
from tests.support.flux import config_map


@pytest.fixture
def reconciler(client, namespace):  # noqa: F811
    return Reconciler(client, Instance(namespace, "test"))


@pytest.fixture
def sync(reconciler, write_files, proxy):  # noqa: F811
    """Writes the files, and syncs the folder `root`. The state's namespace is the test's own."""

    def run(files=None, *, using=reconciler, source="repository", **rules):
        proxy.requests.clear()
        snapshot = Snapshot(FolderTree(write_files(files or {})), "root", source, (source,), "r1")
        return using.sync(snapshot, Rules(**rules))

    return run


@pytest.fixture
def sync_units(sync, namespace):
    """Syncs a root that declares `units`. Each folder of `holding` gets a ConfigMap of its name."""

    def run(*units, holding="", files=None, **options):
        folders = {f"{name}/map.yaml": config_map(name, namespace) for name in holding.split()}
        return sync({"root/units.yaml": "".join(units), **folders, **(files or {})}, **options)

    return run
