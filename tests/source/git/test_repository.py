import os
import shutil
import socket
import subprocess
import sys

import pytest

from gitops.manifest.errors import GitopsError
from gitops.source.cache_slot import disk_use
from gitops.source.git.repository import GitRef, GitSource
from tests.support.web_server import closed_port

MAIN = GitRef(branch="main")


def failure(source):
    with pytest.raises(GitopsError) as caught:
        source.fetch()
    return str(caught.value)


def test_follows_a_branch_through_pushes_and_force_pushes(git_repo, served):
    first = git_repo.commit({"a": "1"})
    source = GitSource(served(git_repo), MAIN)
    old = source.fetch()
    assert old.revision == f"main@sha1:{first}"
    git_repo.commit({"a": "2"})
    assert source.fetch().read("a") == b"2"
    git_repo.git("reset", "--hard", first)
    git_repo.commit({"b": "3"})
    assert [source.fetch().read(name) for name in "ab"] == [b"1", b"3"]
    assert old.names(".") == ["a"]


def test_no_new_commit_means_the_same_tree_and_no_download(git_repo, served, web):
    git_repo.commit({"a": "1"})
    source = GitSource(served(git_repo), MAIN)
    tree = source.fetch()
    web.requests.clear()
    assert source.fetch() is tree
    one_listing = len(web.requests)
    assert GitSource(served(git_repo), MAIN).fetch().read("a") == b"1"
    assert len(web.requests) == 2 * one_listing


def test_the_default_is_the_remote_head(git_repo):
    source = GitSource(git_repo.url)
    assert "no default branch" in failure(source)
    git_repo.commit({"a": "main"})
    git_repo.git("switch", "--create", "release/eu")
    commit = git_repo.commit({"a": "eu"})
    assert source.fetch().read("a") == b"main"
    git_repo.git("--git-dir", git_repo.remote, "symbolic-ref", "HEAD", "refs/heads/release/eu")
    assert source.fetch().revision == f"release/eu@sha1:{commit}"


@pytest.mark.parametrize("annotation", [[], ["--message", "Release"]])
def test_a_tag_is_not_the_branch_of_that_name(git_repo, annotation):
    tagged = git_repo.commit({"a": "tag"})
    git_repo.git("tag", *annotation, "v1")
    git_repo.commit({"a": "branch"})
    git_repo.git("push", "origin", "refs/tags/v1", "HEAD:refs/heads/v1")
    source = GitSource(git_repo.url, GitRef(tag="v1", branch="main"))
    assert source.fetch().revision == f"v1@sha1:{tagged}"
    assert source.fetch() is source.fetch()
    assert GitSource(git_repo.url, GitRef(branch="v1")).fetch().read("a") == b"branch"


@pytest.mark.parametrize("protocol", ["0", "2"])
def test_a_commit_is_fetched_once_even_from_an_older_server(git_repo, write_files, monkeypatch, protocol):
    pinned = git_repo.commit({"a": "1"})
    git_repo.commit({"a": "2"})
    settings = write_files({"gitconfig": f"[protocol]\nversion = {protocol}"}) / "gitconfig"
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(settings))
    assert GitSource(git_repo.url, GitRef(commit=pinned.upper())).fetch().revision == f"sha1:{pinned}"
    assert "cannot fetch" in failure(GitSource(git_repo.url, GitRef(commit="1" * 40)))
    shutil.rmtree(git_repo.remote)
    assert GitSource(git_repo.url, GitRef(commit=pinned)).fetch().read("a") == b"1"


def test_a_sha256_repository(git_repo):
    for folder, *options in ((git_repo.remote, "--bare", git_repo.remote), (git_repo.path / ".git",)):
        shutil.rmtree(folder)
        git_repo.git("init", "--object-format=sha256", "--initial-branch=main", *options)
    git_repo.git("remote", "add", "origin", git_repo.url)
    commit = git_repo.commit({"a": "1"})
    tree = GitSource(git_repo.url).fetch()
    assert (tree.revision, tree.read("a")) == (f"main@sha256:{commit}", b"1")


def test_errors_are_short(git_repo, web):
    git_repo.commit({})
    assert failure(GitSource(git_repo.url, GitRef(branch="mian"))) == (
        f"cannot fetch {git_repo.url}: it has no branch 'mian'\n  did you mean 'main'?"
    )
    for url, cause in [
        (f"http://127.0.0.1:{closed_port()}/fleet", "connect"),
        (f"git://127.0.0.1:{closed_port()}/fleet", "Connection refused"),
        (f"{web.url}/gone.git", "not found"),
        (f"{git_repo.url}-gone", "does not appear to be a git repository"),
    ]:
        message = failure(GitSource(url))
        assert message.startswith(f"cannot fetch {url}: ")
        assert cause in message
        assert "\n" not in message


@pytest.mark.parametrize("name", ["--upload-pack=x", "a:b", "+main", "a*", "a..b", "a b", "a\n", "a@{1}"])
def test_a_name_cannot_be_an_option_or_a_refspec(name):
    with pytest.raises(GitopsError, match="not a valid name"):
        GitRef(branch=name)
    with pytest.raises(GitopsError, match="not a full commit id"):
        GitRef(commit=name)


def test_a_submodule_is_an_error(with_submodule):
    with pytest.raises(GitopsError, match="vendor/lib is a submodule that was not fetched"):
        GitSource(with_submodule.url).fetch().names("vendor/lib")


