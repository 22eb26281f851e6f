import pytest
import yaml

from gitops.sandbox.cluster import Sandbox
from tests.support.cluster import namespace_object
from tests.support.flux import config_map, resource, secret, unit
from tests.support.reports import outcomes
from tests.support.tenants import problems
from tests.support.web_server import closed_port


@pytest.fixture(scope="module")
def there(kubectl_for):
    with Sandbox() as sandbox:
        yield kubectl_for(sandbox.kubeconfig)


def portable(kubectl):
    return yaml.safe_load(kubectl("config", "view", "--raw", "--flatten").stdout)


@pytest.fixture
def sync_there(sync, there, namespace):
    def run(content, config=None, *, more="", **spec):
        root = (
            namespace_object(namespace)
            + secret("edge", namespace, value=yaml.safe_dump(config or portable(there)))
            + unit("edge", namespace=namespace, kubeConfig={"secretRef": {"name": "edge"}}, **spec)
        )
        files = {
            "root/all.yaml": root + (more or unit("here")),
            "edge/all.yaml": namespace_object(namespace) + content,
            "here/all.yaml": config_map("here", namespace, value="${word}"),
        }
        return sync(files)

    return run


def test_apply_drift_and_prune(sync_there, there, namespace, live):
    def held():
        return there("get", "configmaps", "-n", namespace, "-o", "jsonpath={.items[*].data.v}").stdout

    first, second = config_map("a", namespace, v="one"), config_map("b", namespace, v="two")
    assert sync_there(first + second).ok
    assert (held(), live("configmap", "a")) == ("one two", None)
    there("patch", "configmap", "a", "-n", namespace, "-p", '{"data": {"v": "edited"}}')
    assert sync_there(first).ok
    assert held() == "one"


def test_an_unreachable_cluster_fails_only_its_unit(sync_there, there, namespace, live):
    config = portable(there)
    config["clusters"][0]["cluster"]["server"] = f"https://127.0.0.1:{closed_port()}"
    assert outcomes(sync_there("", config)) == {"edge": "failed", "here": "applied"}
    assert live("configmap", "here")


def test_a_bad_login_to_our_own_cluster_fails_only_its_unit(sync_there, proxy):
    config = yaml.safe_load(proxy.kubeconfig.read_text())
    config["users"] = [{"name": "nobody", "user": {"token": "wrong"}}]
    config["contexts"][0]["context"]["user"] = "nobody"
    config["clusters"][0]["cluster"]["proxy-url"] = f"http://127.0.0.1:{closed_port()}"
    assert outcomes(sync_there("", config)) == {"edge": "failed", "here": "applied"}
    assert "with a proxy-url" in problems(sync_there("", config, serviceAccountName="team"))


def test_a_kubeconfig_runs_no_command(sync_there, there, tmp_path):
    config = portable(there)
    command = {
        "apiVersion": "client.authentication.k8s.io/v1",
        "command": "touch",
        "args": [f"{tmp_path}/ran"],
    }
    config["users"][0]["user"] = {"exec": command}
    assert "sets exec, which runs a command" in problems(sync_there("", config))
    assert not (tmp_path / "ran").exists()


def test_another_clusters_objects_are_no_inputs_here(sync_there, namespace, live):
    reader = unit(
        "here", namespace=namespace, postBuild={"substituteFrom": [{"kind": "ConfigMap", "name": "v"}]}
    )
    report = sync_there(config_map("v", namespace, word="remote"), more=reader)
    assert outcomes(report) == {"edge": "applied", "here": "waiting"}
    assert not live("configmap", "here")


def test_a_kustomization_for_another_cluster_is_not_run_here(sync_there):
    report = sync_there(unit("stray", "./here"))
    assert "stray" not in outcomes(report)
    assert "does not serve Kustomization" in problems(report)


def test_a_diff_follows_no_kustomization_of_another_cluster(
    sync_there, namespace, gitops, kubeconfig, tmp_path
):
    names = {"kind": "Kustomization", "plural": "kustomizations"}
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {"group": "kustomize.toolkit.fluxcd.io", "scope": "Namespaced", "names": names}
    spec["versions"] = [{"name": "v1", "served": True, "storage": True, "schema": schema}]
    name = f"kustomizations.{spec['group']}"
    definition = resource("apiextensions.k8s.io/v1", "CustomResourceDefinition", name, spec=spec)
    sync_there("")
    (tmp_path / "edge/more.yaml").write_text(definition + unit("abroad", "missing", namespace=namespace))
    result = gitops("diff", "all", "root", "--kubeconfig", kubeconfig, cwd=tmp_path)
    assert f"{namespace}/abroad" in result.stdout + result.stderr
    assert "missing" not in result.stderr
