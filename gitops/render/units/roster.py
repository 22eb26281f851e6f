"""The units that have been declared so far, and by whom."""

from collections import Counter, defaultdict
from collections.abc import Container
from dataclasses import replace

import msgspec

from gitops.manifest.errors import GitopsError
from gitops.manifest.limits import MAX_UNITS
from gitops.manifest.objects import ObjectId
from gitops.render.pipeline import Rendered
from gitops.render.tenants.tenancy import MAX_TENANT_UNITS, confined, refusal, refused
from gitops.render.units.unit import SOURCE_GROUP, Account, Unit, UnitId

_TOO_MANY = f"has more than the limit of {MAX_TENANT_UNITS} Kustomizations"


class Roster:
    """Each tenant has a limit of its own, and cannot use up the repository's."""

    def __init__(self) -> None:
        self._declared_by: dict[UnitId, Account | None] = {}
        self._counts: Counter[Account | None] = Counter()
        self._masked_alike: defaultdict[UnitId, dict[bytes, int]] = defaultdict(dict)

    def vet(self, rendered: Rendered, tenant: Account, reserved: Container[UnitId | ObjectId]) -> Rendered:
        """A tenant's output with its children confined. The `reserved` names are the administrator's."""
        unit, children, warnings = rendered.unit, [], list(rendered.warnings)
        if len(rendered.children) > MAX_TENANT_UNITS:
            raise refusal(unit, tenant, _TOO_MANY)
        for child in rendered.children:
            if child.id == unit.id:
                warnings.append(f"Kustomization/{child.id} is ignored: a tenant cannot redefine its own unit")
                continue
            children.append(confined(child, unit, tenant))
            if child.id in reserved or self._declared_by.get(child.id, tenant) != tenant:
                raise refusal(child, tenant, "cannot take the name of a Kustomization that another declares")
        taken = [held for held in rendered.catalog if held.group == SOURCE_GROUP and held in reserved]
        warnings += [f"{held} is not used as a source: the administrator declares it" for held in taken]
        left_out = set(taken)
        catalog = {held: known for held, known in rendered.catalog.items() if held not in left_out}
        return replace(rendered, children=children, warnings=warnings, catalog=catalog)

    def enter(self, rendered: Rendered) -> list[Unit]:
        """The children that are new, or that a tenant had named before the administrator could."""
        self._declared_by.setdefault(rendered.unit.id, rendered.unit.declared_by)
        added = []
        children = (self._told_apart(child, rendered.stand_in) for child in rendered.children)
        for child in {child.id: child for child in children}.values():
            author = child.declared_by
            if child.id in self._declared_by and (author or not self._declared_by[child.id]):
                continue
            self._declared_by[child.id] = author
            self._counts[author] += 1
            if author and self._counts[author] > MAX_TENANT_UNITS:
                child = refused(child, author, refusal(child, author, _TOO_MANY))
            added.append(child)
        if self._counts[None] >= MAX_UNITS and added:
            raise GitopsError(f"the repository has more than the limit of {MAX_UNITS} Kustomizations")
        return added

    def _told_apart(self, unit: Unit, stand_in: str) -> Unit:
        """Names that are masked alike need not be the same, so each further spec gets a number."""
        if stand_in not in str(unit.id):
            return unit
        numbers = self._masked_alike[unit.id]
        number = numbers.setdefault(msgspec.json.encode(unit.spec), len(numbers) + 1)
        if number > 1:
            return replace(unit, id=unit.id._replace(name=f"{unit.id.name}.{number}"))
        needs = zip(unit.spec.depends_on, unit.dependencies, strict=True)
        # What looks like a dependency on itself is one on a namesake.
        return unit.amended(depends_on=tuple(written for written, need in needs if need != unit.id))
