"""What stays in Git keeps its UID, and what leaves it goes."""

import pytest

from gitops.sync.instance import Instance
from gitops.sync.rules import Mode
from gitops.sync.state.control import Controls
from tests.support.flux import config_map, unit
from tests.support.pruning import BROKEN, PRUNE, annotated, tracked, verdicts

OWNER = "kustomize.toolkit.fluxcd.io/name"
MISSING_INPUT = {"substituteFrom": [{"kind": "ConfigMap", "name": "absent"}]}


@pytest.fixture
def stalled(namespace):
    """For each way in which a unit is not applied: its spec, and what its folder holds besides."""
    return {
        "broken": ({}, "---\n" + BROKEN),
        "refused": ({}, config_map("Bad", namespace) + config_map("nowhere")),
        "suspended": ({"suspend": True}, ""),
        "waiting": ({"postBuild": MISSING_INPUT}, ""),
        "blocked": ({"needs": ["absent"]}, ""),
        "invalid": ({"timeout": "soon"}, ""),
    }


WAYS = ["broken", "refused", "suspended", "waiting", "blocked", "invalid"]


def test_what_leaves_git_is_deleted_after_the_applies_and_as_previewed(commit, maps, uids, proxy):
    commit(unit("a"), a=maps("x y"))
    assert verdicts(commit(unit("a"), a=maps("x z"), rules={"mode": Mode.PREVIEW})) == {"y": "deleted"}
    commit(unit("a"), rules={"mode": Mode.OBSERVE})
    assert uids().keys() == {"x", "y"}
    assert verdicts(commit(unit("a"))) == {"y": "deleted"}
    assert [method for method, _ in proxy.requests if method in ("PATCH", "DELETE")][-1] == "DELETE"
    assert uids().keys() == {"x", "z"}


@pytest.mark.parametrize("way", WAYS)
def test_a_stalled_unit_and_its_descendants_lose_nothing(commit, maps, uids, stalled, way):
    spec, extra = stalled[way]
    commit(unit("a"), a=maps("x y") + unit("b") + unit("c"), b=maps("b1 b2"), c=maps("c1"))
    before = uids()
    commit(unit("a", **spec), a=maps("x") + unit("b") + extra, b=maps("b1"))
    assert uids() == before
    commit(unit("a"), a=maps("x") + unit("b"))
    assert uids() == {name: before[name] for name in ("x", "b1")}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("renamed", [False, True])
def test_a_move_to_a_stalled_unit_keeps_the_object(commit, maps, uids, live, stalled, way, renamed):
    spec, extra = stalled[way]
    commit(unit("a"), a=maps("x y"))
    before, old, moved = uids(), "" if renamed else unit("a"), maps("x y" if renamed else "y")
    for _ in range(2):
        commit(old + unit("b", **spec), a=maps("x"), b=moved + extra)
    assert commit(old + unit("b"), b=moved).ok
    assert uids() == before
    assert live("configmap", "y")["metadata"]["labels"][OWNER] == "b"


def test_a_swapped_pair_and_a_moved_child_keep_their_objects(commit, maps, uids):
    units = unit("a") + unit("b")
    commit(units, a=maps("x") + unit("c"), b=maps("y"), c=maps("z"))
    before = uids()
    assert commit(units, a=maps("y", new="1"), b=maps("x", new="1") + unit("c")).ok
    commit(units, a=BROKEN, b=maps("x", new="1"))
    assert uids() == before


def test_a_failed_rename_keeps_even_what_the_new_unit_drops(commit, maps, uids):
    commit(unit("a"), a=maps("x y"))
    assert verdicts(commit(unit("b"), b=maps("x") + config_map("nowhere"))) == {"y": "held"}
    assert verdicts(commit(unit("b"), b=maps("x"))) == {"y": "deleted"}


