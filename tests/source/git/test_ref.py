from gitops.source.git.repository import GitRef, GitSource


def release(repo, tag, *options):
    commit = repo.commit({"version": tag})
    repo.git("tag", *options, tag)
    repo.git("push", "origin", f"refs/tags/{tag}")
    return commit


def test_each_field_wins_over_those_before_it(git_repo):
    ids = [release(git_repo, tag) for tag in ("old", "v1.0.0", "proposal", "pinned", "tip")]
    git_repo.git("push", "origin", f"{ids[2]}:refs/pull/7/head")
    fields = {}
    for field, value, revision in [
        ("branch", "main", f"main@sha1:{ids[4]}"),
        ("tag", "old", f"old@sha1:{ids[0]}"),
        ("semver", "1.x", f"v1.0.0@sha1:{ids[1]}"),
        ("name", "refs/pull/7/head", f"refs/pull/7/head@sha1:{ids[2]}"),
        ("commit", ids[3], f"main@sha1:{ids[3]}"),
    ]:
        fields[field] = value
        assert GitSource(git_repo.url, GitRef(**fields)).fetch().revision == revision


def test_a_range_follows_new_releases(git_repo, refusal):
    source = GitSource(git_repo.url, GitRef(semver="^1.2"))
    release(git_repo, "v2.0.0")
    assert "no tag in the semver range '^1.2'" in refusal(source.fetch)
    release(git_repo, "v1.9.0")
    assert source.fetch() is source.fetch()
    release(git_repo, "v1.10.0", "--message", "Release")
    release(git_repo, "v1.11.0-rc.1")
    assert source.fetch().read("version") == b"v1.10.0"
    assert "not a semver range" in refusal(GitRef, semver="latest")


def test_the_latest_commit_decides_among_builds_of_one_version(git_repo, monkeypatch):
    for year, build, options in ((2020, "9", []), (2022, "10", ["--message", "Release"]), (2021, "z", [])):
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"{year}-01-01T00:00:00Z")
        release(git_repo, f"1.0.0+{build}", *options)
    assert GitSource(git_repo.url, GitRef(semver="*")).fetch().read("version") == b"1.0.0+10"


def test_a_name_is_written_in_full(git_repo, refusal):
    commit = release(git_repo, "v1", "--message", "Release")
    for name in ("refs/tags/v1", "refs/tags/v1^{}", "refs/heads/main"):
        assert GitSource(git_repo.url, GitRef(name=name)).fetch().commit == commit
    assert "no ref 'main'" in refusal(GitSource(git_repo.url, GitRef(name="main")).fetch)


def test_a_commit_must_be_in_the_branch_that_is_named_with_it(git_repo, refusal):
    git_repo.commit({"a": "1"})
    git_repo.git("switch", "--create", "unreviewed")
    commit = git_repo.commit({"a": "2"})
    assert GitSource(git_repo.url, GitRef(commit=commit)).fetch().read("a") == b"2"
    source = GitSource(git_repo.url, GitRef(branch="main", commit=commit))
    assert f"the branch 'main' has no commit {commit}" in refusal(source.fetch)


def test_a_commit_in_a_branch_of_a_shallow_remote(git_repo, tmp_path):
    git_repo.commit({"a": "1"})
    commit = git_repo.commit({"a": "2"})
    shallow = tmp_path / "shallow.git"
    git_repo.git("clone", "--bare", "--depth=1", f"file://{git_repo.remote}", str(shallow))
    assert GitSource(f"file://{shallow}", GitRef(branch="main", commit=commit)).fetch().read("a") == b"2"
