import gzip
import tarfile

import pytest

from gitops.manifest.errors import GitopsError
from gitops.manifest.tree import blob_id
from gitops.source.archive import open_archive
from tests.support.registry import archive


def special(kind, target=""):
    member = tarfile.TarInfo()
    member.type, member.linkname = kind, target
    return member


def test_files_folders_and_links():
    links = {"soft": special(tarfile.SYMTYPE, "a"), "hard": special(tarfile.LNKTYPE, "a/b.yaml")}
    tree = open_archive(archive({".": special(tarfile.DIRTYPE), "./a/b.yaml": "text", **links}), "art:")
    assert tree.names(".") == ["a", "hard", "soft"]
    assert tree.read("soft/b.yaml") == tree.read("hard") == b"text"
    assert (tree.version("a/b.yaml"), tree.label("./a/b.yaml")) == (blob_id(b"text"), "art:a/b.yaml")


@pytest.mark.parametrize("target", ["../outside", "/outside"])
def test_a_link_cannot_leave(target):
    with pytest.raises(GitopsError, match="leaves the root"):
        open_archive(archive({"link": special(tarfile.SYMTYPE, target)}), "").read("link")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a/../../b": ""}, "leaves the root"),
        ({"/b": ""}, "leaves the root"),
        ({"hard": special(tarfile.LNKTYPE, "../b")}, "leaves the root"),
        ({"link": special(tarfile.SYMTYPE, ".."), "link/b": ""}, "both a file and a folder"),
        ({"pipe": special(tarfile.FIFOTYPE)}, "not a plain file"),
        ({"a/" * 200 + "b": ""}, "past the limit"),
        ({"large": bytes(2 << 20)}, "more than the limit of 1 MiB"),
    ],
)
def test_what_is_refused(files, message):
    with pytest.raises(GitopsError, match=message):
        open_archive(archive(files), "", limit=1 << 20)


def test_damage_never_passes_for_fewer_files():
    whole = archive({"a": "x" * 600, "b": "y"})
    tar = gzip.decompress(whole)
    garbled = tar[:1536] + b"garbage" + tar[1543:]
    for damaged in (b"", b"text", whole[:-9], tar, *map(gzip.compress, (tar[:700], tar[:1600], garbled))):
        with pytest.raises(GitopsError, match="damaged"):
            open_archive(damaged, "")
