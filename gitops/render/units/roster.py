"""The units that have been declared so far, and by whom."""

from collections import Counter
from collections.abc import Container
from dataclasses import replace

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
        for child in {child.id: child for child in rendered.children}.values():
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
