"""Which problems fail a comparison with a commit, and which only warn."""

import re

from gitops.manifest.errors import GitopsError
from gitops.manifest.redaction import Redactor
from gitops.render.sources.resolver import ForeignSourceError
from gitops.render.walk import Outcome


def errors_and_warnings(old: list[Outcome], new: list[Outcome]) -> tuple[list[str], list[str]]:
    """Another repository is not what the change touches, so its units only warn."""
    errors: list[str] = []
    warnings: list[str] = []
    earlier = {outcome.unit.id: outcome for outcome in old}
    for outcome in new:
        warnings += [f"{outcome.unit.id}: {warning}" for warning in outcome.warnings]
        inherited = _inherited_errors(outcome, earlier.get(outcome.unit.id))
        for error in outcome.errors:
            if error in inherited:
                warnings.append(f"{outcome.unit.id}: as at the base: {error}")
            elif isinstance(error, ForeignSourceError):
                warnings.append(f"{outcome.unit.id}: {error}")
            else:
                errors.append(f"{outcome.unit.id}: {error}")
    built = {outcome.unit.id for outcome in new if outcome.rendered}
    warnings += [
        f"{one.unit.id}: {one.errors[0]}" for one in old if one.rendered is None and one.unit.id in built
    ]
    if not errors and not warnings:
        return [], []
    # A message can name objects of several units.
    clean = Redactor(value for outcome in (*old, *new) for value in outcome.secret_values).clean
    return list(map(clean, errors)), list(map(clean, warnings))


def _inherited_errors(later: Outcome, earlier: Outcome | None) -> set[GitopsError]:
    """Of a unit that builds, those that the base has too, such as an object with two owners.

    They must not fail every change until they are mended, unless the change touches the object at fault.
    """
    if not (later.errors and later.rendered and earlier and earlier.rendered):
        return set()
    before, after = ({one.id: one.body for one in side.objects} for side in (earlier, later))
    touched = {str(name) for name in before | after if before.get(name) != after.get(name)}
    faults = set(map(_fault, earlier.errors))
    return {error for error in later.errors if error.subject not in touched and _fault(error) in faults}


def _fault(error: GitopsError) -> tuple[str | None, str]:
    """Without the other place that its cause may name, which can move."""
    return error.subject, re.sub(r" \(.*\)", "", error.cause)
