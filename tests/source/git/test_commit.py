import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from gitops.manifest.errors import GitopsError
from gitops.source.git.commit import open_commit


def test_reads_an_older_commit_from_any_folder_of_the_checkout(git_repo):
    first = git_repo.commit({"a.yaml": "old", "apps/b.yaml": "b"})
    git_repo.commit({"a.yaml": "new"})
    tree = open_commit(git_repo.path / "apps", "main~1")
    assert (tree.commit, tree.read("a.yaml"), tree.label("./a.yaml")) == (first, b"old", "main~1:a.yaml")


def test_many_threads_read_many_files_with_a_few_processes(git_repo, monkeypatch):
    files = {f"apps/{n % 50}/{n}.yaml": f"n: {n}\n".encode() for n in range(1500)}
    git_repo.commit(files)
    started = []

    class Recorded(subprocess.Popen):
        def __init__(self, *args, **options):
            super().__init__(*args, **options)
            started.append(self)

    monkeypatch.setattr(subprocess, "Popen", Recorded)
    tree = open_commit(git_repo.path, "HEAD")
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(tree.read, files)) == list(files.values())
    assert len(started) <= 7
    assert all(process.returncode == 0 for process in started)


@pytest.mark.parametrize("ref", ["nowhere", "--all", "HEAD..HEAD", "^HEAD", "HEAD:a.yaml", ""])
def test_refuses_what_is_not_one_commit(git_repo, ref):
    git_repo.commit({"a.yaml": "a"})
    with pytest.raises(GitopsError, match="has no commit"):
        open_commit(git_repo.path, ref)


def test_says_so_outside_a_repository(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    with pytest.raises(GitopsError, match="not a git repository"):
        open_commit(tmp_path, "HEAD")


def test_reads_a_checked_out_submodule(with_submodule):
    tree = open_commit(with_submodule.path, "HEAD")
    assert tree.names("vendor/lib") == ["deep"]
    assert tree.read("vendor/lib/deep/lib.yaml") == b"pinned"


def test_an_unfetched_submodule_is_never_an_empty_folder(with_submodule):
    with_submodule.git("submodule", "deinit", "--all")
    tree = open_commit(with_submodule.path, "HEAD")
    assert tree.read("a.yaml") == b"top"
    for action, path in ((tree.names, "vendor/lib"), (tree.find, "vendor/lib/kustomization.yaml")):
        with pytest.raises(GitopsError, match="submodule HEAD:vendor/lib: it was not fetched"):
            action(path)


def test_a_lost_object_is_never_an_empty_file(git_repo):
    git_repo.commit({"a.yaml": "a"})
    blob = git_repo.git("rev-parse", "HEAD:a.yaml")
    os.unlink(git_repo.path / ".git/objects" / blob[:2] / blob[2:])
    with pytest.raises(GitopsError, match=r"missing|could not get object"):
        open_commit(git_repo.path, "HEAD").read("a.yaml")


def test_a_preview_imports_no_network_library(git_repo):
    git_repo.commit({"a.yaml": "a"})
    script = """
import sys
from gitops.source import remote
from gitops.source.git import commit, repository
remote.RemoteBases()
commit.open_commit(sys.argv[1], "HEAD").read("a.yaml")
print({"git", "urllib3"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script, git_repo.path], text=True) == "set()\n"


def test_the_variable_git_config_does_not_hide_gitmodules(with_submodule, monkeypatch):
    expected = with_submodule.git("config", "--file=.gitmodules", "submodule.vendor/lib.url")
    monkeypatch.setenv("GIT_CONFIG", os.devnull)
    assert open_commit(with_submodule.path, "HEAD").submodule_url("vendor/lib") == expected
