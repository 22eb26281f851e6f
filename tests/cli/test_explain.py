import json

import pytest

from tests.support.flux import config_map, resource, secret, unit

DEPLOYMENT = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels:
    app.kubernetes.io/name: web
spec:
  replicas: 1
  template:
    spec:
      containers:
        - name: side
          image: side:1
        - name: main
          image: web:1
"""
PATCH = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 2
  template:
    spec:
      containers:
        - name: main
          image: web:${TAG}
"""
SCALE = {
    "target": {"kind": "Deployment"},
    "patch": "- {op: replace, path: /spec/replicas, value: '${COUNT}'}",
}
POST_BUILD = {"substitute": {"TAG": "v2"}, "substituteFrom": [{"kind": "ConfigMap", "name": "vars"}]}
FILES = {
    "root/app.yaml": unit("app", patches=[SCALE], postBuild=POST_BUILD),
    "root/vars.yaml": config_map("vars", "flux-system", OTHER="x", COUNT="5"),
    "base/kustomization.yaml": "resources: [web.yaml, keys.yaml]\n"
    "configMapGenerator:\n- name: env\n  literals: [A=1]\n",
    "base/web.yaml": DEPLOYMENT,
    "base/keys.yaml": secret("keys", word="canary"),
    "app/kustomization.yaml": "resources: [../base]\npatches:\n- path: patch.yaml\n",
    "app/patch.yaml": PATCH,
}


@pytest.fixture
def explain(write_files, gitops):
    def run(*args, files=FILES):
        result = gitops("explain", *args, "-o", "json", cwd=write_files(files))
        assert result.returncode == 0, result.stderr
        return [
            (step["file"], step["line"], step.get("value")) for step in json.loads(result.stdout)[0]["steps"]
        ]

    return run


def test_each_step_that_set_a_field_has_its_file_and_line(explain):
    assert explain("Deployment/web", "spec.replicas") == [
        ("base/web.yaml", 8, 1),
        ("app/patch.yaml", 6, 2),
        ("root/app.yaml", 16, "${COUNT}"),
        ("root/vars.yaml", 9, 5),
    ]


def test_a_list_item_is_followed_by_name(explain):
    assert explain("deployment/web", "spec.template.spec.containers[name=main].image") == [
        ("base/web.yaml", 15, "web:1"),
        ("app/patch.yaml", 11, "web:${TAG}"),
        ("root/app.yaml", 21, "web:v2"),
    ]


def test_keys_with_dots_and_generated_names_need_no_ceremony(explain):
    assert explain("Deployment/web", "metadata.labels.app.kubernetes.io/name") == [
        ("base/web.yaml", 6, "web")
    ]
    assert explain("ConfigMap/env", "data.A") == [("base/kustomization.yaml", 3, "1")]


def test_a_secrets_values_never_show(explain):
    assert explain("Secret/keys", "stringData") == [("base/keys.yaml", 6, {"word": "**SOPS**"})]


def test_a_plain_kustomization_is_explained_from_its_folder(write_files, gitops):
    root = write_files({name: text for name, text in FILES.items() if not name.startswith("root/")})
    result = gitops("explain", "Deployment/web", "--from", "app", cwd=root)
    assert "app/patch.yaml:6 " in result.stdout
    assert "spec.replicas: 2" in result.stdout


def test_a_misspelt_name_and_an_unset_field_are_errors(write_files, gitops):
    root = write_files(FILES)
    assert "did you mean 'Deployment/web'?" in gitops("explain", "Deployment/wbe", cwd=root).stderr
    result = gitops("explain", "Deployment/web", "spec.paused", cwd=root)
    assert (result.returncode, "no step sets spec.paused" in result.stderr) == (2, True)


def test_a_field_that_a_patch_removes(write_files, gitops):
    files = {
        "kustomization.yaml": "resources: [x.yaml]\npatches: [{path: patch.yaml}]",
        "x.yaml": config_map("x", a="1", b="2"),
        "patch.yaml": config_map("x", a=None),
    }
    assert "data.a: (removed)" in gitops("explain", "ConfigMap/x", cwd=write_files(files)).stdout


def test_a_variable_of_a_secret_with_empty_string_data(write_files, gitops):
    source = resource("v1", "Secret", "s", "flux-system", stringData=None, data={"A": "YWFh"})
    reader = unit("app", postBuild={"substituteFrom": [{"kind": "Secret", "name": "s"}]})
    files = {"root/u.yaml": reader + source, "app/x.yaml": config_map("x", a="${A}")}
    result = gitops("explain", "cm/x", "data.a", "--from", "root", cwd=write_files(files))
    assert "variable A of Secret/flux-system/s" in result.stdout
