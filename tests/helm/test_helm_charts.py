"""`gitops kustomize --enable-helm` beside the real kustomize."""

import json
import shutil

import pytest

from tests.conftest import run
from tests.support.files import write_tree
from tests.support.releases import DEPLOYMENT, ECHO, chart_files, publish, under

HOOK = "apiVersion: v1\nkind: Pod\nmetadata: {name: test, annotations: {helm.sh/hook: test}}\n"
PLACED = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: placed, namespace: {{ .Release.Namespace }}}\n"
CRD = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: a.b.test}\n"
CHART = chart_files(app=DEPLOYMENT, echo=ECHO, test=HOOK, placed=PLACED) | {
    "crds/a.yaml": CRD,
    "values.yaml": "replicas: 1\nmap: {a: 1, b: 2}\nlist: [1]\nword: yes\nnothing: null\nblank:\n",
}
INLINE = {"replicas": 2, "map": {"a": None, "c": {"d": None}}, "list": [2], "big": 12345678, "f": 1.5}


def charts(*entries, **fields):
    return json.dumps(
        {"helmCharts": [{"name": "app", "releaseName": "web"} | one for one in entries]} | fields
    )


CASES = {
    "plain": charts({}),
    "switches": charts({"includeCRDs": True, "skipTests": True, "namespace": "own", "kubeVersion": "1.30.0"}),
    "override": charts({"valuesInline": INLINE}),
    "merge": charts({"valuesInline": INLINE, "valuesMerge": "merge"}),
    "replace": charts({"valuesInline": INLINE, "valuesMerge": "replace"}),
    "files": charts({"valuesFile": "a.yaml", "additionalValuesFiles": ["b.yaml"], "valuesInline": {"x": 1}}),
    "nulls": charts({"valuesFile": "nulls.yaml", "valuesInline": {"x": 1}}),
    "transformed": charts(
        {"skipHooks": True}, namespace="outer", namePrefix="p-", commonAnnotations={"a": "b"}
    ),
    "provenance": charts({}, buildMetadata=["originAnnotations"]),
    "globals": charts({"nameTemplate": "made", "releaseName": ""}, helmGlobals={"chartHome": "base/charts"}),
    "overlay": json.dumps({"resources": ["base"], "namespace": "outer"}),
    "plugin": json.dumps({"generators": ["generator.yaml"]}),
    "pulled": charts({"repo": "URL", "version": "1.1.0", "valuesInline": {"replicas": 3}}),
}


@pytest.mark.parametrize("case", CASES)
def test_the_bytes_are_kustomizes_and_the_tree_is_left_alone(gitops, tool, server, tmp_path, case):
    publish(server, chart_files("1.1.0"), chart_files("1.2.0"))
    files = under("charts/app", CHART) | under("base/charts/app", CHART)
    files |= {
        "a.yaml": "replicas: 4\nmap: {z: 1}",
        "nulls.yaml": "replicas:\nword: null\nmap:\n  a:\n  b: ~\n",
        "b.yaml": "map: {b: null, w: on}",
        "base/kustomization.yaml": charts({}),
    }
    files["generator.yaml"] = (
        "apiVersion: builtin\nkind: HelmChartInflationGenerator\n"
        "metadata: {name: g}\nname: app\nreleaseName: web"
    )
    ours = write_tree(
        tmp_path / "ours", files | {"kustomization.yaml": CASES[case].replace("URL", server.url)}
    )
    theirs = shutil.copytree(ours, tmp_path / "theirs")
    before = sorted(ours.rglob("*"))
    flags = ["--enable-helm", "--helm-command", tool("helm")]
    expected = run([tool("kustomize"), "build", theirs, *flags])
    assert expected.returncode == 0, expected.stderr
    done = gitops("kustomize", ours, *flags)
    assert (done.stderr, done.stdout) == ("", expected.stdout)
    assert sorted(ours.rglob("*")) == before


def test_without_the_flag_it_is_an_error(gitops, write_files):
    done = gitops("kustomize", write_files({"kustomization.yaml": charts({})}))
    assert done.returncode == 2
    assert "--enable-helm" in done.stderr


def test_a_chart_may_have_a_file_name_that_is_not_utf8(gitops, tool, tmp_path):
    write_tree(tmp_path, under("charts/app", CHART) | {"kustomization.yaml": charts({})})
    arguments = ("kustomize", "--enable-helm", "--helm-command", tool("helm"), tmp_path)
    without = gitops(*arguments).stdout
    (tmp_path / "charts/app/caf\udce9.txt").write_text("notes")
    result = gitops(*arguments)
    assert (result.returncode, result.stdout) == (0, without), result.stderr
