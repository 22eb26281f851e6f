import pytest

from gitops.manifest.errors import GitopsError
from gitops.source.folder import FolderTree
from gitops.source.subtree import SubTree


@pytest.fixture
def tree(write_files):
    root = write_files({"fleet/a": "inside", "b": "outside"})
    (root / "fleet/link").symlink_to("../b")
    return SubTree(FolderTree(root), "fleet")


def test_paths_start_at_the_folder(tree):
    assert tree.read("x/../a") == b"inside"
    assert tree.names(".") == ["a", "link"]
    assert tree.find("b") is None


@pytest.mark.parametrize("path", ["../b", "../missing", "../fleet/a", "link", "/a"])
def test_nothing_outside_is_reached_as_with_a_folder_on_disk(tree, path):
    with pytest.raises(GitopsError, match="leaves the root"):
        tree.find(path)
