import pytest

from gitops.manifest.errors import GitopsError
from gitops.source.git.url import GitUrl


@pytest.mark.parametrize(
    "text",
    [
        "https://git.example:8443/org/fleet.git",
        "https://git.example/org/My%20Project/_git/fleet",
        "ssh://git@git.example:2222/~org/fleet",
        "git@git.example:org/fleet.git",
        "git.example:fleet",
        "git://[::1]/fleet",
        "file:///srv/fleet.git",
        "/srv/a:b@c/fleet.git",
    ],
)
def test_an_address_without_credentials_is_kept(text):
    assert GitUrl.parse(text) == GitUrl(text)


def test_credentials_are_parted_from_the_address():
    url = GitUrl.parse("HTTPS://me%40corp:s3cr%2Ft@1@git.example/fleet")
    assert url == GitUrl("https://git.example/fleet", "me@corp", "s3cr/t@1")
    assert "s3cr" not in f"{url} {url.options()} {url.redact('bad password s3cr/t@1')}"


@pytest.mark.parametrize(
    "text",
    [
        "",
        "--upload-pack=s3cret",
        "ext::s3cret",
        "fd::3",
        "ext::https://git.example/s3cret",
        "ftp://git.example/s3cret",
        "ssh://-s3cret/fleet",
        "ssh://%2Ds3cret@git.example/fleet",
        "git.example:-s3cret",
        "ssh://me:s3cret@git.example/fleet",
        "me:s3cret@git.example/fleet",
        "s3cret@git.example/fleet",
        "https:/me:s3cret@git.example/fleet",
        "https//me:s3cret@git.example/fleet",
        "https://me:12/s3cret@git.example/fleet",
        "https://me:s3cret%0Ahost=x@git.example/fleet",
        "https://git.example/fleet?token=s3cret",
    ],
)
def test_refuses_options_transports_and_misplaced_secrets_without_quoting_them(text):
    with pytest.raises(GitopsError, match="not a usable Git URL") as caught:
        GitUrl.parse(text)
    assert "s3cret" not in str(caught.value)


@pytest.mark.parametrize(
    ("parent", "written", "expected"),
    [
        ("https://me:pw@git.example/org/fleet", "../lib", "https://me:pw@git.example/org/lib"),
        ("https://me:pw@git.example/org/fleet", "https://other.example/lib", "https://other.example/lib"),
        ("https://git.example/org/fleet/", "./lib", "https://git.example/org/fleet/lib"),
        ("git@git.example:org/fleet.git", "../../other/lib", "git@git.example:other/lib"),
        ("file:///srv/fleet", "../lib", "file:///srv/lib"),
        ("/srv/fleet", "../lib", "/srv/lib"),
    ],
)
def test_submodule_urls(parent, written, expected):
    assert GitUrl.parse(parent).submodule(written) == GitUrl.parse(expected)


@pytest.mark.parametrize("written", ["/srv/lib", "file:///srv/lib", "lib", "../../other.example/lib"])
def test_a_submodule_reaches_neither_our_disk_nor_another_server_by_a_relative_url(written):
    with pytest.raises(GitopsError, match="submodule"):
        GitUrl.parse("https://me:pw@git.example/fleet").submodule(written)


def test_a_local_path_may_start_at_home(monkeypatch):
    monkeypatch.setenv("HOME", "/home/me")
    assert GitUrl.parse("~/fleet").address == "/home/me/fleet"


@pytest.mark.parametrize("scheme", ["1https", "_https", "\N{CYRILLIC SMALL LETTER SHHA}ttps"])
def test_a_mistyped_scheme_is_not_taken_for_an_ssh_host(scheme):
    with pytest.raises(GitopsError, match="not a usable Git URL"):
        GitUrl.parse(f"{scheme}://git.example/org/fleet")


@pytest.mark.parametrize("server", ["git.example:", "git@[::1]:"])
def test_a_submodule_is_found_beside_a_path_with_a_bracket(server):
    assert GitUrl.parse(f"{server}org]/fleet").submodule("../lib").address == f"{server}org]/lib"
