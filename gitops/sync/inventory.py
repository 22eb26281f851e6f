"""What an instance has applied, or was about to, and the bytes that it is stored as."""

import gzip
import zlib
from typing import NamedTuple

import msgspec

from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import ObjectId
from gitops.render.unit import Unit, UnitId

FORMAT_VERSION = 1


class Entry(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """With only an API version, it records an intent: the object may or may not have been created."""

    api_version: str
    uid: str = ""
    digest: bytes = b""  # of what was sent
    fingerprint: bytes = b""  # of what the server made of it


class Origin(NamedTuple):
    source: str
    path: str


class Terms(msgspec.Struct, frozen=True, omit_defaults=True, rename="camel"):
    """What must still be known of a unit after it has left Git."""

    parent: UnitId | None = None
    prune: bool = False
    deletion_policy: str = ""


class UnitRecord(msgspec.Struct):
    terms: Terms = Terms()
    revision: str = ""  # the last one that was applied in full
    objects: dict[ObjectId, Entry] = {}


class _StoredUnit(msgspec.Struct):
    id: UnitId
    terms: Terms
    revision: str
    objects: list[tuple[ObjectId, Entry]]


class _Stored(msgspec.Struct):
    origins: list[Origin]
    units: list[_StoredUnit]


class Inventory:
    """Entries are only added or updated. `dirty` says that it differs from what is stored."""

    def __init__(self) -> None:
        self.origins: list[Origin] = []  # every place that entries came from, the latest last
        self.units: dict[UnitId, UnitRecord] = {}
        self.dirty = False

    def intend(self, origin: Origin, unit: Unit, api_versions: dict[ObjectId, str]) -> bool:
        """Add objects that are about to be applied. True when any is new, and so must be stored first."""
        if self.origins[-1:] != [origin]:
            self.origins = [*(other for other in self.origins if other != origin), origin]
            self.dirty = True
        record = self.units.setdefault(unit.id, UnitRecord())
        terms = Terms(unit.parent, unit.spec.prune, unit.spec.deletion_policy)
        new = {key: Entry(version) for key, version in api_versions.items() if key not in record.objects}
        self.dirty |= bool(new) or terms != record.terms
        record.terms = terms
        record.objects.update(new)
        return bool(new)

    def confirm(self, unit: UnitId, entries: dict[ObjectId, Entry], *, revision: str | None) -> None:
        """Note what the server accepted. `revision` is None when part of the unit was not applied."""
        record = self.units[unit]
        self.dirty |= bool(entries) or revision not in (None, record.revision)
        record.objects.update(entries)
        record.revision = record.revision if revision is None else revision

    def pack(self) -> bytes:
        units = [
            _StoredUnit(unit, record.terms, record.revision, list(record.objects.items()))
            for unit, record in self.units.items()
        ]
        # Most of the bytes are hashes, on which a higher level would only spend time.
        return gzip.compress(msgspec.json.encode(_Stored(self.origins, units)), compresslevel=1, mtime=0)

    @classmethod
    def unpack(cls, data: bytes) -> "Inventory":
        try:
            stored = msgspec.json.decode(gzip.decompress(data), type=_Stored)
        except (OSError, EOFError, zlib.error, msgspec.DecodeError, UnicodeDecodeError):
            raise GitopsError("its content is damaged") from None
        inventory = cls()
        inventory.origins = stored.origins
        inventory.units = {
            unit.id: UnitRecord(unit.terms, unit.revision, dict(unit.objects)) for unit in stored.units
        }
        return inventory
