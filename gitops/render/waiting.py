"""The units of a walk that read an object which no unit has supplied yet."""

from collections import defaultdict
from collections.abc import Iterable

from gitops.cluster.errors import UnreachableError
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import ObjectId
from gitops.render.repository import Repository
from gitops.render.units.unit import Unit, UnitId


class Waiting:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._units: dict[UnitId, Unit] = {}
        self._awaited: defaultdict[ObjectId, list[UnitId]] = defaultdict(list)
        self._untried: list[Unit] = []
        # What trial renders have shown: which unit would supply an object, and which would add units.
        self._suppliers: dict[ObjectId, UnitId] = {}
        self._parents: dict[UnitId, None] = {}
        # Each waits for the next. It is kept, so that a long chain is followed only once.
        self._trail: dict[UnitId, None] = {}

    def __bool__(self) -> bool:
        return bool(self._units)

    def takes(self, unit: Unit) -> bool:
        """Keep the unit if it has to wait."""
        if missing := self._repository.unknown_inputs(unit):
            self._units[unit.id] = unit
            self._awaited[missing[0]].append(unit.id)
            self._untried.append(unit)
        return bool(missing)

    def woken_by(self, supplied: Iterable[ObjectId]) -> list[Unit]:
        woken = (waiter for one in supplied for waiter in self._awaited.pop(one, ()))
        return [self._pop(waiter) for waiter in woken if waiter in self._units]

    def give_up_on_one(self) -> Unit:
        """When all wait, some do so for what only a cluster has. This is one that others may depend on."""
        if len(self._units) > 1:
            self._try_out()
        earlier = next(reversed(self._trail), None) or next(iter(self._parents or self._units), None)
        while earlier:
            self._trail[earlier] = None
            earlier = next((one for one in self._before(earlier) if one not in self._trail), None)
        return self._pop(next(reversed(self._trail)))

    def _try_out(self) -> None:
        """The render cache keeps the results, unless an input turns up meanwhile."""
        for unit in (one for one in self._untried if one.id in self._units):
            try:
                rendered = self._repository.render(unit)
            except UnreachableError:
                break
            except GitopsError:
                continue  # The walk meets it again, and reports it.
            self._suppliers |= dict.fromkeys(rendered.catalog, unit.id)
            if rendered.children:
                self._parents[unit.id] = None
        self._untried.clear()

    def _before(self, waiter: UnitId) -> list[UnitId]:
        """The waiting units that it depends on, or that would supply it."""
        unit = self._units[waiter]
        suppliers = map(self._suppliers.get, self._repository.unknown_inputs(unit))
        return [one for one in (*unit.dependencies, *suppliers) if one and one in self._units]

    def _pop(self, waiter: UnitId) -> Unit:
        self._parents.pop(waiter, None)
        self._trail.pop(waiter, None)
        return self._units.pop(waiter)
