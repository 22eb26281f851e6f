import json
import random

import pytest

from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import ObjectId
from gitops.render.units.unit import implicit_root
from gitops.sync.instance import Instance
from gitops.sync.state.inventory import Access, Address, Entry
from gitops.sync.state.store import Store
from tests.support.api_proxy import DROP_ANSWER

UNIT = implicit_root(".")


@pytest.fixture
def open_store(client, namespace):
    def load(name="test", **options):
        store = Store(client, Instance(namespace, name), **options)
        store.load()
        return store

    return load


def fill(store, count, seed=1):
    rng = random.Random(seed)
    entries = {
        Address("", ObjectId("apps", "Deployment", f"team-{n % 50}", f"app-{seed}-{n}")): Entry(
            UNIT.id, "apps/v1", "", rng.randbytes(16).hex(), rng.randbytes(12), rng.randbytes(12)
        )
        for n in range(count)
    }
    store.inventory.intend(UNIT, Access(), entries)
    store.save()


def parts(kubectl, namespace):
    return kubectl(
        "get", "configmaps", "-n", namespace, "-l", "sync.gitops/state-part", "-o", "name"
    ).stdout.split()


def test_a_large_inventory_is_split_and_old_parts_are_removed(open_store, kubectl, namespace):
    store = open_store()
    fill(store, 20_000)
    before = parts(kubectl, namespace)
    fill(store, 1, seed=2)
    after = parts(kubectl, namespace)
    assert len(before) == len(after) > 0
    assert set(before).isdisjoint(after)
    assert open_store().inventory.objects == store.inventory.objects
    assert len(store.inventory.objects) == 20_001


def test_a_write_that_stops_half_way_leaves_the_old_state(open_store, proxy):
    store = open_store(part_bytes=500)
    fill(store, 20)
    proxy.fault = lambda method, path: (403, {}, b"") if method == "PUT" else None
    with pytest.raises(GitopsError, match="cannot store the state"):
        fill(store, 20, seed=2)
    store.load()
    assert len(store.inventory.objects) == 20


def test_instances_have_separate_state_and_keys(open_store):
    fill(open_store("one"), 1)
    assert open_store("two").inventory.objects == {}
    one, again, two = (open_store(name).marks().digest(b"text") for name in ("one", "one", "two"))
    assert one == again != two


@pytest.mark.parametrize("exists", [False, True])
def test_a_rival_write_is_not_overwritten(open_store, exists):
    if exists:
        fill(open_store(), 1)
    ours, theirs = open_store(), open_store()
    fill(theirs, 1, seed=2)
    with pytest.raises(GitopsError, match="another sync"):
        fill(ours, 1, seed=3)
    assert open_store().inventory.objects == theirs.inventory.objects


def test_a_lost_answer_is_no_conflict(open_store, proxy):
    store = open_store()
    fill(store, 1)
    faults = [DROP_ANSWER]
    proxy.fault = lambda method, path: faults.pop() if faults else None
    fill(store, 1, seed=2)
    fill(store, 1, seed=3)
    assert len(open_store().inventory.objects) == 3


@pytest.mark.parametrize(
    ("patch", "expected"),
    [
        ({"binaryData": {"inventory": "AAAA"}}, "content is damaged"),
        ({"binaryData": None}, "content is damaged"),
        ({"data": None}, "header is damaged"),
        ({"data": {"parts": "2"}}, "is missing"),
        ({"data": {"version": "2"}}, "format version 2"),
    ],
)
def test_unreadable_state_is_an_error(open_store, kubectl, namespace, patch, expected):
    fill(open_store(), 1)
    kubectl(
        "patch", "configmap", "gitops-state.test", "-n", namespace, "--type=merge", "-p", json.dumps(patch)
    )
    with pytest.raises(GitopsError, match=expected):
        open_store()
