"""A tar.gz archive as a `Tree`. Nothing of it is written to a disk."""

import gzip
import io
import tarfile
import zlib
from typing import Any

from gitops.manifest.errors import GitopsError
from gitops.source.listed import MAX_ENTRIES, Link, ListedTree, inner_path

MAX_UNPACKED_BYTES = 256 * 1024 * 1024
MAX_HEADER_BYTES = 16 * 1024
MAX_LONG_HEADERS = 100
MAX_SHARED_HEADER_FIELDS = 32

_LONG_HEADER_BYTES = 1024
# pax's own and shared, Solaris's, and GNU's long name and long link
_EXTENDED_HEADERS = (b"x", b"g", b"X", b"L", b"K")
_DAMAGE = (
    OSError,
    EOFError,
    ValueError,
    OverflowError,
    IndexError,
    RecursionError,
    zlib.error,
    tarfile.TarError,
)


class _Member(tarfile.TarInfo):
    def _proc_member(self, archive: "_Archive") -> Any:
        """tarfile's hook for subclasses. It copies shared fields to each member, and some of its versions
        take quadratic time over a header.
        """
        size = self.size if self.type in _EXTENDED_HEADERS else 0
        archive.long_headers += size > _LONG_HEADER_BYTES
        if (
            not 0 <= size <= MAX_HEADER_BYTES
            or archive.long_headers > MAX_LONG_HEADERS
            or len(archive.pax_headers) > MAX_SHARED_HEADER_FIELDS
        ):
            raise GitopsError("the archive's extended headers are past the limit of their size or number")
        return super()._proc_member(archive)  # type: ignore[misc]


class _Archive(tarfile.TarFile):
    tarinfo = _Member
    long_headers = 0


class ArchiveTree(ListedTree):
    unpacked_bytes = 0  # with headers and padding


def open_archive(content: bytes, label_prefix: str, *, limit: int = MAX_UNPACKED_BYTES) -> ArchiveTree:
    """`limit` bounds the unpacked size."""
    tree = ArchiveTree(label_prefix)
    try:
        # All at once: that checks the checksum, and bounds tar's headers as well as its files.
        unpacked = gzip.GzipFile(fileobj=io.BytesIO(content)).read(limit + 1)
        if len(unpacked) > limit:
            raise GitopsError(f"the archive unpacks to more than the limit of {limit >> 20} MiB")
        with _Archive(fileobj=io.BytesIO(unpacked)) as archive:
            for count, member in enumerate(archive):
                if count == MAX_ENTRIES:
                    raise GitopsError(f"the archive has more than the limit of {MAX_ENTRIES} entries")
                _add(tree, member, unpacked)
            # tarfile takes a damaged header for the end, and files that went missing would be pruned.
            if unpacked.count(0, archive.offset) != len(unpacked) - archive.offset:
                raise tarfile.ReadError
    except _DAMAGE:
        raise GitopsError("the archive is damaged, or is not a tar.gz") from None
    tree.unpacked_bytes = len(unpacked)
    return tree


def _add(tree: ListedTree, member: tarfile.TarInfo, unpacked: bytes) -> None:
    if member.isdir():
        tree.put_folder(member.name)
    elif member.issym():
        tree.put(member.name, Link(member.linkname))
    elif member.islnk() and (same := tree.items.get(inner_path(member.linkname))) is not None:
        tree.put(member.name, same)
    elif member.isreg() and not member.issparse() and member.size >= 0:
        tree.put(member.name, unpacked[member.offset_data : member.offset_data + member.size])
    else:
        raise GitopsError(f"{member.name!r} in the archive is not a plain file, a folder or a link to one")
