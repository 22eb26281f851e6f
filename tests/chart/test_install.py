"""`helm install` against the real API server."""

import json
import random
from functools import partial
from pathlib import Path

import pytest

from gitops.chart.packing import MAX_CHART_FILE_BYTES, definition_file
from tests.support.bodies import resource, widget_definition
from tests.support.charts import helm

SHOP = Path(__file__).with_name("shop.yaml").read_text()


@pytest.fixture
def cluster_helm(kubeconfig, namespace):
    return partial(helm, "--kubeconfig", kubeconfig, "--namespace", namespace)


@pytest.mark.parametrize("moves", [False, True])
def test_install_upgrade_and_uninstall(export, cluster_helm, kubectl, namespace, moves):
    source = SHOP.replace("shop-reader", namespace)
    chart = export(
        source
        if moves
        else source.replace("shop}", f"{namespace}}}").replace(": shop\n", f": {namespace}\n"),
        "--key=login=Secret/*",
        "--key=settings=ConfigMap/*",
    )
    given = f"--set=login.password=x,useReleaseNamespace={str(moves).lower()}"
    cluster_helm("install", "shop", chart.folder, "--create-namespace", given)
    cluster_helm("upgrade", "shop", chart.folder, given, "--set=settings.appYaml.server.port=9090")

    def live(name):
        return json.loads(kubectl("get", name, "-n", namespace, "-o", "json").stdout)

    assert "  port: 9090   # not 80\n  ratio: 1.0\n" in live("configmap/shop-settings")["data"]["app.yaml"]
    assert live("deployment/shop-web")["metadata"]["generation"] == 2
    cluster_helm("uninstall", "shop")
    assert live(f"namespace/{namespace}")["status"]["phase"] == "Active"


@pytest.mark.parametrize("bulk", [0, 400_000], ids=["small", "too large for the release"])
def test_crds_come_first_and_outlive_the_release(export, cluster_helm, kubectl, namespace, bulk):
    groups = [f"{letter}.{namespace}.test" for letter in "ab"]
    definitions = [widget_definition(group) for group in groups]
    for seed, definition in enumerate(definitions):
        schema = definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
        schema["description"] = "-" + random.Random(seed).randbytes(bulk).hex()
    chart = export([*definitions, resource(f"{groups[0]}/v1", "Widget", "w", namespace, size=1)])
    assert (chart.folder / "charts/crds").exists() == bool(bulk)
    helm("lint", "--strict", chart.folder)
    cluster_helm("install", "widgets", chart.folder, "--create-namespace")
    kubectl("get", f"widgets.{groups[0]}", "w", "-n", namespace)
    cluster_helm("uninstall", "widgets")
    kubectl("delete", "crd", *(f"widgets.{group}" for group in groups))


def test_crds_among_the_templates_outlive_the_release(export, cluster_helm, kubectl, namespace):
    chart = export([widget_definition(f"{namespace}.test")], "--crds=templates")
    cluster_helm("install", "widgets", chart.folder, "--create-namespace")
    assert "kept due to the resource policy" in cluster_helm("uninstall", "widgets").stdout
    kubectl("delete", "crd", f"widgets.{namespace}.test")


def test_a_crd_too_large_as_yaml_is_written_as_json():
    nested = {f"field{number}": 1 for number in range(40_000)}
    for _ in range(70):
        nested = {"properties": nested}
    content = definition_file(nested)
    assert len(content) < MAX_CHART_FILE_BYTES
    assert json.loads(content) == nested
