import pytest
import yaml

from gitops.manifest.errors import GitopsError
from gitops.source.archive import open_archive
from gitops.source.copying import Composer, Copy
from gitops.source.globs import glob_matcher
from tests.support.registry import archive

FILES = {
    "apps/a.yaml": "image: {tag: '1', name: app}\nports: [1, 2]",
    "apps/notes.md": "- a list",
    "apps/test/b.yaml": "image: {tag: '2'}\n---\nports: [3]",
    "charts/deep/c.tgz": archive({"c/Chart.yaml": "name: c"}),
}


def composed(*copies):
    source, composer = open_archive(archive(FILES), "repo:"), Composer("made:")
    for copy in copies:
        composer.apply(Copy(source, *copy))
    return composer.tree


@pytest.mark.parametrize(
    ("copy", "files"),
    [
        (("apps/**", "x/"), "x/a.yaml x/notes.md x/test/b.yaml"),
        (("apps/test/", "x"), "x/test/b.yaml"),
        (("apps/*.yaml", "x/"), "x/apps/a.yaml"),
        (("*/*/b.yaml", ""), "apps/test/b.yaml"),
        (("apps/a.yaml", "x/"), "x/a.yaml"),
        (("apps/a.yaml", "x"), "x"),
        (("apps/a.yaml", ""), "a.yaml"),
        (("apps/**", "", ("*.md", "test/**")), "a.yaml"),
        (("apps", "", ("apps/{a,z}.yaml", "**/test")), "apps/notes.md"),
        (("**", "", ("charts", "*.yaml")), "apps/notes.md"),
        (("**/*.tgz", "x", (), "Extract"), "x/c/Chart.yaml"),
        (("charts/deep/c.tgz", "", (), "Extract"), "c/Chart.yaml"),
    ],
    ids=str,
)
def test_where_files_go(copy, files):
    assert sorted(composed(copy).items) == files.split()


def test_a_later_copy_replaces_or_merges():
    first = ("apps/a.yaml", "values.yaml")
    replaced = composed(first, ("apps/test/b.yaml", "values.yaml"))
    assert replaced.label("values.yaml") == "repo:apps/test/b.yaml"
    merged = composed(first, ("apps/test/b.yaml", "values.yaml", (), "Merge"))
    assert yaml.safe_load(merged.read("values.yaml")) == {"image": {"name": "app", "tag": "2"}, "ports": [3]}


@pytest.mark.parametrize(
    ("copy", "message"),
    [
        (("gone/**", ""), "no file matches"),
        (("gone", ""), "repo:gone does not exist"),
        (("apps/*", "", ("*",)), "all that matches is excluded"),
        (("../x", ""), "leaves the root"),
        (("apps", "../x"), "leaves the root"),
        (("apps/**", "", ("[",)), "not a valid glob"),
        (("apps", "", (), "Extract"), "needs a .tar.gz"),
        (("apps/notes.md", "first", (), "Merge"), "repo:apps/notes.md:1: Merge needs a YAML mapping"),
        (("apps/**", "first"), "both a file and a folder"),
    ],
    ids=str,
)
def test_what_is_refused(copy, message):
    with pytest.raises(GitopsError, match=message):
        composed(("apps/a.yaml", "first"), copy)


@pytest.mark.parametrize(
    ("glob", "matching", "others"),
    [
        ("a/**/b", "a/b a/x/y/b", "ab a/xb"),
        ("a/**", "a a/x/y", "ab"),
        ("a**b", "ab axb", "a/b"),
        ("[!a-c]?.{yml,y{a,b}ml}", "dé.yml dx.yaml", "ax.yml dx.json"),
        (r"\*,+", "*,+", "a,+"),
    ],
)
def test_doublestar(glob, matching, others):
    matches = glob_matcher(glob, doublestar=True)
    assert list(filter(matches, f"{matching} {others}".split())) == matching.split()


def test_padding_counts_towards_what_is_extracted(monkeypatch):
    monkeypatch.setattr("gitops.source.copying.MAX_COPIED_BYTES", 15_000)  # An archive is padded to 10,240.
    extract = ("charts/deep/c.tgz", "", (), "Extract")
    assert composed(extract).items
    with pytest.raises(GitopsError, match="limit"):
        composed(extract, extract)
