from concurrent.futures import ThreadPoolExecutor

import pytest

from gitops.manifest.errors import GitopsError
from gitops.source.remote import RemoteBases


def checkout(url, ref=None, *, bases=None, submodules=True):
    return (bases or RemoteBases()).checkout(url, ref, submodules=submodules, timeout=60)


def test_every_form_of_ref(git_repo, served):
    tagged = git_repo.commit({"a": "tagged"})
    git_repo.git("tag", "--message", "Release", "app/v1")
    git_repo.commit({"a": "pull"})
    git_repo.git("push", "origin", "app/v1", "HEAD:refs/pull/7/head", "HEAD:refs/heads/next")
    git_repo.commit({"a": "main"})
    expected = {None: b"main", "HEAD": b"main", "refs/heads/main": b"main", "next": b"pull"}
    expected |= {"pull/7/head": b"pull", "app/v1": b"tagged", "tags/app/v1": b"tagged", tagged: b"tagged"}
    assert {ref: checkout(served(git_repo), ref).read("a") for ref in expected} == expected


def test_one_run_fetches_once_and_the_next_sees_the_push(git_repo, served):
    git_repo.commit({"a": "1"})
    bases, url = RemoteBases(), served(git_repo)
    with ThreadPoolExecutor(4) as pool:
        (tree,) = set(pool.map(lambda _: checkout(url, "main", bases=bases), range(4)))
    git_repo.commit({"a": "2"})
    assert checkout(url, "main", bases=bases) is tree
    assert checkout(url, "main").read("a") == b"2"
    assert tree.read("a") == b"1"


def test_a_commit_and_its_submodules_need_no_network_again(with_submodule, served, web):
    commit = with_submodule.git("rev-parse", "HEAD")
    web.login = "me:s3cret"
    url = served(with_submodule).replace("//", "//me:s3cret@")
    assert checkout(url, commit).read("vendor/lib/deep/lib.yaml") == b"pinned"
    web.requests.clear()
    tree = checkout(url, commit)
    assert tree.names("vendor/lib/deep") == ["lib.yaml"]
    assert tree.version("vendor/lib/deep/lib.yaml") == with_submodule.git(
        "hash-object", "vendor/lib/deep/lib.yaml"
    )
    assert tree.label("a.yaml") == f"{served(with_submodule)}@{commit}//a.yaml"
    assert web.requests == []


def test_submodules_can_be_left_out(with_submodule):
    tree = checkout(with_submodule.url, submodules=False)
    assert tree.read("a.yaml") == b"top"
    with pytest.raises(GitopsError, match="not fetched"):
        tree.names("vendor/lib")


def test_a_failure_is_asked_for_once_and_is_new_for_each_caller(git_repo, served, web):
    git_repo.commit({})
    bases = RemoteBases()
    with pytest.raises(GitopsError, match="couldn't find remote ref v9") as first:
        checkout(served(git_repo), "v9", bases=bases)
    first.value.via("included by one")
    web.requests.clear()
    with pytest.raises(GitopsError, match="v9") as second:
        checkout(served(git_repo), "v9", bases=bases)
    assert (second.value.trail, web.requests) == ([], [])


def test_a_ref_cannot_be_an_option(git_repo):
    with pytest.raises(GitopsError, match="not a valid name"):
        checkout(git_repo.url, "--upload-pack=true")


def test_a_file_is_downloaded_once(web):
    web.routes["/a.yaml"] = b"a"
    bases = RemoteBases()
    assert [bases.download(f"{web.url}/a.yaml") for _ in range(2)] == [b"a", b"a"]
    assert len(web.requests) == 1
