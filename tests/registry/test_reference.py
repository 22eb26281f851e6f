import gzip
import json
import random

import pytest

from gitops.manifest.errors import GitopsError
from gitops.registry.reference import Reference
from tests.conftest import run
from tests.support.registry import archive

DIGEST = "sha256:" + "0a" * 32


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("nginx", ("docker.io", "library/nginx", "", "")),
        ("index.docker.io/nginx:1", ("docker.io", "library/nginx", "1", "")),
        ("localhost:5000", ("docker.io", "library/localhost", "5000", "")),
        ("localhost/app", ("localhost", "app", "", "")),
        ("[::1]:5000/a__b/c--d:V1", ("[::1]:5000", "a__b/c--d", "V1", "")),
        (f"Registry.Example/app:1@{DIGEST}", ("registry.example", "app", "1", DIGEST)),
    ],
)
def test_dockers_defaults(text, parts):
    assert Reference.parse(text) == parts
    assert Reference.parse(str(Reference.parse(text))) == parts


@pytest.mark.parametrize(
    "text",
    [
        *("", " app", "app\n", "App", "app:", "app:-1", "app@", "app@sha256:12", "a//b", "a/../b", "/app"),
        *("https://a.example/app", "me:word@a.example/app", "a.example:99999/app", "a.example/app?x"),
        *("ünï/app", "${IMAGE}", "a" * 256, "a." * 5000),
    ],
    ids=lambda text: text[:30],
)
def test_what_is_no_reference(text):
    with pytest.raises(GitopsError, match="not a valid image reference"):
        Reference.parse(text)


def test_crane_means_the_same_image(tool, tmp_path):
    """Offline, crane finds an image in a tarball only under a name that it takes for the same."""
    rng, tarball = random.Random(8), tmp_path / "image.tar"
    hosts = ["", "", "docker.io/", "index.docker.io/", "a.example/", "box:5000/", "localhost/", "10.0.0.1/"]
    words = ["library", "app", "my-app", "a_b", "v2", "x__y", "a--b"]

    def finds(written, stored):
        listing = json.dumps([{"Config": "config", "RepoTags": [stored], "Layers": []}])
        tarball.write_bytes(gzip.decompress(archive({"manifest.json": listing, "config": "{}"})))
        return run([tool("crane"), "digest", "--tarball", tarball, written]).returncode == 0

    assert not finds("app:1", "docker.io/other/app:1")
    for _ in range(40):
        path = "/".join(rng.choices(words, k=rng.randint(1, 3)))
        text = rng.choice(hosts) + path + rng.choice(["", ":1.2", ":5000", ":_A-b"])
        ours = Reference.parse(text)
        assert finds(text, f"{ours.name}:{ours.identifier}"), text


def test_a_host_that_only_capitals_mark_is_still_one_when_read_back():
    reference = Reference.parse("Depot/app:1")
    assert Reference.parse(str(reference)) == reference == ("depot", "app", "1", "")
