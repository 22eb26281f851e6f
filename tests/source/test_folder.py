import os

import pytest

from gitops.manifest.errors import GitopsError
from gitops.source.folder import FolderTree


def test_labels_are_relative_to_the_working_directory(write_files, monkeypatch):
    root = write_files({"repo/apps/a.yaml": ""}) / "repo"
    monkeypatch.chdir(root / "apps")
    tree = FolderTree(root)
    assert [tree.label(path) for path in ("apps/a.yaml", "apps", "b")] == ["a.yaml", ".", str(root / "b")]
    assert tree.path_of("a.yaml") == "apps/a.yaml"
    with pytest.raises(GitopsError, match="is outside"):
        tree.path_of("../..")


def test_an_absolute_path_or_symlink_may_point_inside(write_files):
    root = write_files({"a.yaml": "a"})
    (root / "inside").symlink_to(root / "a.yaml")
    (root / "outside").symlink_to(f"{root}/../a.yaml")
    tree = FolderTree(root)
    assert tree.read("inside") == tree.read(str(root / "a.yaml")) == b"a"
    with pytest.raises(GitopsError, match="leaves the root"):
        tree.read("outside")


def test_a_pipe_is_no_file(tmp_path):
    os.mkfifo(tmp_path / "pipe.yaml")
    assert FolderTree(tmp_path).find("pipe.yaml") is None
