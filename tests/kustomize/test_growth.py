"""Small inputs that would grow without end, or take for ever."""

import json

import pytest

from tests.kustomize.samples import obj, stream

LONG = "x" * 1_000_000


def config_maps(count=1, **data):
    return {"r.yaml": stream(*(obj("ConfigMap", f"a{number}", data=data) for number in range(count)))}


def kustomization(**fields):
    return json.dumps({"resources": ["r.yaml"], **fields})


def replacement(source, target, **options):
    return {
        "source": {"name": "a0", "fieldPath": source},
        "targets": [{"select": {"name": "a0"}, "fieldPaths": [target], "options": options}],
    }


def test_a_string_cannot_be_doubled_without_end(refusal):
    doubling = [replacement("data.a", "data.a", delimiter="-", index=-1)] * 50
    assert "copies more than the limit" in refusal(kustomization(replacements=doubling), config_maps(a=LONG))


def test_a_map_cannot_be_doubled_without_end(refusal):
    doubling = [replacement("data", f"data.k{number}", create=True) for number in range(50)]
    assert "copies more than the limit" in refusal(kustomization(replacements=doubling), config_maps(a=LONG))


def test_replacements_cannot_nest_without_end(refusal):
    deeper = [replacement("data", f"data.k{number}" + ".k" * 100, create=True) for number in range(12)]
    assert "nested more than" in refusal(kustomization(replacements=deeper), config_maps(a="b"))


@pytest.mark.parametrize(
    "fields",
    [
        {"commonAnnotations": {"a": LONG}},
        {"namePrefix": LONG},
        {"namespace": LONG},
        {"patches": [{"target": {}, "patch": json.dumps([{"op": "add", "path": "/a", "value": LONG}])}]},
        {"patches": [{"target": {}, "patch": json.dumps(obj("ConfigMap", "any", data={"a": LONG}))}]},
    ],
    ids=["annotations", "prefix", "namespace", "JSON patch", "merge patch"],
)
def test_what_goes_into_every_object_is_counted_for_each(refusal, fields):
    assert "adds more than the limit" in refusal(kustomization(**fields), config_maps(600))


def test_vars_are_counted_for_each_use(refusal):
    pod = obj("Pod", "a", big=LONG, spec={"containers": [{"name": "a", "args": ["$(V)" * 600]}]})
    reference = {"apiVersion": "v1", "kind": "Pod", "name": "a"}
    fields = kustomization(vars=[{"name": "V", "objref": reference, "fieldref": {"fieldPath": "big"}}])
    assert "kustomization.yaml:1: the build adds more" in refusal(fields, {"r.yaml": stream(pod)})


def test_aliases_count_toward_the_size_of_the_build(refusal):
    text = f"kind: A\nmetadata: {{name: a}}\nb: &b {LONG}\nc: [{', '.join(['*b'] * 30)}]\n"
    assert "MiB of objects" in refusal(json.dumps({"resources": ["r.yaml"] * 20}), {"r.yaml": text})


@pytest.mark.parametrize(("pattern", "count"), [("(a+)+b", 1), (r"\pL+", 0), (r"\Qaa\E.*\z", 0), ("a.*a", 0)])
def test_patterns_are_those_of_go_and_do_not_backtrack(agreed, pattern, count):
    delete = json.dumps(obj("ConfigMap", "any") | {"$patch": "delete"})
    fields = kustomization(patches=[{"target": {"name": pattern}, "patch": delete}])
    assert len(agreed(fields, {"r.yaml": stream(obj("ConfigMap", "a" * 60))})) == count


@pytest.mark.parametrize("field", ["resources", "patchesStrategicMerge"])
def test_aliases_are_bounded_over_all_files(refusal, field):
    levels = "".join(f"l{n + 1}: &l{n + 1} [{', '.join([f'*l{n}'] * 10)}]\n" for n in range(5))
    files = {f"{n}.yaml": f"kind: A\nmetadata: {{name: a{n}}}\nl0: &l0 [x]\n{levels}" for n in range(4)}
    assert "aliases of this build's files" in refusal(json.dumps({field: list(files)}), files)
