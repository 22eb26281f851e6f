"""A tar.gz archive as a `Tree`. Nothing of it is written to a disk."""

import gzip
import io
import tarfile
import zlib

from gitops.manifest.errors import GitopsError
from gitops.source.listed import MAX_ENTRIES, Link, ListedTree, inner_path

MAX_UNPACKED_BYTES = 256 * 1024 * 1024


def open_archive(content: bytes, label_prefix: str, *, limit: int = MAX_UNPACKED_BYTES) -> ListedTree:
    """`limit` bounds the unpacked size."""
    tree = ListedTree(label_prefix)
    try:
        # All at once: that checks the checksum, and bounds tar's headers as well as its files.
        unpacked = gzip.GzipFile(fileobj=io.BytesIO(content)).read(limit + 1)
        if len(unpacked) > limit:
            raise GitopsError(f"the archive unpacks to more than the limit of {limit >> 20} MiB")
        with tarfile.open(fileobj=io.BytesIO(unpacked), mode="r:") as archive:
            for count, member in enumerate(archive):
                if count == MAX_ENTRIES:
                    raise GitopsError(f"the archive has more than the limit of {MAX_ENTRIES} entries")
                _add(tree, member, unpacked)
            # tarfile takes a damaged header for the end, and files that went missing would be pruned.
            if unpacked.count(0, archive.offset) != len(unpacked) - archive.offset:
                raise tarfile.ReadError
    except (OSError, EOFError, ValueError, RecursionError, zlib.error, tarfile.TarError):
        raise GitopsError("the archive is damaged, or is not a tar.gz") from None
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
