"""A root unit renders its own Kustomization, so one of its variables can be made of others."""

from dataclasses import replace

from gitops.manifest.objects import Manifest, clone
from gitops.manifest.redaction import Redactor
from gitops.render.steps.variables import Lookup, gather
from gitops.render.supply.inputs import Inputs
from gitops.render.units.unit import Unit, declared_unit, is_unit
from gitops.substitute.expand import Locate, expand

# A value that is made of itself never settles.
_MAX_ROUNDS = 8


def as_applied_by_itself(
    unit: Unit, objects: list[Manifest], lookup: Lookup, inputs: Inputs, locate: Locate
) -> Unit:
    """The unit with the variables that Flux arrives at, having applied the root over and over."""
    written, post_build = unit.manifest, unit.spec.post_build
    if unit.ancestors or written is None or post_build is None:
        return unit
    if not any("$" in value for value in post_build.substitute.values()):
        return unit
    if not any(is_unit(one.body) and one.id == written.id for one in objects):
        return unit
    for _ in range(_MAX_ROUNDS):
        variables, _absent = gather(unit, lookup, inputs)
        assert variables
        copy = Manifest(clone(written.body), written.origin)
        secrets = expand([copy], variables, locate, Redactor(unit.secret_values)).secret_values
        again = declared_unit(copy, unit.text, namespace=unit.id.namespace, ancestors=())
        if again.problem or again.spec.post_build == unit.spec.post_build:
            break
        unit = unit.amended(post_build=again.spec.post_build)
        unit = replace(unit, secret_values=unit.secret_values | secrets)
    return unit
