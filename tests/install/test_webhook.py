"""The webhook's component, on a real API server. cert-manager's kinds are served, and nothing issues."""

import json
import os
from pathlib import Path

import pytest
import yaml

from gitops.sandbox.cluster import Sandbox
from scripts.generate import PLACEHOLDER_URL
from tests.support.flux import resource
from tests.support.webhook import Webhook
from tests.support.workloads import pod

DEPLOY = Path(__file__).parents[2] / "deploy"
HOME = ("-n", "gitops-system")
ENABLED = "components: {webhook: {enable: true}}\n"


def definition(kind):
    plural, schema = f"{kind.lower()}s", {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    spec = {
        "group": "cert-manager.io",
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": plural},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}],
    }
    return resource(
        "apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.cert-manager.io", spec=spec
    )


@pytest.fixture
def own_cluster():
    with Sandbox() as sandbox:
        yield sandbox.kubeconfig


def test_the_component_in_deploy_is_what_the_setting_switches_on(gitops, write_files, tmp_path):
    base = os.path.relpath(DEPLOY, tmp_path)
    write_files(
        {"kustomization.yaml": f"resources: [{base}]\ncomponents: [{base}/webhook]", "c.yaml": ENABLED}
    )

    def objects(*command):
        bodies = yaml.safe_load_all(gitops(*command, cwd=tmp_path).stdout)
        return {(one["kind"], one["metadata"]["name"]): one for one in bodies if one["kind"] != "ConfigMap"}

    built = objects("kustomize", ".")
    assert built == objects("install", "--export", "--url", PLACEHOLDER_URL, "--config", "c.yaml")
    (container,) = built["Deployment", "gitops-webhook"]["spec"]["template"]["spec"]["containers"]
    (port,) = built["Service", "gitops-webhook"]["spec"]["ports"]
    assert port["port"] == 443
    assert container["ports"] == [{"name": port["targetPort"], "containerPort": 8443}]
    assert container["args"][-2:] == ["--port", "8443"]


def test_it_is_switched_on_and_off(gitops, own_cluster, kubectl_for, write_files, tmp_path):
    kubectl = kubectl_for(own_cluster)

    def install(settings):
        file = write_files({"c.yaml": f"{settings}policy: {{requiredLabels: [team]}}"}) / "c.yaml"
        options = ("--url", PLACEHOLDER_URL, "--image", "registry.example/gitops:1", "--config", file)
        return gitops("install", "--kubeconfig", own_cluster, *options)

    assert "the webhook needs cert-manager" in install(ENABLED).stderr
    kubectl("create", "-f", "-", input=definition("Issuer") + definition("Certificate"))
    kubectl("wait", "--for=condition=Established", "crd", "--all", "--timeout=90s")
    assert "ValidatingWebhookConfiguration/gitops-webhook.gitops-system created" in install(ENABLED).stdout
    assert {line.split()[-1] for line in install(ENABLED).stdout.splitlines()} == {"unchanged"}

    # Its pod passes `restricted`, and is admitted although no webhook is running yet.
    template = json.loads(kubectl("get", "deployment/gitops-webhook", *HOME, "-o", "json").stdout)
    spec = template["spec"]["template"]["spec"]
    kubectl("create", *HOME, "-f", "-", input=json.dumps(pod() | {"spec": spec}))
    assert spec["containers"][0]["image"] == "registry.example/gitops:1"

    login = yaml.safe_load(own_cluster.read_text())
    token = kubectl("create", "token", spec["serviceAccountName"], *HOME).stdout.strip()
    login["users"][0]["user"] = {"token": token}
    write_files({"login": yaml.safe_dump(login)})
    with Webhook(tmp_path, "--kubeconfig", tmp_path / "login") as running:
        assert running.logs("settings loaded")["labels"] == ["team"]

    deleted = [line for line in install("").stdout.splitlines() if line.endswith(" deleted")]
    assert deleted[0].startswith("ValidatingWebhookConfiguration/")
    left = kubectl("get", "validatingwebhookconfigurations,deployments,certificates", *HOME, "-o", "name")
    assert left.stdout.split() == ["deployment.apps/gitops"]
