import pytest

from gitops.source.git.repository import GitRef, GitSource

LOGIN = {"username": b"me", "password": b"s3cret"}


def add_submodule(repo, path, url, commit):
    repo.git("config", "--file", ".gitmodules", f"submodule.{path}.path", path)
    repo.git("config", "--file", ".gitmodules", f"submodule.{path}.url", url)
    (repo.path / path).mkdir()
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{commit},{path}")
    repo.commit({})


def test_only_servers_are_allowed(git_repo, web, refusal):
    for url in (git_repo.url, str(git_repo.remote), "remote.git", f"git://{web.host}/fleet"):
        assert "must be https, http or ssh" in refusal(GitSource, url, confined=True)


@pytest.mark.parametrize("way", ["netrc", "helper", "header"])
def test_the_process_lends_no_http_login(git_repo, web, served, source, refusal, tmp_path, monkeypatch, way):
    pinned = GitRef(commit=git_repo.commit({"a": "1"}))
    web.login = "me:s3cret"
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("GIT_CONFIG_GLOBAL")
    if way == "netrc":
        (tmp_path / ".netrc").write_text("machine 127.0.0.1 login me password s3cret\n")
    elif way == "helper":
        (tmp_path / ".gitconfig").write_text("[credential]\nhelper = store\n")
        (tmp_path / ".git-credentials").write_text(f"http://me:s3cret@{web.host}\n")
    else:
        monkeypatch.setenv("GIT_CONFIG_PARAMETERS", "'http.extraHeader=Authorization: Basic bWU6czNjcmV0'")
    assert source(served(git_repo), ref=pinned).fetch().read("a") == b"1"
    assert "asks for a login" in refusal(source(served(git_repo), ref=pinned, confined=True).fetch)


def test_the_process_lends_no_ssh_key(git_repo, ssh_git, source, refusal, tmp_path, monkeypatch):
    git_repo.commit({"a": "1"})
    url, secret = ssh_git.url_of(git_repo), ssh_git.secret()
    (tmp_path / "hosts").write_bytes(secret["known_hosts"])
    key = ssh_git.key.save(tmp_path / "key")
    command = f"ssh -F /dev/null -oIdentityAgent=none -i {key} -oUserKnownHostsFile={tmp_path}/hosts"
    monkeypatch.setenv("GIT_SSH_COMMAND", command)
    assert source(url).fetch().read("a") == b"1"
    assert "SSH needs a Secret" in refusal(source(url, confined=True).fetch)
    stranger = secret | {"identity": type(ssh_git.key)().private()}
    assert "refused the login" in refusal(source(url, stranger, confined=True).fetch)
    assert source(url, secret, confined=True).fetch().read("a") == b"1"


def test_the_cache_serves_nothing_fetched_with_other_credentials(git_repo, web, served, source, refusal):
    pinned = GitRef(commit=git_repo.commit({"a": "1"}))
    web.login = "me:s3cret"
    url = served(git_repo)
    source(url, LOGIN, pinned, confined=True).fetch()
    source(url.replace("//", "//me:s3cret@"), None, pinned, confined=True).fetch()
    for secret in (None, LOGIN | {"password": b"guess"}):
        assert "login" in refusal(source(url, secret, pinned, confined=True).fetch)
    web.requests.clear()
    assert source(url, LOGIN, pinned, confined=True).fetch().read("a") == b"1"
    assert web.requests == []


def test_a_redirect_stays_on_https(git_repo, https_git, web, served, source, refusal):
    git_repo.commit({"a": "1"})
    for place in (git_repo.url, served(git_repo)):
        target = {"Location": f"{place}/info/refs?service=git-upload-pack"}
        https_git.routes["/moved/info/refs"] = lambda request, target=target: request.answer(302, target)
        tenant = source(f"{https_git.url}/moved", https_git.secret(), confined=True)
        assert "Protocol" in refusal(tenant.fetch)
    assert web.requests == []


def test_submodules_show_their_pinned_files(with_submodule, ssh_git, source):
    tree = source(ssh_git.url_of(with_submodule), ssh_git.secret(), submodules=True, confined=True).fetch()
    assert tree.names("vendor/lib") == ["deep"]
    assert tree.read("vendor/lib/deep/lib.yaml") == b"pinned"


def test_a_submodule_gets_credentials_only_on_the_same_server(
    git_repo, other_repo, https_git, web, served, source, refusal
):
    commit = other_repo.commit({"a": "1"})
    https_git.login = web.login = "me:s3cret"
    places = {"same": https_git.url_of(other_repo), "other": served(other_repo), "local": other_repo.url}
    for path, url in (places | {"plain": f"git://{web.host}/fleet"}).items():
        add_submodule(git_repo, path, url, commit)
    tree = source(https_git.url_of(git_repo), https_git.secret(), submodules=True, confined=True).fetch()
    assert tree.read("same/a") == b"1"
    assert "asks for a login" in refusal(tree.names, "other")
    assert not any(headers["Authorization"] for _, headers in web.requests)
    assert "cannot be a local path" in refusal(tree.names, "local")
    assert "must be https, http or ssh" in refusal(tree.names, "plain")
