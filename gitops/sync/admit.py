"""Whether a unit is applied at all, as far as its spec decides."""

from gitops.manifest.errors import GitopsError
from gitops.render.unit import Unit
from gitops.sync.report import Outcome, UnitReport

# To apply a unit without these would use the wrong rights, the wrong cluster or the wrong values.
_UNSUPPORTED = {
    "serviceAccountName": "service_account_name",
    "kubeConfig": "kube_config",
    "decryption": "decryption",
    "ignore": "ignore",
}


def held_back(unit: Unit, *, sandbox: bool) -> UnitReport | None:
    """Why the unit must not be applied; None when it may be."""
    name = str(unit.id)
    if unit.spec.suspend:
        return UnitReport(name, Outcome.SUSPENDED)
    if sandbox:
        elsewhere = unit.spec.kube_config is not None
        return (
            UnitReport(name, Outcome.SKIPPED, "spec.kubeConfig names another cluster") if elsewhere else None
        )
    errors = [
        GitopsError(
            f"spec.{field} is not supported yet, and it is not safe to apply the unit without it",
            location=unit.locate(field),
            subject=f"Kustomization/{name}",
        )
        for field, attribute in _UNSUPPORTED.items()
        if getattr(unit.spec, attribute)
    ]
    return UnitReport(name, Outcome.FAILED, errors=errors) if errors else None
