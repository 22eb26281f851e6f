"""Unset variables, and those that a root makes of its other ones."""

import pytest

from tests.support.files import write_tree
from tests.support.flux import config_map, objects_in, resource, secret, unit

LENIENT = "sync: {strictSubstitute: false}\n"


@pytest.fixture
def run_root(gitops, tmp_path):
    def run(objects, *args, substitute=None, sources=(), **options):
        post_build = {"substitute": substitute or {"A": "a"}, "substituteFrom": list(sources)}
        root = unit("flux-system", "./cluster", postBuild=post_build)
        write_tree(tmp_path, {"cluster/all.yaml": root + objects, "lenient.yaml": LENIENT})
        return gitops(*args, "cluster", cwd=tmp_path, **options)

    return run


def test_a_root_makes_variables_of_its_other_ones(run_root):
    substitute = {"FULL": "${SHORT}-x", "SHORT": "${ENV}-${ZONE}", "ENV": "prod", "SAME": "${SAME}"}
    objects = config_map("zones", "flux-system", ZONE="a") + config_map("app-${FULL}", "n")
    sources = [{"kind": "ConfigMap", "name": "zones"}]
    result = run_root(objects, "build", "all", substitute=substitute, sources=sources)
    assert "ConfigMap/app-prod-a-x" in objects_in(result.stdout), result.stderr


def test_a_variable_made_of_a_secret_is_masked(run_root):
    objects = secret("login", "flux-system", WORD="open-sesame") + config_map("app", "n", url="${URL}")
    sources = [{"kind": "Secret", "name": "login"}]
    result = run_root(objects, "build", "all", substitute={"URL": "db://${WORD}"}, sources=sources)
    assert objects_in(result.stdout)["ConfigMap/app"]["data"] == {"url": "db://**SOPS**"}


@pytest.mark.parametrize(("field", "status"), [("description", 0), ("default", 2)])
def test_an_example_in_a_crd_s_description_is_no_error(run_root, field, status):
    spec = {"versions": [{"schema": {"openAPIV3Schema": {field: "such as ${var}"}}}]}
    definition = resource("apiextensions.k8s.io/v1", "CustomResourceDefinition", "a.b.example", spec=spec)
    assert run_root(definition, "build", "all").returncode == status


@pytest.mark.parametrize(
    ("args", "status"),
    [
        ((), 2),
        (("--no-strict-substitute",), 0),
        (("--config", "lenient.yaml"), 0),
        (("--config", "lenient.yaml", "--strict-substitute"), 2),
    ],
)
def test_a_sync_and_a_preview_agree_on_an_unset_variable(run_root, kubeconfig, namespace, args, status):
    objects = resource("v1", "Namespace", namespace) + config_map("app", namespace, text="a${UNSET}")
    for command in (("build", "all"), ("sync", "--dry-run", "--kubeconfig", kubeconfig, "-n", namespace)):
        result = run_root(objects, *command, *args)
        assert result.returncode == status, result.stderr
        assert ("sync.strictSubstitute: false" in result.stderr) == bool(status)


def test_the_settings_may_come_from_a_pipe(run_root):
    objects = config_map("app", "n", text="a${UNSET}")
    result = run_root(objects, "build", "all", "--config", "/dev/stdin", input=LENIENT)
    assert objects_in(result.stdout)["ConfigMap/app"]["data"] == {"text": "a"}


def test_explain_leaves_out_the_notes_of_sops(gitops, tmp_path):
    data, notes = {"key": "ENC[AES256_GCM,data:AA==,iv:AA==,tag:AA==,type:str]"}, {"mac": "m", "version": "3"}
    write_tree(tmp_path, {"app/s.yaml": resource("v1", "Secret", "s", "n", stringData=data, sops=notes)})
    shown = gitops("explain", "secret/s", "--from", "app", cwd=tmp_path).stdout
    assert "stringData.key" in shown
    assert "(removed)" not in shown
