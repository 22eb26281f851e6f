"""A folder and a commit of the same files answer alike."""

import os
import random

import pytest

from gitops.manifest.errors import GitopsError
from gitops.manifest.tree import Entry
from gitops.source.folder import FolderTree
from gitops.source.git.commit import open_commit
from tests.support.files import write_tree

FILES = {"top.yaml": "top", "a/b/deep.yaml": "deep", "a/near.yaml": "near"}


@pytest.fixture(params=["folder", "commit"])
def make_tree(request, git_repo):
    def make(files=FILES, **links):
        write_tree(git_repo.path, files)
        for name, target in links.items():
            (git_repo.path / name).symlink_to(target)
        git_repo.commit({})
        return FolderTree(git_repo.path) if request.param == "folder" else open_commit(git_repo.path, "HEAD")

    return make


def test_finds_reads_and_lists(make_tree):
    tree = make_tree()
    assert tree.find("./a//b/../b/") == Entry("a/b", is_folder=True)
    assert tree.find("") == tree.find("a/..") == Entry(".", is_folder=True)
    assert tree.read("a/b/../near.yaml") == b"near"
    assert tree.names(".") == ["a", "top.yaml"]
    assert [tree.find(path) for path in ("gone", "gone/x", "top.yaml/x", ".git/config")] == [None] * 4


def test_keeps_bytes_and_odd_names(make_tree):
    files = {"größe 日本.yaml": b"\xef\xbb\xbfa\r\n", 'tab\t"new\nline': b"\0\xff\n\n", "-empty": b""}
    tree = make_tree(files)
    assert {name: tree.read(name) for name in tree.names(".")} == files


def test_version_is_the_blob_id(make_tree, git_repo):
    assert make_tree(link="top.yaml").version("link") == git_repo.git("rev-parse", "HEAD:top.yaml")


def test_says_what_is_wrong_with_a_path(make_tree):
    tree = make_tree()
    for action, path, message in [
        (tree.read, "gone.yaml", r"no such file: .*gone\.yaml"),
        (tree.read, "a", "is not a file"),
        (tree.names, "top.yaml", "is not a folder"),
        (tree.names, "gone", "no such folder"),
        (tree.find, "a\0b", "NUL"),
        (tree.find, "..", "leaves the root"),
        (tree.find, "a/../../work/top.yaml", "leaves the root"),
        (tree.find, "/", "leaves the root"),
    ]:
        with pytest.raises(GitopsError, match=message):
            action(path)


def test_follows_symlinks_inside_the_root(make_tree):
    tree = make_tree(short="a/b", chain="short/deep.yaml", through="short/../near.yaml", dangling="gone")
    assert tree.find("chain") == Entry("a/b/deep.yaml", is_folder=False)
    assert tree.names("short") == ["deep.yaml"]
    assert tree.read("through") == b"near"
    assert tree.find("dangling") is None


def test_refuses_symlinks_that_leave_the_root(make_tree, git_repo):
    outside = write_tree(git_repo.path.parent, {"work-outside": "secret"}) / "work-outside"
    links = {"up": "../work-outside", "absolute": outside, "hop": "up", "sly": "here/../work-outside"}
    tree = make_tree(here=".", parent="..", **links)
    for path in [*links, "parent/work-outside"]:
        with pytest.raises(GitopsError, match=r"symlink .* leaves the root"):
            tree.read(path)


def test_refuses_loops(make_tree):
    tree = make_tree(one="two", two="one", own="own", longer="longer/x")
    for path in ("one", "own", "longer", "two/x"):
        with pytest.raises(GitopsError, match="loop"):
            tree.find(path)


def test_a_very_deep_path_is_merely_missing(make_tree):
    assert make_tree().find("a/" * 5000) is None


def test_refuses_a_large_file_and_reads_the_rest(make_tree, monkeypatch):
    monkeypatch.setattr("gitops.source.confined.MAX_FILE_BYTES", 100)
    tree = make_tree({"large": "x" * 101, "small": "x" * 100})
    assert len(tree.read("small")) == 100
    with pytest.raises(GitopsError, match="larger than the limit"):
        tree.read("large")


@pytest.mark.parametrize("seed", range(3))
def test_resolves_random_symlinks_as_the_kernel_does(make_tree, git_repo, seed):
    rng = random.Random(seed)
    names = [f"link{n}" for n in range(30)]
    words = ["a", "a/b", "..", ".", "near.yaml", "top.yaml"] * 5 + names
    tree = make_tree(**{name: "/".join(rng.choices(words, k=rng.randint(1, 3))) for name in names})
    resolved = 0
    for name in names:
        on_disk = git_repo.path / name
        expected = os.path.relpath(os.path.realpath(on_disk), git_repo.path) if on_disk.exists() else None
        try:
            entry = tree.find(name)
        except GitopsError:
            assert expected is None or expected.startswith("..")
        else:
            assert (entry and entry.path) == expected
            resolved += entry is not None
    assert resolved
