import pytest

from gitops.manifest.errors import GitopsError
from gitops.source.git.credentials import GitCredentials
from gitops.source.git.repository import GitSource
from tests.support.git_repo import GitRepo
from tests.support.git_servers import *  # noqa: F403
from tests.support.web_server import WebServer


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    """An empty cache for each test, and no proxy in the way of loopback."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("GITOPS_CACHE_DIR", str(folder))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return folder


@pytest.fixture
def slots(cache):
    """slots() lists the clones and downloads in the cache."""
    return lambda: sorted(cache.glob("*/slots/*"))


@pytest.fixture
def web(tmp_path_factory):
    with WebServer(tmp_path_factory.getbasetemp()) as server:
        yield server


@pytest.fixture
def served(web):
    """served(repo) gives its HTTP URL."""
    return lambda repo: f"{web.url}/{repo.remote.relative_to(web.git_root)}"


@pytest.fixture
def other_repo(tmp_path_factory):
    return GitRepo(tmp_path_factory.mktemp("git"))


@pytest.fixture
def with_submodule(git_repo, other_repo):
    """`git_repo`, with `other_repo` at vendor/lib by a relative URL, pinned below its newest commit."""
    other_repo.commit({"deep/lib.yaml": "pinned"})
    url = f"../../{other_repo.remote.parent.name}/remote.git"
    git_repo.git("-c", "protocol.file.allow=always", "submodule", "add", url, "vendor/lib")
    git_repo.commit({"a.yaml": "top"})
    other_repo.commit({"deep/lib.yaml": "newer"})
    return git_repo


@pytest.fixture
def refusal():
    """refusal(function, *args) gives the text of the error that the call raises."""

    def call(function, *args, **options):
        with pytest.raises(GitopsError) as caught:
            function(*args, **options)
        return str(caught.value)

    return call


@pytest.fixture
def source():
    """source(url, secret, ...) gives a GitSource that logs in with the data of that Secret."""

    def make(url, secret=None, ref=None, **options):
        credentials = GitCredentials.from_secret(secret, name="ns/auth") if secret else None
        return GitSource(url, ref, credentials=credentials, **options)

    return make
