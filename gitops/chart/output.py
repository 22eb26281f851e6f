"""Writing a chart into a folder that may also hold the files of others."""

import contextlib
import hashlib
import os
import stat

import msgspec

from gitops.chart.values import mappings
from gitops.manifest.errors import GitopsError, Location
from gitops.manifest.yaml import read_settings

RECORD = ".gitops-chart.json"
RECORD_VERSION = 1

# Users are expected to edit these. Theirs then stays, and the export goes on.
_ADOPTABLE = ("Chart.yaml", ".helmignore")


class _Record(msgspec.Struct):
    """The digests that make each file ours. A file has two while an export replaces it."""

    version: int
    files: dict[str, list[str]] = {}


class ChartFolder:
    """A file is ours only while it is just as we wrote it."""

    def __init__(self, root: str) -> None:
        if not root or (os.path.lexists(root) and not os.path.isdir(root)):
            raise GitopsError(f"{root!r} is not a folder")
        self._root = root
        self._folders: dict[str, bool] = {"": os.path.isdir(root)}
        self._written = self._read_record()

    def dependencies(self) -> list[str]:
        """The keys under which the subcharts in the present Chart.yaml get their values."""
        about = read_settings(self._read("Chart.yaml") or b"", self._path("Chart.yaml"))
        listed = mappings(about.get("dependencies")) if isinstance(about, dict) else []
        return [str(one.get("alias") or one.get("name")) for one in listed]

    def write(self, files: dict[str, bytes]) -> list[str]:
        """All or nothing, as far as conflicts go. Returns the edited files that were left as they are."""
        wanted = {name: _digest(content) for name, content in files.items()}
        present = {
            name: _digest(content)
            for name in {*files, *self._written}
            if (content := self._read(name)) is not None
        }
        theirs = sorted(
            name
            for name, digest in present.items()
            if digest not in (wanted.get(name), *self._written.get(name, ()))
        )
        if conflicts := [name for name in theirs if name in files and name not in _ADOPTABLE]:
            cause = "was edited after the last export" if conflicts[0] in self._written else "is not ours"
            more = f", and {len(conflicts) - 1} more are in the way" if conflicts[1:] else ""
            raise GitopsError(
                f"this file {cause}{more}",
                location=Location(self._path(conflicts[0])),
                hint="nothing was written; move it away, or choose another OUT_DIR",
            )
        for name in theirs:
            wanted.pop(name, None)
            del present[name]

        # The record goes first, so that an interrupted export leaves no file of ours unclaimed.
        both = {name: [one[name] for one in (present, wanted) if name in one] for name in present | wanted}
        self._put_record(both)
        for name, digest in wanted.items():
            if present.get(name) != digest:
                self._put(name, files[name], replaces=name in present)
        for name in present.keys() - wanted.keys():
            self._remove(name)
        if present:
            self._put_record({name: [digest] for name, digest in wanted.items()})
        return theirs

    def _read_record(self) -> dict[str, list[str]]:
        if (content := self._read(RECORD)) is None:
            return {}
        try:
            record = msgspec.json.decode(content, type=_Record)
        except (msgspec.DecodeError, UnicodeDecodeError):
            record = _Record(0)
        escapes = any({"", ".", ".."} & set(name.split("/")) or "\0" in name for name in record.files)
        if record.version != RECORD_VERSION or escapes:
            raise GitopsError(
                "this list of exported files is damaged, or from a later version of gitops",
                location=Location(self._path(RECORD)),
                hint="restore it, or export into an empty folder",
            )
        return record.files

    def _put_record(self, files: dict[str, list[str]]) -> None:
        content = msgspec.json.encode(_Record(RECORD_VERSION, files), order="sorted")
        self._put(RECORD, msgspec.json.format(content, indent=1) + b"\n", replaces=True)

    def _read(self, name: str) -> bytes | None:
        path = self._path(name)
        if not self._has_folder(os.path.dirname(name)) or not os.path.lexists(path):
            return None
        if not stat.S_ISREG(os.lstat(path).st_mode):
            raise GitopsError(f"{path} is in the way: it is not a regular file", hint="nothing was written")
        with open(path, "rb") as file:
            return file.read()

    def _has_folder(self, name: str) -> bool:
        """A link could lead out of the chart, so none is followed."""
        if name not in self._folders:
            path = self._path(name)
            self._folders[name] = self._has_folder(os.path.dirname(name)) and os.path.lexists(path)
            if self._folders[name] and not stat.S_ISDIR(os.lstat(path).st_mode):
                raise GitopsError(
                    f"{path} is in the way: it is not a real folder", hint="nothing was written"
                )
        return self._folders[name]

    def _put(self, name: str, content: bytes, *, replaces: bool) -> None:
        folder, path = os.path.dirname(name), self._path(name)
        if not self._folders[folder]:
            os.makedirs(self._path(folder), exist_ok=True)
            self._folders[folder] = True
        draft = self._path(f".gitops-{os.urandom(6).hex()}") if replaces else path
        with open(draft, "xb") as file:
            try:
                file.write(content)
                file.flush()
            except BaseException:
                os.remove(draft)
                raise
        if replaces:
            os.replace(draft, path)

    def _remove(self, name: str) -> None:
        os.remove(self._path(name))
        with contextlib.suppress(OSError):  # The first folder that still holds something ends it.
            while name := os.path.dirname(name):
                os.rmdir(self._path(name))

    def _path(self, name: str) -> str:
        return os.path.join(self._root, name)


def _digest(content: bytes) -> str:
    """Git may change the line ends in a checkout, and that is no edit."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()
