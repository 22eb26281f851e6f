import pytest

from gitops.source.folder import FolderTree
from gitops.sync.reconciler import Reconciler
from tests.support.cluster import client, live, proxy  # noqa: F401


@pytest.fixture
def reconciler(client, namespace):  # noqa: F811
    return Reconciler(client, instance="test", namespace=namespace)


@pytest.fixture
def sync(reconciler, write_files, proxy):  # noqa: F811
    """Writes the files, and syncs the folder `root`. The state's namespace is the test's own."""

    def run(files=None, *, using=reconciler):
        proxy.requests.clear()
        return using.sync(FolderTree(write_files(files or {})), "root", source="repository", revision="r1")

    return run
