import json
import os
import random

import pytest

from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import clone
from tests.kustomize.samples import binding, deployment, obj, plugin, stream

WEB = {"r.yaml": stream(deployment())}


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ("namePrefx: a", "kustomization.yaml:2: unknown field 'namePrefx'\n  did you mean 'namePrefix'?"),
        ("images:\n- name: a\n  newTag: 1.2", "kustomization.yaml:4: images[0].newTag must be a string"),
        ("commonLabels: [a]", "kustomization.yaml:2: commonLabels must be a map"),
        ("kind: Deployment", "kustomization.yaml:2: kind must be Kustomization or Component"),
        ("helmCharts: [{name: a}]", "kustomization.yaml:2: Helm charts are not enabled"),
        ("bases:\n- r.yml", "kustomization.yaml:3: no such file or folder: r.yml\n  did you mean 'r.yaml'?"),
        ("bases: [r.yaml]", "r.yaml:1: Deployment/web: this object is included twice"),
        ("bases: [.]", "kustomization.yaml:2: cycle of bases"),
        ("bases: [../outside]", "kustomization.yaml:2: the path ../outside leaves the root"),
        (
            "bases: ['https://u:p@127.0.0.1/a/b?t=x']",
            "kustomization.yaml:2: remote bases and files are not allowed here: https://127.0.0.1/a/b",
        ),
        (
            "replicas: [{name: webs}]",
            "kustomization.yaml:2: no object that has replicas is named 'webs'\n  did you mean 'web'?",
        ),
        ("patches: [{patch: '[]', path: p}]", "kustomization.yaml:2: a patch must be given either"),
        (
            "patches: [{patch: '- {op: remove, path: /a}'}]",
            "kustomization.yaml:2: a JSON patch needs a target",
        ),
        (
            "secretGenerator: [{name: s, literals: [hunter2]}]",
            "kustomization.yaml:2: a literal must have the form key=value",
        ),
        (
            "secretGenerator: [{name: s, behavior: merge}]",
            "kustomization.yaml:2: Secret/s: there is no such object to merge",
        ),
        ("vars: [{name: A, objref: {name: b}}]", "kustomization.yaml:2: no object matches the objref"),
    ],
)
def test_a_mistake_is_named_with_its_line(refusal, setting, expected):
    assert refusal(f"resources: [r.yaml]\n{setting}", WEB).startswith(expected)


def test_an_empty_kustomization_is_refused_but_an_empty_list_is_not(refusal, agreed):
    assert "is empty" in refusal("resources:\n")
    assert agreed("resources: []") == []


def test_an_unmatched_patch_names_the_chain_and_the_nearest_object(refusal):
    files = {
        "base/kustomization.yaml": "resources: [r.yaml]\npatches:\n- path: p.yaml",
        "base/r.yaml": WEB["r.yaml"],
        "base/p.yaml": stream(deployment("wbe")),
    }
    assert refusal("\n\nresources: [base]", files).split("\n  ") == [
        "base/p.yaml:1: Deployment/wbe: no object matches this patch",
        "while applying patches[0] at base/kustomization.yaml:3",
        "included by kustomization.yaml:2",
        "did you mean 'Deployment/web'?",
    ]


def test_plugins_that_run_code_are_refused(refusal):
    function = {"annotations": {"config.kubernetes.io/function": "exec: {path: ./run}"}}
    files = {"g.yaml": stream(obj("ksops", "g", api="viaduct.ai/v1", metadata=function))}
    assert refusal("generators: [g.yaml]", files).startswith(
        "g.yaml:1: ksops/g: exec, container and Go plugins are refused"
    )


@pytest.mark.parametrize(
    "entry", ["resources: [../r.yaml]", "resources: [link]", "secretGenerator: [{name: s, files: [link]}]"]
)
def test_files_outside_the_folder_need_the_restriction_lifted(refusal, built, tmp_path, entry):
    (tmp_path / "app").mkdir()
    os.symlink("../r.yaml", tmp_path / "app/link")
    files = WEB | {"app/kustomization.yaml": entry}
    assert "not in or below the folder" in refusal("resources: [app]", files)
    assert len(built("resources: [app]", files, restrict_loads=False)) == 1


