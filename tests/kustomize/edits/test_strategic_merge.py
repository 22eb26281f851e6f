import copy
import json

import pytest

from gitops.kustomize.edits.strategic_merge import merge
from gitops.kustomize.scalars.notes import ScalarNotes
from gitops.manifest.errors import GitopsError
from gitops.manifest.schema import BUILTIN
from gitops.manifest.yaml import read_documents
from tests.kustomize.overlays_cases import assert_agrees, document, table
from tests.kustomize.overlays_dice import Dice, dump
from tests.kustomize.overlays_edits import merge_patch, places
from tests.kustomize.overlays_objects import Objects

VOLUMES = "spec: {volumes: [{name: a, x: 1}, {name: b, x: 2}, {name: c}]}"


def check(tool, kind, held, given, verdict="same bytes"):
    assert_agrees(tool, document(kind, held), {"patches": [{"patch": document(kind, given)}]}, verdict)


def random_pairs(seed, count):
    dice = Dice(seed)
    objects = Objects(dice)
    for number in range(count):
        kind = dice.choice(["Pod", "Deployment", "Service", "Widget"])
        body, other = (objects.make(kind, f"n{number}", None) for _ in range(2))
        patch = merge_patch(dice, body, other) | {"apiVersion": body["apiVersion"], "kind": kind}
        patch["metadata"]["name"] = f"n{number}"
        yield body, patch


def read(value):
    return read_documents(dump([value]), "f", keep_spelling=True)[0].value


@table(
    patch_order_first=(VOLUMES, "spec: {volumes: [{name: c, x: 3}, {name: d}, {name: a}]}"),
    delete_entry=(VOLUMES, "spec: {volumes: [{name: b, $patch: delete}, {name: z, $patch: delete}]}"),
    replace_entry=(VOLUMES, "spec: {volumes: [{name: b, $patch: replace, y: 1}]}"),
    replace_list=(VOLUMES, "spec: {volumes: [{name: b, y: null}, {$patch: replace}]}"),
    delete_list=(VOLUMES, "spec: {volumes: [{$patch: delete}]}"),
    merge_list=(VOLUMES, "spec: {volumes: [{$patch: merge}, {name: d}]}"),
    empty_list=(VOLUMES, "spec: {volumes: []}"),
    replace_missing_list=("spec: {}", "spec: {volumes: [{name: b}, {$patch: replace}]}"),
    replace_list_in_new_map=("x: 1", "spec: {volumes: [{name: b}, {$patch: replace}]}"),
    keyless_in_patch=(VOLUMES, "spec: {volumes: [{name: b, y: 1}, {y: 2}, {name: c, y: 3}]}"),
    keyless_in_object=("spec: {volumes: [{name: a}, {x: 1}, {x: 2}]}", "spec: {volumes: [{name: b}]}"),
    null_entry=("spec: {volumes: [{name: a}, null, {name: c}]}", "spec: {volumes: [{name: b}]}"),
    untouched_repeats=("spec: {volumes: [{name: a, x: 1}, {name: b}, {name: a, x: 2}]}", "x: 1"),
    repeats_in_patch=(VOLUMES, "spec: {volumes: [{name: d, x: 1}, {name: d, x: 2}]}"),
    untouched_nulls=("spec:\n  a:\n  b: null\n  c: ~\n  d: {e: }\n  tolerations:\n  - f:", "x: 1"),
    nulls=("spec: {a: 1, b: {c: 1}, d: null}", "spec: {a: null, b: ~, d: 1, e: {f: null}, g: [{h: null}]}"),
    replace_map=("spec: {a: {b: 1}}", "spec: {a: {$patch: replace, c: 1}}"),
    delete_map=("spec: {a: {b: 1}}", "spec: {a: {$patch: delete}, b: {$patch: delete}}"),
    replace_object=("spec: {a: 1}", "$patch: replace\nstatus: {}"),
    delete_object=("spec: {a: 1}", "$patch: delete"),
    other_directives=(VOLUMES, "spec: {$retainKeys: [a], $setElementOrder/volumes: [{name: c}]}"),
    quotes_stay=('spec: {a: "1", b: "500m", c: 500m, d: 1}', 'spec: {a: 2, b: 1.10, c: 1, d: "2"}'),
)
def test_a_pod_is_merged_as_by_kustomize(tool, case):
    check(tool, "Pod", *case)


@table(
    no_protocols=("{port: 1}, {port: 2}", "{port: 3}, {port: 2, x: 1}"),
    all_protocols=("{port: 1, protocol: TCP}, {port: 1, protocol: UDP}", "{port: 1, protocol: UDP, x: 1}"),
    only_in_object=("{port: 1, protocol: TCP}", "{port: 1, x: 1}"),
    only_in_patch=("{port: 1}", "{port: 1, protocol: TCP, x: 1}"),
    on_another_port=("{port: 1}, {port: 2, protocol: TCP}", "{port: 1, $patch: delete}, {port: 3}"),
    no_port=("{port: 1, protocol: TCP}, {port: 2, protocol: TCP}", "{name: web}"),
    repeated_without_protocol=("{port: 1, x: 1}, {port: 1, protocol: TCP}, {port: 1, x: 2}", "{port: 2}"),
    deleted_and_named_again=("", "{port: 1, protocol: TCP, $patch: delete}, {port: 1}"),
    held_without_port=("{}, {port: 1}, {protocol: TCP}", ""),
    empty_entry_in_patch=("", "{port: 1}, {}"),
    no_port_or_protocol=("{port: 1}, {port: 2}", "{name: web}"),
)
def test_ports_are_merged_by_two_keys(tool, case):
    check(tool, "Service", *(f"spec: {{ports: [{ports}]}}" for ports in case))


