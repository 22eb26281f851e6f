"""The keys and values of a generated ConfigMap or Secret: from env files, literals and files."""

import posixpath
from collections.abc import Iterator
from contextlib import suppress

from gitops.kustomize.loading.folder import File, Folder
from gitops.kustomize.settings.place import Place
from gitops.manifest.errors import GitopsError, Location
from gitops.manifest.objects import Body

# A key, its value, and its line if it comes from an env file.
Pairs = Iterator[tuple[str, bytes, Location | None]]


def read_pairs(settings: Body, place: Place, folder: Folder) -> dict[str, bytes]:
    pairs: dict[str, bytes] = {}
    for field, read in (("envs", _from_env_file), ("literals", _from_literal), ("files", _from_file)):
        for index, entry in enumerate(settings.get(field, ())):
            try:
                for key, value, location in read(entry, folder):
                    if key in pairs:
                        raise _repeated(key if field != "envs" or value else None).at(location)
                    pairs[key] = value
            except GitopsError as error:
                raise error.at(place.at(field, index).location()) from None
    return pairs


def source_size(settings: Body, folder: Folder) -> int:
    """The bytes that a generator draws on. What cannot be read is reported when the generator runs."""
    size = sum(map(len, settings.get("literals", ())))
    files = (entry.rpartition("=")[2] for entry in settings.get("files", ()))
    for name in filter(None, (*files, *settings.get("envs", ()), settings.get("env"))):
        with suppress(GitopsError):
            size += len(folder.read(name).content)
    return size


def _repeated(key: str | None) -> GitopsError:
    """`key` is None for a line with no value, which may well be a stray part of a secret."""
    return GitopsError("a key is given twice" if key is None else f"the key {key!r} is given twice")


def _from_env_file(name: str, folder: Folder) -> Pairs:
    file = folder.read_sealed(name, ".env")
    for number, line in enumerate(_text(file).split("\n"), 1):
        key, _, value = line.removesuffix("\r").lstrip().partition("=")
        if key and not key.startswith("#"):
            yield key, value.encode(), Location(file.label, number)


def _text(file: File) -> str:
    try:
        return file.content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise GitopsError("an env file must be UTF-8", location=Location(file.label, line)) from None


def _from_literal(entry: str, folder: Folder) -> Pairs:
    key, equals, value = entry.partition("=")
    if not key or not equals:
        raise GitopsError("a literal must have the form key=value")
    quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "\"'"
    yield key, (value[1:-1] if quoted else value).encode(), None


def _from_file(entry: str, folder: Folder) -> Pairs:
    parts = entry.split("=")
    if len(parts) > 2 or not all(parts):
        raise GitopsError("an entry of files must have the form path or key=path")
    key = parts[0] if len(parts) == 2 else posixpath.basename(entry)
    yield key, folder.read_sealed(parts[-1], key).content, None
