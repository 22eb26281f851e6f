"""What an instance has applied, or was about to, and the bytes that it is stored as."""

import gzip
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Literal, NamedTuple, Self

import msgspec

from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import ObjectId
from gitops.render.units.unit import Account, Unit, UnitId
from gitops.sync.applying.stages import CRD, NAMESPACE, kind_of
from gitops.sync.directives import Directives

FORMAT_VERSION = 1
OWN_CLUSTER = ""

Deletion = Literal["", "allowed", "never"]


class Address(NamedTuple):
    cluster: str  # the server's URL, or OWN_CLUSTER
    id: ObjectId


class Entry(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """Without a UID it records an intent: the object may or may not have been created."""

    unit: UnitId
    api_version: str
    deletion: Deletion = ""  # as the object's annotations in Git said
    uid: str = ""
    digest: bytes = b""  # of what was sent
    fingerprint: bytes = b""  # of what the server made of it
    secret: bool = False  # It holds a secret's value, which a later diff may no longer know as one.


def deletion_of(directives: Directives, target: ObjectId) -> Deletion:
    if directives.never_pruned:
        return "never"
    return "allowed" if directives.annotations and directives.allows_deleting(target) else ""


class Hold(NamedTuple):
    """A deletion that waits for a person. `doubtful` means that a unit might still want the object."""

    uid: str
    reason: str
    doubtful: bool = False


class Origin(NamedTuple):
    source: str
    path: str
    branch: str = ""

    def continues(self, earlier: "Origin") -> bool:
        same_branch = self.branch == earlier.branch or not (self.branch and earlier.branch)
        return same_branch and (self.source, self.path) == (earlier.source, earlier.path)

    def __str__(self) -> str:
        return f"{self.source}, path {self.path}" + (f", branch {self.branch}" if self.branch else "")


class SecretKey(NamedTuple):
    namespace: str
    name: str
    key: str


class Access(NamedTuple):
    """As whom, and on which cluster, a unit acts."""

    account: Account | None = None
    kubeconfig: SecretKey | None = None

    @classmethod
    def of(cls, unit: Unit) -> Self:
        if unit.spec.kube_config is None:
            return cls(unit.account)
        if (secret := unit.spec.kube_config.secret_ref) is None:
            raise GitopsError(
                "spec.kubeConfig needs a secretRef; a cloud's workload identity is not supported",
                location=unit.locate("kubeConfig"),
            )
        return cls(unit.account, SecretKey(unit.id.namespace, secret.name, secret.key))


class Terms(msgspec.Struct, frozen=True, omit_defaults=True, rename="camel"):
    """What must still be known of a unit after it has left Git."""

    parent: UnitId | None = None
    when_removed: Literal["orphan", "delete", "wait"] = "orphan"
    timeout: float = 0.0

    @classmethod
    def of(cls, unit: Unit, *, suspended: bool) -> Self:
        policy = unit.spec.deletion_policy
        deletes = unit.spec.prune if policy == "MirrorPrune" else policy != "Orphan"
        if suspended or not deletes or (unit.manifest and Directives.of(unit.manifest.body).never_pruned):
            return cls(unit.parent)
        if policy == "WaitForTermination":
            return cls(unit.parent, "wait", unit.spec.timeout_seconds)
        return cls(unit.parent, "delete")


class UnitRecord(msgspec.Struct, frozen=True):
    terms: Terms = Terms()
    access: Access = Access()
    revision: str = ""  # the last one that was applied in full
    completed: bool = False  # It has been applied in full; a folder has no revision to show that.
    newcomer: bool = True  # It may be the new name of a unit that has left Git.


class _Stored(msgspec.Struct):
    origin: Origin | None
    units: list[tuple[UnitId, UnitRecord]]
    objects: dict[str, list[tuple[ObjectId, Entry]]]  # by cluster
    held: list[tuple[Address, Hold]]
    foreign: list[tuple[Address, Origin]]
    vital: frozenset[ObjectId]
    from_flux: dict[str, list[ObjectId]]
    default_account: str


class Inventory:
    """Each object has one unit. `dirty` says that it differs from what is stored."""

    def __init__(self) -> None:
        self.origin: Origin | None = None  # of the last sync
        self.foreign: dict[Address, Origin] = {}  # the objects that were last applied from another one
        self.vital: frozenset[ObjectId] = frozenset()  # what the instance was last seen to run on
        self.units: dict[UnitId, UnitRecord] = {}
        self.objects: dict[Address, Entry] = {}
        self.held: dict[Address, Hold] = {}
        # Flux's inventories that have been taken over, each with the objects that are still to be.
        self.from_flux: dict[str, list[ObjectId]] = {}
        self.unlabelled: set[Address] = set()  # taken over by a sync that writes nothing; never stored
        self.default_account = ""  # Flux's, as it was last seen
        self.dirty = False

    def settle_on(self, origin: Origin) -> None:
        """What was applied from another origin stays marked with that one, until it is adopted."""
        earlier = self.origin
        if earlier and origin.continues(earlier):
            origin = origin._replace(branch=origin.branch or earlier.branch)
        elif earlier:
            marks = dict.fromkeys(self.objects, earlier) | self.foreign
            self.foreign = {address: mark for address, mark in marks.items() if not origin.continues(mark)}
        self.dirty |= origin != earlier
        self.origin = origin

    def adopt(self, applied: Set[Address]) -> None:
        for address in self.foreign.keys() & applied:
            del self.foreign[address]
            self.dirty = True

    def confine(self, default_account: str) -> None:
        self.dirty |= default_account != self.default_account
        self.default_account = default_account

    def protect(self, vital: frozenset[ObjectId]) -> None:
        self.dirty |= vital != self.vital
        self.vital = vital

    def intend(self, unit: Unit, access: Access, intents: Mapping[Address, Entry]) -> bool:
        """Note what is about to be applied. True when that must be stored first."""
        known = self.units.get(unit.id)
        record = msgspec.structs.replace(
            known or UnitRecord(), terms=Terms.of(unit, suspended=False), access=access
        )
        self._note(unit.id, record)
        untracked = known is None or known.access != access
        if known and known.access.account != access.account:
            self._send_again(unit.id, intents)
        added = []
        for address, intent in intents.items():
            entry = self.objects.get(address)
            added += [] if entry else [address]
            if entry is None or (entry.unit != intent.unit and not entry.uid and access.account is None):
                self.confirm({address: intent})
                untracked = True
            elif entry.unit == unit.id and entry.deletion != intent.deletion:
                self.confirm({address: msgspec.structs.replace(entry, deletion=intent.deletion)})
            # A deletion that was shown must not be confirmed once the object is in use again.
            if address in self.held and access.account in (None, self.access_to(address).account):
                del self.held[address]
                self.dirty = untracked = True
        if added and self.held:
            self._withdraw_holds_around(added)
        return untracked

    def access_to(self, address: Address) -> Access:
        return self.units[self.objects[address].unit].access

    def _send_again(self, unit: UnitId, addresses: Iterable[Address]) -> None:
        """What one account has applied does not show that another may."""
        for address in addresses:
            if (entry := self.objects.get(address)) and entry.unit == unit:
                self.confirm({address: msgspec.structs.replace(entry, digest=b"")})

    def _withdraw_holds_around(self, added: list[Address]) -> None:
        """Nor must that of a Namespace or a CRD which may get new content. The sync's end judges it anew."""
        namespaces, groups = {one.id.namespace for one in added}, {one.id.group for one in added}
        self.held = {
            address: hold
            for address, hold in self.held.items()
            if not (kind_of(address.id) == NAMESPACE and address.id.name in namespaces)
            and not (kind_of(address.id) == CRD and address.id.name.partition(".")[2] in groups)
        }

    def confirm(self, entries: Mapping[Address, Entry]) -> None:
        self.dirty |= bool(entries)
        self.objects.update(entries)

    def complete(self, unit: UnitId, revision: str) -> None:
        self._note(unit, msgspec.structs.replace(self.units[unit], revision=revision, completed=True))

    def amend(self, unit: UnitId, terms: Terms) -> None:
        """A unit that was not applied can still have changed its mind about being deleted."""
        if unit in self.units:
            self._note(unit, msgspec.structs.replace(self.units[unit], terms=terms))

    def settle_units(self, present: Set[UnitId]) -> None:
        """Once no removed unit has an object left, none of the others can be its heir."""
        newcomers = [unit for unit, record in self.units.items() if record.newcomer]
        if newcomers and all(entry.unit in present for entry in self.objects.values()):
            for unit in newcomers:
                self._note(unit, msgspec.structs.replace(self.units[unit], newcomer=False))

    def hold(self, held: dict[Address, Hold]) -> None:
        self.dirty |= held != self.held
        self.held = held

    def forget(self, addresses: Iterable[Address]) -> None:
        for address in addresses:
            self.held.pop(address, None)
            self.foreign.pop(address, None)
            self.dirty |= self.objects.pop(address, None) is not None

    def forget_units(self, *, present: Iterable[UnitId]) -> None:
        """Those that have left Git, once neither they nor a unit below them has an object."""
        needed = {*present, *(entry.unit for entry in self.objects.values())}
        needed = {above for unit in needed for above in self.lineage(unit)}
        for unit in self.units.keys() - needed:
            del self.units[unit]
            self.dirty = True

    def lineage(self, unit: UnitId | None) -> Iterator[UnitId]:
        """The unit and its ancestors, as they were recorded."""
        seen = set()
        while unit and unit not in seen:
            yield unit
            seen.add(unit)
            unit = self.units[unit].terms.parent if unit in self.units else None

    def _note(self, unit: UnitId, record: UnitRecord) -> None:
        self.dirty |= self.units.get(unit) != record
        self.units[unit] = record

    def pack(self) -> bytes:
        objects = defaultdict(list)
        for (cluster, target), entry in self.objects.items():
            objects[cluster].append((target, entry))
        units, held, foreign = list(self.units.items()), list(self.held.items()), list(self.foreign.items())
        stored = _Stored(
            self.origin, units, objects, held, foreign, self.vital, self.from_flux, self.default_account
        )
        # Most of the bytes are hashes, on which a higher level would only spend time.
        return gzip.compress(msgspec.json.encode(stored), compresslevel=1, mtime=0)

    @classmethod
    def unpack(cls, data: bytes) -> "Inventory":
        try:
            stored = msgspec.json.decode(gzip.decompress(data), type=_Stored)
        except (OSError, EOFError, zlib.error, msgspec.DecodeError, UnicodeDecodeError):
            raise GitopsError("its content is damaged") from None
        inventory = cls()
        inventory.origin, inventory.units, inventory.vital = stored.origin, dict(stored.units), stored.vital
        inventory.held, inventory.foreign = dict(stored.held), dict(stored.foreign)
        inventory.from_flux, inventory.default_account = stored.from_flux, stored.default_account
        inventory.objects = {
            Address(cluster, target): entry
            for cluster, entries in stored.objects.items()
            for target, entry in entries
        }
        return inventory