def test_a_generated_object_stays_until_its_successor_is_applied(commit, maps):
    old, new = "app-2f6h8k5m7t", "app-4b9c6d8g2h"
    commit(unit("a"), a=maps(f"x {old}"))
    report = commit(unit("a") + unit("b", suspend=True), a=maps("x"), b=maps(new))
    assert verdicts(report) == {old: "held"}
    assert verdicts(commit(unit("a") + unit("b"))) == {old: "deleted"}


def test_a_rename_to_an_account_without_rights_keeps_the_objects(commit, maps, uids):
    commit(unit("a"), a=maps("x"))
    before = uids()
    assert not commit(unit("b", "./a", serviceAccountName="typo")).ok
    assert uids() == before


@pytest.mark.parametrize("owner_removed", [False, True])
def test_a_shared_object_outlives_its_owner(commit, maps, uids, live, owner_removed):
    commit(unit("a") + unit("b"), a=maps("x shared"), b=maps("y shared"))
    before, units = uids(), unit("b") + ("" if owner_removed else unit("a"))
    assert commit(units, a=maps("x")).ok
    assert uids()["shared"] == before["shared"]
    assert live("configmap", "shared")["metadata"]["labels"][OWNER] == "b"
    assert verdicts(commit(units, b=maps("y"))) == {"shared": "deleted"}


def test_a_differing_newcomer_fails_and_the_owner_keeps_the_object(commit, maps, live):
    commit(unit("b"), b=maps("x", key="old"))
    report = commit(unit("a") + unit("b"), a=maps("x", key="new"))
    assert "differs from the same object in unit flux-system/b" in str(report.errors[0])
    assert live("configmap", "x")["data"] == {"key": "old"}


def test_the_roots_own_kustomization_may_come_and_go(commit, maps, uids):
    commit(maps("x y z") + unit("a"), a=maps("w"))
    before = uids()
    assert verdicts(commit(maps("x y") + unit("a") + unit("flux-system", "./root"))) == {"z": "deleted"}
    assert verdicts(commit(maps("x") + unit("a"))) == {"y": "deleted"}
    assert uids() == {name: before[name] for name in "xw"}


@pytest.mark.parametrize(
    ("spec", "dropped", "removed"),
    [
        ({}, "deleted", "deleted"),
        ({"prune": False}, "released", "released"),
        ({"deletionPolicy": "Orphan"}, "deleted", "released"),
        ({"deletionPolicy": "Delete", "prune": False}, "released", "deleted"),
        ({"deletionPolicy": "WaitForTermination"}, "deleted", "deleted"),
    ],
)
def test_prune_and_deletion_policy(commit, maps, uids, client, namespace, spec, dropped, removed):
    commit(unit("a", **spec), a=maps("x y"))
    assert verdicts(commit(unit("a", **spec), a=maps("x"))) == {"y": dropped}
    assert verdicts(commit()) == {"x": removed}
    assert uids().keys() == {name for name, fate in (("y", dropped), ("x", removed)) if fate == "released"}
    assert not tracked(client, Instance(namespace, "test"))


def test_a_suspended_unit_orphans_but_a_paused_instance_does_not(commit, maps, client, namespace):
    controls, units = Controls(client, Instance(namespace, "test")), unit("a") + unit("b", suspend=True)
    commit(unit("a") + unit("b"), a=maps("x"), b=maps("y"))
    controls.update(lambda control: setattr(control, "suspended", True))
    commit(units)
    controls.update(lambda control: setattr(control, "suspended", False))
    assert verdicts(commit()) == {"x": "deleted", "y": "released"}


def test_the_prune_annotation_counts_wherever_it_was_put(commit, maps, uids, kubectl, namespace):
    applied, unapplied = (annotated(maps(name), PRUNE, "disabled") for name in ("applied", "unapplied"))
    commit(unit("a"), a=maps("x live unapplied") + applied)
    commit(unit("a", suspend=True), a=maps("x live") + applied + unapplied)
    kubectl("label", "configmap", "live", "-n", namespace, f"{PRUNE}=disabled")
    assert set(verdicts(commit(unit("a"), a=maps("x"))).values()) == {"released"}
    assert uids().keys() == {"x", "live", "applied", "unapplied"}