def test_the_deadline_ends_the_helper_that_holds_the_connection():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        source = GitSource(f"http://127.0.0.1:{silent.getsockname()[1]}/fleet", timeout=2)
        assert "timed out after 2s" in failure(source)
        silent.settimeout(30)
        connection, _ = silent.accept()
        connection.settimeout(30)
        with connection, connection.makefile("rb") as until_closed:
            assert until_closed.read().startswith(b"GET /fleet")


@pytest.mark.parametrize(("typed", "login"), [("me:s3cr%2Ft%20$x'", "me:s3cr/t $x'"), ("s3cr", "s3cr:")])
def test_credentials_reach_only_the_server(git_repo, served, web, cache, tmp_path, monkeypatch, typed, login):
    git_repo.commit({"a": "1"})
    web.login = login
    monkeypatch.setenv("GIT_TRACE", str(tmp_path / "every-command"))
    url = served(git_repo).replace("//", f"//{typed}@")
    source = GitSource(url)
    assert source.fetch().read("a") == b"1"
    web.login = "me:changed"
    assert "Authentication failed" in failure(source)
    written = [file.read_bytes() for file in (*cache.rglob("*"), *tmp_path.iterdir()) if file.is_file()]
    assert b"remote-http" in b"".join(written)
    assert "s3cr" not in f"{source.url} {failure(source)} {written}"


def test_a_password_is_not_handed_to_the_users_own_helper(git_repo, served, web, tmp_path, monkeypatch):
    git_repo.commit({"a": "1"})
    web.login = "me:s3cret"
    (tmp_path / "gitconfig").write_text(f"[credential]\nhelper = store --file={tmp_path}/stored")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    GitSource(served(git_repo).replace("//", "//me:s3cret@")).fetch()
    assert not (tmp_path / "stored").exists()


def test_never_prompts(git_repo, served, web, tmp_path, monkeypatch):
    web.login = "me:s3cret"
    prompt = tmp_path / "prompt"
    prompt.write_text(f"#!/bin/sh\ntouch {tmp_path}/asked")
    prompt.chmod(0o755)
    monkeypatch.setenv("GIT_ASKPASS", str(prompt))
    monkeypatch.setenv("SSH_ASKPASS", str(prompt))
    assert "asks for a login" in failure(GitSource(served(git_repo)))
    assert not (tmp_path / "asked").exists()


def test_inside_a_git_hook_the_users_repository_is_untouched(git_repo, other_repo, monkeypatch):
    git_repo.commit({"a": "1"})
    before = sorted(other_repo.path.rglob("*"))
    monkeypatch.setenv("GIT_WORK_TREE", str(other_repo.path))
    monkeypatch.setenv("GIT_OBJECT_DIRECTORY", str(other_repo.path / ".git/objects"))
    assert GitSource(git_repo.url).fetch().read("a") == b"1"
    assert sorted(other_repo.path.rglob("*")) == before


def leave_locks(clone):
    for name in ("shallow.lock", "refs/gitops/fetched.lock"):
        (clone / name).touch()


def spoil(pattern):
    def damage(clone):
        for file in clone.glob(pattern):
            size = file.stat().st_size
            file.unlink()
            file.write_bytes(b"x" * size)

    return damage


@pytest.mark.parametrize(
    "damage", [leave_locks, shutil.rmtree, spoil("HEAD"), spoil("config"), spoil("objects/pack/*.pack")]
)
def test_recovers_from_damage(git_repo, slots, damage):
    git_repo.commit({"a": "1", "kept": "kept"})
    source = GitSource(git_repo.url)
    unread = source.fetch()
    damage(*slots())
    assert unread.read("a") == b"1"
    damage(*slots())
    git_repo.commit({"a": "2"})
    assert [source.fetch().read(name) for name in ("a", "kept")] == [b"2", b"kept"]


def test_disk_use_stays_flat(git_repo, slots, monkeypatch):
    monkeypatch.setattr("gitops.source.git.clone._MAX_PACKS", 2)
    source = GitSource(git_repo.url)
    for _ in range(9):
        git_repo.commit({"noise": (noise := os.urandom(100_000))})
        assert source.fetch().read("noise") == noise
        assert disk_use(*slots()) < 300_000


def test_refuses_a_repository_past_the_limit(git_repo, slots, monkeypatch):
    monkeypatch.setattr("gitops.source.git.clone.MAX_CLONE_BYTES", 50_000)
    git_repo.commit({"noise": os.urandom(100_000)})
    assert "larger than the limit" in failure(GitSource(git_repo.url))
    assert slots() == []


def test_processes_share_the_cache_while_the_branch_moves(git_repo, slots):
    script = """
import sys
from gitops.source.git import clone, repository
clone._MAX_PACKS = 1
source = repository.GitSource(sys.argv[1])
print(flush=True)
while source.fetch().read("n") != b"5":
    pass
"""
    git_repo.commit({"n": "0"})
    command = [sys.executable, "-c", script, git_repo.url]
    followers = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(3)]
    try:
        for follower in followers:
            follower.stdout.readline()
        for n in range(1, 6):
            git_repo.commit({"n": str(n)})
        assert [follower.wait(120) for follower in followers] == [0, 0, 0]
    finally:
        for follower in followers:
            follower.kill()
            follower.communicate()
    assert len(slots()) == 1
