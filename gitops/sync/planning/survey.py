"""Everything that the repository wants, whether or not its unit could be applied."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from gitops.cluster.errors import UnreachableError
from gitops.diff.veil import could_be
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Manifest, ObjectId, without_hash
from gitops.manifest.redaction import MASK
from gitops.render.pipeline import Rendered
from gitops.render.repository import Repository
from gitops.render.units.unit import Unit, UnitId
from gitops.render.walk import walk
from gitops.sync.applying.stages import containers_of
from gitops.sync.renders import PLACEHOLDER
from gitops.sync.state.inventory import Address


class Want(NamedTuple):
    unit: Unit
    manifest: Manifest


class _Index:
    """Wants by name. Where either side has no namespace, any namespace fits."""

    def __init__(self) -> None:
        self._wants: dict[tuple[str, str, str], dict[str, list[Want]]] = defaultdict(dict)

    def add(self, cluster: str, written: ObjectId, name: str, want: Want) -> None:
        self._wants[cluster, written.kind, name].setdefault(written.namespace, []).append(want)

    def find(self, address: Address, name: str) -> Iterator[Want]:
        by_namespace = self._wants.get((address.cluster, address.id.kind, name), {})
        for namespace in (address.id.namespace, "") if address.id.namespace else by_namespace:
            yield from by_namespace.get(namespace, ())


class Survey:
    """Errs towards wanting: a missing namespace or a mistyped API group does not hide an object.

    `unknown` holds the units of which it cannot be told what they want.
    """

    def __init__(
        self, repository: Repository, tops: list[Unit], *, cluster_of: Callable[[Unit], str]
    ) -> None:
        self.units: dict[UnitId, Unit] = {}
        self.unknown: dict[UnitId, Unit] = {}
        self.secret_values: set[str] = set()
        self._rendered: dict[UnitId, Rendered] = {}
        self._pinned: dict[UnitId, dict[ObjectId, Manifest]] = {}
        self._named = _Index()
        # These two go by the name without its hash, which is a guess for an object with masked values.
        self._guessed = _Index()
        self._generated = _Index()
        self._inside: dict[tuple[str, ObjectId], dict[UnitId, Want]] = defaultdict(dict)
        self._masked: Counter[Address] = Counter()  # Only a preview has masks.
        repository = self._repository = repository.fork()
        for unit, rendered, errors, _ in chain.from_iterable(walk(repository, top) for top in tops):
            self.units[unit.id] = unit
            if lost := next((error for error in errors if isinstance(error, UnreachableError)), None):
                raise lost
            try:
                if rendered is None or not self._add(rendered, cluster_of(unit)):
                    self.unknown[unit.id] = unit
            except UnreachableError:
                raise
            except GitopsError:
                self.unknown[unit.id] = unit

    @property
    def empty(self) -> list[Unit]:
        """The units that build nothing."""
        return [rendered.unit for rendered in self._rendered.values() if not rendered.objects]

    def pinned(self, want: Want) -> Manifest:
        """The object as its unit would send it. This may ask a registry, which nothing else here does."""
        if want.unit.id not in self._pinned:
            objects = self._repository.pin(self._rendered[want.unit.id]).objects
            self._pinned[want.unit.id] = {manifest.id: manifest for manifest in objects}
        return self._pinned[want.unit.id].get(want.manifest.id, want.manifest)

    def wants(self, address: Address) -> Iterator[Want]:
        yield from self._named.find(address, address.id.name)
        yield from self._guessed.find(address, without_hash(address.id.name))

    def want_of(self, unit: UnitId, address: Address) -> Want | None:
        """Takes the unit's API groups at their word."""
        wants = (want for want in self.wants(address) if want.unit.id == unit)
        return next((want for want in wants if want.manifest.id.group == address.id.group), None)

    def successors(self, address: Address) -> Iterator[Want]:
        """The generated objects whose names differ from this one's in their hashes alone."""
        if (stem := without_hash(address.id.name)) != address.id.name:
            yield from self._generated.find(address, stem)

    def behind_masks(self, tracked: Iterable[Address]) -> set[Address]:
        """Those that masked names may stand for. Where more fit a name than bear it, some have left Git."""
        by_name: dict[tuple[str, str, str], list[Address]] = defaultdict(list)
        for address in tracked if self._masked else ():
            for name in (address.id.name, MASK):
                by_name[address.cluster, address.id.kind, name].append(address)
        found: set[Address] = set()
        for (cluster, masked), count in self._masked.items():
            namesakes = by_name[cluster, masked.kind, MASK if MASK in masked.name else masked.name]
            fitting = [one for one in namesakes if _may_stand_for(masked, one.id)]
            found.update(fitting if len(fitting) <= count else ())
        return found

    def wants_inside(self, cluster: str, container: ObjectId) -> Iterator[Want]:
        """For each unit, one of its objects in a namespace or of a kind, as `containers_of` names those."""
        return iter(self._inside.get((cluster, container), {}).values())

    def _add(self, rendered: Rendered, cluster: str) -> bool:
        """False when a name depends on a value that is not known."""
        self.secret_values |= rendered.secret_values
        self._rendered[rendered.unit.id] = rendered
        certain = True
        for manifest in rendered.objects:
            want, written = Want(rendered.unit, manifest), manifest.id
            self._named.add(cluster, written, written.name, want)
            for container in containers_of(written):
                self._inside[cluster, container].setdefault(rendered.unit.id, want)
            masked = manifest in rendered.masked
            # A stand-in can also come down from a parent, as in `targetNamespace`.
            certain &= not (has_stand_in(written) if masked else rendered.stand_in in str(written))
            if MASK in str(written):
                self._masked[Address(cluster, written)] += 1
            if (stem := without_hash(written.name)) != written.name:
                (self._guessed if masked else self._generated).add(cluster, written, stem, want)
        return certain


def _may_stand_for(masked: ObjectId, real: ObjectId) -> bool:
    place = masked if masked.namespace and real.namespace else masked._replace(namespace=real.namespace)
    return all(part == other or could_be(part, other) for part, other in zip(place, real, strict=True))


def has_stand_in(target: ObjectId) -> bool:
    return any(mark in str(target) for mark in ("${", MASK, PLACEHOLDER))
