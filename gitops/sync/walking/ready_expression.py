"""`dependsOn[].readyExpr`, over Kustomizations that have a status only in our own state."""

from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Body, mapping_at
from gitops.render.units.unit import Unit
from gitops.sync.reporting.report import Outcome, UnitReport

_READY = {Outcome.APPLIED: "True", Outcome.PROGRESSING: "Unknown"}


def expression_for(unit: Unit, dependency: Unit) -> tuple[int, str] | None:
    """Its position in `dependsOn`, and its text."""
    pairs = enumerate(zip(unit.dependencies, unit.spec.depends_on, strict=True))
    return next(
        ((at, one.ready_expr) for at, (need, one) in pairs if need == dependency.id and one.ready_expr), None
    )


def is_satisfied(unit: Unit, dependency: Unit, report: UnitReport) -> bool:
    """An expression takes the place of the usual check, as in Flux."""
    if (expression := expression_for(unit, dependency)) is None:
        return report.outcome in (Outcome.APPLIED, Outcome.SKIPPED)
    from gitops.health.expressions import is_met

    ready = "True" if report.outcome is Outcome.SKIPPED else _READY.get(report.outcome, "False")
    status = {
        "observedGeneration": 1,
        "lastAppliedRevision": report.revision,
        "conditions": [{"type": "Ready", "status": ready, "observedGeneration": 1}],
    }
    try:
        return is_met(expression[1], own=_as_live(unit), dependency=_as_live(dependency) | {"status": status})
    except GitopsError as error:
        raise error.at(unit.locate("dependsOn", expression[0], "readyExpr")) from None


def _as_live(unit: Unit) -> Body:
    body = unit.manifest.body if unit.manifest else {}
    return body | {"metadata": mapping_at(body, "metadata") | unit.id._asdict() | {"generation": 1}}
