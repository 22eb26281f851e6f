"""The pure verdicts, on random inventories."""

import random

import pytest

from gitops.manifest.objects import ObjectId
from gitops.render.units.unit import implicit_root
from gitops.sync.pruning.verdicts import PruneRules
from gitops.sync.state.inventory import Address, Entry, Inventory, Origin, Terms, UnitRecord


def random_rules(rng):
    units, inventory = [implicit_root(".", f"u{n}") for n in range(rng.randint(1, 6))], Inventory()
    for index, unit in enumerate(units):
        parent = rng.choice(units[:index]).id if index else None
        inventory.units[unit.id] = UnitRecord(
            Terms(parent, rng.choice(["orphan", "delete", "delete", "wait"]))
        )
    for n in range(12):
        if n in (0, 2):
            inventory.settle_on(Origin("repository", rng.choice("ab")))
        address = Address("", ObjectId("", rng.choice(["ConfigMap", "Namespace"]), "", f"o{n}"))
        inventory.objects[address] = Entry(
            rng.choice(units).id, "v1", rng.choice(["", "", "allowed", "never"])
        )
    present = {unit.id: unit for unit in units if unit is units[0] or rng.random() < 0.6}
    applied, empty = ({unit for unit in present if rng.random() < share} for share in (0.8, 0.2))
    return PruneRules(inventory, present, applied, empty, units[0].id, rng.random() < 0.7)


@pytest.mark.parametrize("seed", range(3))
def test_a_deletion_needs_every_condition_and_no_more(seed):
    rng, seen = random.Random(seed), set()
    for rules in (random_rules(rng) for _ in range(300)):
        inventory = rules.inventory
        assert Inventory.unpack(inventory.pack()).foreign == inventory.foreign
        for address, entry in inventory.objects.items():
            unit, orphaned = entry.unit, False
            while unit not in rules.present:
                terms = inventory.units[unit].terms
                unit, orphaned = terms.parent, orphaned or terms.when_removed == "orphan"
            expected = (
                unit in rules.applied
                and (unit != rules.root or rules.prune_root)
                and not (orphaned or entry.deletion == "never" or address in inventory.foreign)
                and (entry.deletion == "allowed" or not ((unit in rules.empty) or "Namespace" in address.id))
            )
            verdict, doubted = rules.judge(address, entry, None), rules.judge(address, entry, rules.root)
            assert bool(verdict and verdict.action == "deleted") == expected
            assert doubted is None or doubted.action == "kept" or doubted.doubtful
            seen.add(verdict and verdict.action)
    assert seen == {None, "deleted", "held", "kept", "released"}