def test_a_cycle_shows_its_chain(refusal):
    files = {"a/kustomization.yaml": "resources: [../b]", "b/kustomization.yaml": "resources: [../a]"}
    assert refusal("resources: [a]", files).split("\n  ") == [
        "b/kustomization.yaml:1: cycle of bases: a includes itself",
        "included by a/kustomization.yaml:1",
        "included by kustomization.yaml:1",
    ]


@pytest.mark.parametrize(
    ("levels", "width", "expected"), [(60, 2, "250,000 objects"), (400, 1, "nested deeper")]
)
def test_diamonds_and_long_chains_are_refused_before_they_are_built(refusal, levels, width, expected):
    files = {
        f"{level}/kustomization.yaml": json.dumps({"resources": [f"../{level + 1}"] * width})
        for level in range(levels)
    }
    assert expected in refusal("resources: ['0']", files | {f"{levels}/kustomization.yaml": "resources: []"})


def test_the_files_of_generators_count_towards_the_limit(refusal):
    files = {"base/kustomization.yaml": "secretGenerator: [{name: s, files: [f]}]", "base/f": bytes(1 << 20)}
    assert "limit of 512 MiB" in refusal(json.dumps({"resources": ["base"] * 600}), files)


def sites(node):
    for key in list(node) if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from sites(node[key])


def test_a_value_of_the_wrong_type_anywhere_builds_or_is_located(built):
    target = {
        "select": {"kind": "Deployment"},
        "reject": [{"name": "x"}],
        "fieldPaths": ["metadata.labels.a"],
    }
    documents = {
        "kustomization.yaml": {
            "resources": ["web.yaml", "binding.yaml"],
            "namespace": "ns",
            "namePrefix": "a-",
            "commonLabels": {"a": "b"},
            "commonAnnotations": {"a": "b"},
            "images": [{"name": "nginx", "newTag": "2"}],
            "replicas": [{"name": "web", "count": 1}],
            "patches": [{"path": "merge.yaml"}, {"path": "json.yaml", "target": {"name": "b"}}],
            "configMapGenerator": [{"name": "c", "literals": ["a=b"]}],
            "replacements": [{"source": {"name": "c"}, "targets": [target]}],
            "vars": [{"name": "A", "objref": {"apiVersion": "v1", "kind": "ConfigMap", "name": "c"}}],
            "transformers": ["plugin.yaml"],
            "configurations": ["fields.yaml"],
        },
        "web.yaml": deployment(volumes=[{"configMap": {"name": "c"}}], metadata={"annotations": {"a": "b"}}),
        "binding.yaml": binding(
            "RoleBinding", "b", {"kind": "ServiceAccount", "name": "a", "namespace": "b"}
        ),
        "merge.yaml": deployment(metadata={"labels": {"a": "b"}, "annotations": {"a": "b"}}),
        "json.yaml": [{"op": "add", "path": "/metadata", "value": {"name": "z", "annotations": {"a": "b"}}}],
        "plugin.yaml": plugin("SuffixTransformer", suffix="-z", fieldSpecs=[{"path": "metadata/name"}]),
        "fields.yaml": {"nameReference": [{"kind": "Secret", "fieldSpecs": [{"path": "spec/x"}]}]},
    }
    assert len(built("", {name: json.dumps(body) for name, body in documents.items()})) == 3
    chance = random.Random(1)
    for _ in range(300):
        damaged = clone(documents)
        holder, key = chance.choice(list(sites(damaged)))
        holder[key] = chance.choice(
            [None, "", "text", 1, 1.5, True, [], ["text"], [None], [[]], {}, {"a": []}]
        )
        try:
            built("", {name: json.dumps(body) for name, body in damaged.items()})
        except GitopsError as error:
            assert error.location