@table(
    lists_are_replaced=(VOLUMES, "spec: {volumes: [{name: b, $patch: delete}]}"),
    embedded_object=(f"x: {{apiVersion: v1, kind: Pod, {VOLUMES}}}", "x: {spec: {volumes: [{name: d}]}}"),
)
def test_a_kind_with_no_schema(tool, case):
    check(tool, "Widget", *case)


def test_finalizers_that_the_object_lacks_can_be_replaced(tool):
    given = document("Pod", "", metadata="finalizers: [a, {$patch: replace}]")
    assert_agrees(tool, document("Pod", ""), {"patches": [{"patch": given}]})


def test_finalizers_are_a_set(tool):
    held, given = (document("Pod", "", metadata=f"finalizers: {names}") for names in ("[a, b, a]", "[c, b]"))
    assert_agrees(tool, held, {"patches": [{"patch": given}]})


@table(
    scalar_for_map=("spec: {a: {}}", "spec: {a: 1}"),
    map_for_list=(VOLUMES, "spec: {volumes: {a: 1}}"),
    unknown_directive=("spec: {}", "spec: {$patch: remove}"),
    scalar_entry=("spec: {volumes: [a]}", "spec: {volumes: [{name: b}]}"),
)
def test_refusals(tool, case):
    check(tool, "Pod", *case, "both refuse")


def test_an_error_names_the_field_and_no_value():
    with pytest.raises(GitopsError, match=r"at data\.a: the object has a scalar") as caught:
        merge({"data": {"a": "hunter2"}}, {"data": {"a": ["hunter3"]}}, BUILTIN, ScalarNotes())
    assert "hunter" not in str(caught.value)


def test_random_patches_agree_with_kustomize(tool, seed=0):
    bodies, patches = zip(*(pair for pair in random_pairs(seed, 150) if merges(*pair)), strict=True)
    assert len(bodies) > 120
    assert_agrees(tool, dump(bodies), {"patches": [{"patch": dump(patches)}]})


def merges(body, patch):
    try:
        return merge(read(body), read(patch), BUILTIN, ScalarNotes())
    except GitopsError:
        return None


def crowded_list(dice, key, *, is_patch):
    """Few names, so that most lists repeat one. Some entries have none."""
    entries = []
    for _ in range(dice.randint(0, 4)):
        entry = dice.maybe(0.9, **{key: dice.choice([1, 2, 3] if key == "containerPort" else "abc")})
        entry |= dice.maybe(0.5, protocol=dice.choice(["TCP", "UDP"]), x=dice.randint(0, 99))
        if is_patch and dice.chance(0.2):
            entry["$patch"] = dice.choice(["delete", "replace", "merge"])
        entries.append(entry)
    return entries


@pytest.mark.parametrize(
    ("field", "key"), [("env", "name"), ("ports", "containerPort"), ("volumeMounts", "mountPath")]
)
def test_repeated_and_keyless_entries_agree_with_kustomize(tool, field, key):
    dice = Dice(0)

    def pods(is_patch):
        lists = (crowded_list(dice, key, is_patch=is_patch) for _ in range(80))
        specs = (json.dumps({"containers": [{"name": "a", field: entries}]}) for entries in lists)
        head = "---\napiVersion: v1\nkind: Pod\nmetadata: {name: p%d}\nspec: %s\n"
        return "".join(head % pair for pair in enumerate(specs))

    assert_agrees(tool, pods(False), {"patches": [{"patch": pods(True)}]})


def test_a_target_with_no_api_version_gets_a_null_one(tool):
    patches = [{"patch": document("Pod", "x: 1"), "target": {"kind": "Pod"}}]
    assert_agrees(tool, "kind: Pod\nmetadata:\n  name: a\n", {"patches": patches})


def test_thousands_of_rivals_for_one_key_are_refused():
    ports = [{"port": 1, "protocol": f"p{number}"} for number in range(5000)]
    with pytest.raises(GitopsError, match="too many entries"):
        merge({"apiVersion": "v1", "kind": "Service", "spec": {"ports": ports}}, {}, BUILTIN, ScalarNotes())


def test_the_patch_is_neither_changed_nor_shared():
    for body, patch in (map(read, pair) for pair in random_pairs(1, 100) if merges(*pair)):
        before = copy.deepcopy(patch)
        merged = merge(body, patch, BUILTIN, ScalarNotes())
        assert patch == before
        nodes = [id(node) for _, node in places([patch, merged]) if type(node) in (dict, list)]
        assert len(nodes) == len(set(nodes))
