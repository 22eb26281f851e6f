"""Required labels, over a whole unit."""

from collections.abc import Iterator

from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Manifest
from gitops.manifest.redaction import MASK
from gitops.policy.standard import Standard
from gitops.policy.violation import Violation, summary
from gitops.render.pipeline import Rendered
from gitops.sync.directives import Directives

MAX_OBJECTS_NAMED = 20
STAND_INS = ("${", MASK, "ENC[")


def violations_in(
    standard: Standard, rendered: Rendered, default_namespace: str, stand_ins: tuple[str, ...] = STAND_INS
) -> Iterator[tuple[Manifest, list[Violation]]]:
    """An object that is marked not to be applied is not judged."""
    for manifest in rendered.objects if standard else ():
        unknown = stand_ins if manifest in rendered.masked else ()
        found = standard.violations(manifest.body, default_namespace, unknown)
        if found and not Directives.of(manifest.body).hands_off:
            yield manifest, found


def enforce(standard: Standard, rendered: Rendered, default_namespace: str, placeholder: str) -> list[str]:
    """The unit's warnings. Raises when it is denied."""
    denials, warnings = [], []
    for manifest, found in violations_in(standard, rendered, default_namespace, (*STAND_INS, placeholder)):
        place = f"{manifest.origin}: {manifest.id}"
        if denied := summary(one for one in found if one.denies):
            denials.append(f"{place}: {denied}")
        warnings += [f"{place}: {one}" for one in found if not one.denies]
    if not denials:
        return warnings
    error = GitopsError(
        "is denied by policy.requiredLabels, so nothing of it is applied or pruned",
        subject=f"unit {rendered.unit.id}",
    )
    error.trail = denials[:MAX_OBJECTS_NAMED]
    if len(denials) > MAX_OBJECTS_NAMED:
        error.hint = f"and {len(denials) - MAX_OBJECTS_NAMED} more objects, which `gitops check` lists"
    raise error
