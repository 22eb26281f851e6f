import random
from itertools import pairwise

import pytest

from gitops.render.units import graph
from gitops.render.units.spec import Dependency, SourceRef, Spec
from gitops.render.units.unit import Unit, UnitId


@pytest.mark.parametrize("seed", range(30))
def test_each_unit_follows_its_dependencies_or_is_in_a_cycle(seed):
    rng = random.Random(seed)
    needs = {name: rng.sample("abcdefgh", rng.choice([0, 1, 1, 2])) for name in "abcdefgh"}
    specs = {name: Spec(SourceRef("", ""), depends_on=tuple(map(Dependency, needs[name]))) for name in needs}
    units = {UnitId("n", name): Unit(UnitId("n", name), spec) for name, spec in specs.items()}
    ordered, problems = graph.order(units)
    assert sorted(ordered) == sorted(units)
    for position, one in enumerate(ordered):
        if one in problems:
            cycle = [word.removeprefix("n/") for word in problems[one].cause.split()[2::2]]
            assert one.name in cycle
            assert all(later in needs[earlier] for earlier, later in pairwise(cycle))
        else:
            assert set(units[one].dependencies) <= set(ordered[:position])
