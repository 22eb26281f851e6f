import pytest

from gitops.kustomize.loading.remote_url import RemoteFolder, parse_remote_folder
from gitops.source.remote import RemoteBases
from tests.kustomize.samples import obj, stream
from tests.support.web_server import WebServer

APP = {"app/kustomization.yaml": "resources: [r.yaml]", "app/r.yaml": stream(obj("Service", "one"))}


@pytest.fixture
def server(git_repo):
    with WebServer(git_repo.remote.parent) as running:
        yield running


@pytest.mark.parametrize(
    ("text", "repository", "path"),
    [
        ("github.com/org/repo/a/b", "https://github.com/org/repo", "a/b"),
        ("git::HTTP://GitHub.com/org/repo.git//a", "https://github.com/org/repo.git", "a"),
        ("git@github.com:org/repo", "git@github.com:org/repo", "."),
        ("ssh://git@github.com/org/repo/a", "git@github.com:org/repo", "a"),
        ("ssh://git@git.example:22/group/sub/repo.git/a", "ssh://git@git.example:22/group/sub/repo.git", "a"),
        ("deploy@git.example:group/sub/repo//a/", "deploy@git.example:group/sub/repo", "a"),
        ("https://git.example/org/project/_git/repo/a", "https://git.example/org/project/_git/repo", "a"),
        ("https://git.example/org/org.github.io/a", "https://git.example/org/org.github.io", "a"),
        ("file:///srv/repo", "file:///srv/repo", "."),
        ("file:///srv/repo//a", "file:///srv/repo", "a"),
    ],
)
def test_url_forms(text, repository, path):
    assert parse_remote_folder(text) == RemoteFolder(repository, path, None, submodules=True, timeout=27)


def test_url_settings():
    parsed = parse_remote_folder("github.com/o/r?version=old&ref=feature/a&submodules=false&timeout=1m30s")
    assert (parsed.ref, parsed.submodules, parsed.timeout) == ("feature/a", False, 90)


@pytest.mark.parametrize(
    "text", ["base", "../a/b", "/abs/a/b", "git.example/org/repo", "github.com/org", "ftp://h/a/b"]
)
def test_what_is_no_url(text):
    assert parse_remote_folder(text) is None


def test_a_git_base_at_a_tag_with_its_origin(agreed, git_repo):
    git_repo.commit(APP)
    git_repo.git("tag", "v1")
    git_repo.git("push", "origin", "v1")
    git_repo.commit({"app/r.yaml": stream(obj("Service", "two"))})
    kustomization = f"resources: ['{git_repo.url}//app?ref=v1']\nbuildMetadata: [originAnnotations]"
    (body,) = agreed(kustomization, remote=RemoteBases())
    assert body["metadata"]["name"] == "one"


def test_bases_and_files_over_http(agreed, git_repo, server):
    git_repo.commit(APP)
    server.routes = {"/files/r.yaml": stream(obj("Service", "two")).encode(), "/files/text": b"hello"}
    kustomization = f"""
        resources: ["{server.url}/remote.git//app", "{server.url}/files/r.yaml"]
        configMapGenerator: [{{name: c, files: ["{server.url}/files/text"]}}]
    """
    settings, *services = agreed(kustomization, remote=RemoteBases())
    assert (settings["data"], len(services)) == ({"text": "hello"}, 2)


@pytest.mark.parametrize(
    ("entry", "expected"),
    [("../app/r.yaml", "not in or below"), ("../..", "leaves the root"), ("{url}//bad", "cycle of bases")],
)
def test_a_remote_base_is_confined_even_without_restrictions(refusal, git_repo, entry, expected):
    git_repo.commit(APP | {"bad/kustomization.yaml": f"resources: ['{entry.format(url=git_repo.url)}']"})
    assert expected in refusal(
        f"resources: ['{git_repo.url}//bad']", remote=RemoteBases(), restrict_loads=False
    )


def test_a_missing_file_is_reported_without_credentials(refusal, server):
    message = refusal(
        f"resources: ['http://me:hunter2@{server.host}/a/b.yaml?token=hunter2']", remote=RemoteBases()
    )
    assert message.startswith("kustomization.yaml:1: ")
    assert "hunter2" not in message


def test_the_origin_of_a_base_at_the_root_of_a_repository(agreed, git_repo):
    git_repo.commit(APP | {"kustomization.yaml": "resources: [app]"})
    agreed(f"resources: ['{git_repo.url}']\nbuildMetadata: [originAnnotations]", remote=RemoteBases())


def test_hints_about_a_remote_base(refusal, git_repo):
    git_repo.commit(APP | {"wide/kustomization.yaml": "resources: [../app/r.yaml]"})
    assert "did you mean 'app'?" in refusal(f"resources: ['{git_repo.url}//apq']", remote=RemoteBases())
    assert refusal(f"resources: ['{git_repo.url}//wide']", remote=RemoteBases()).endswith("move it there")
