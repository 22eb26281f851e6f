import gzip
import io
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


def with_headers(own, *, files=1, shared=None):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz", pax_headers=shared) as tar:
        for number in range(files):
            member = tarfile.TarInfo(str(number))
            member.pax_headers = own
            tar.addfile(member)
    return buffer.getvalue()


def test_the_headers_that_git_and_macos_write():
    content = with_headers({"SCHILY.xattr.com.apple.provenance": "x"}, files=200, shared={"comment": "f00"})
    assert len(open_archive(content, "").names(".")) == 200


@pytest.mark.parametrize(
    "content",
    [
        with_headers({"comment": "x" * 20_000}),
        with_headers({"comment": "x" * 2000}, files=101),
        with_headers({}, shared={f"key{number}": "" for number in range(100)}),
    ],
    ids=["one large", "many long", "many shared"],
)
def test_headers_that_would_take_tarfile_quadratic_time(content):
    with pytest.raises(GitopsError, match="extended headers"):
        open_archive(content, "")


def test_an_absurd_size_is_damage():
    with pytest.raises(GitopsError, match="damaged"):
        open_archive(with_headers({"size": "9" * 30}), "")
