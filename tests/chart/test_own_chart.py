"""deploy/chart."""

import json

import pytest
import yaml

from gitops.sandbox.cluster import Sandbox
from scripts.generate_chart import DEPLOY, generate
from tests.support.charts import by_id, contents, differing, helm, render

CHART = DEPLOY / "chart"
WEBHOOK = "--set=webhook.enabled=true"


def named(objects, kind, name):
    return next(body for key, body in objects.items() if (key.kind, key.name) == (kind, name))


def test_it_is_not_stale(tmp_path):
    assert generate(tmp_path) == 0
    assert contents(tmp_path) == contents(CHART), "run: python scripts/generate_chart.py"


def test_it_gives_deploy_and_on_request_the_webhook(gitops):
    base, webhook = (by_id(gitops("kustomize", folder).stdout) for folder in (DEPLOY, DEPLOY / "webhook"))
    helm("lint", "--strict", CHART, WEBHOOK)
    assert differing(base, render(CHART)) == []
    assert differing(base | webhook, render(CHART, WEBHOOK)) == []


def test_the_webhook_has_values():
    settings = [
        "podLabels.team=platform",
        "webhook.resources.limits.memory=2Gi",
        "affinity.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution[0].weight=1",
        "tolerations[0].operator=Exists",
        "certManager.authority.enabled=false",
        "certManager.issuerRef.name=ours",
    ]
    objects = render(CHART, WEBHOOK, *(f"--set=webhook.{setting}" for setting in settings))
    pod = named(objects, "Deployment", "gitops-webhook")["spec"]["template"]
    assert pod["metadata"]["labels"]["team"] == "platform"
    assert pod["spec"]["containers"][0]["resources"]["limits"] == {"memory": "2Gi"}
    assert pod["spec"]["tolerations"] == [{"operator": "Exists"}]
    assert list(pod["spec"]["affinity"]) == ["podAntiAffinity"]
    (certificate,) = (body for key, body in objects.items() if key.group == "cert-manager.io")
    assert certificate["spec"]["issuerRef"]["name"] == "ours"


def test_nothing_refers_to_the_old_namespace_after_a_move():
    objects = render(CHART, WEBHOOK, "--namespace=moved", "--set=useReleaseNamespace=true")
    for body in objects.values():
        del body["metadata"]["name"]
    assert "gitops-system" not in json.dumps(list(objects.values()))


@pytest.fixture
def own_cluster():
    """The webhook would refuse the pods of other tests."""
    with Sandbox() as sandbox:
        yield sandbox.kubeconfig


def test_it_installs_with_settings_that_the_reconciler_accepts(own_cluster, kubectl_for, gitops, tmp_path):
    settings = [
        "webhook.enabled=true",
        "webhook.certManager.enabled=false",
        "config.configYaml.source.url=https://git.example/ours.git",
        "config.configYaml.scheduling.repeatInterval=5m",
        "config.configYaml.policy.requiredLabels={team,owner}",
    ]
    place = ["--kubeconfig", own_cluster, "--namespace", "gitops-system", "--create-namespace"]
    helm("install", "gitops", CHART, *place, *(f"--set={setting}" for setting in settings))
    live = kubectl_for(own_cluster)("get", "configmap/default", "-n", "gitops-system", "-o", "json")
    document = json.loads(live.stdout)["data"]["config.yaml"]
    assert yaml.safe_load(document)["scheduling"]["repeatInterval"] == "5m"
    (tmp_path / "config.yaml").write_text(document)
    checked = gitops("config", "validate", tmp_path / "config.yaml")
    assert checked.returncode == 0, checked.stderr
