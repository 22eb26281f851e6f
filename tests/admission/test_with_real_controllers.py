"""What the real kube-controller-manager makes for a workload is admitted, under either of its identities."""

import base64
import json
from contextlib import closing

import pytest
import trustme
import yaml

from gitops.config.loader import ConfigText, load_config
from gitops.install.webhook_rules import webhooks
from gitops.sandbox.cluster import Sandbox
from gitops.sandbox.processes import Servers
from tests.support.waiting import eventually
from tests.support.webhook import Webhook
from tests.support.workloads import owned_by, pod, workload

# The workloads have this label on themselves, and do not hand it on.
CONFIG = "policy: {requiredLabels: [{name: team, scope: object}]}"
MANAGER = "system:kube-controller-manager"
KINDS = ("Deployment", "StatefulSet", "DaemonSet", "ReplicationController", "Job")
CONTROLLERS = "deployment,replicaset,statefulset,daemonset,replicationcontroller,job"


def encoded(blob):
    return base64.b64encode(blob.bytes()).decode()


@pytest.fixture(scope="module")
def cluster(kubectl_for, tmp_path_factory):
    """Gives kubectl, and a kubeconfig with the certificate that kubeadm would give the manager."""
    folder, authority = tmp_path_factory.mktemp("controllers"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "clients.pem")
    (folder / "config.yaml").write_text(CONFIG)
    with (
        Sandbox(api_server_flags=[f"--client-ca-file={folder / 'clients.pem'}"]) as sandbox,
        Webhook(folder, "--config", folder / "config.yaml") as webhook,
    ):
        kubectl = kubectl_for(sandbox.kubeconfig)
        client = {
            "url": f"https://127.0.0.1:{webhook.port}/validate",
            "caBundle": encoded(webhook.authority.cert_pem),
        }
        registration = {
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": "ValidatingWebhookConfiguration",
            "metadata": {"name": "labels"},
            "webhooks": webhooks(load_config(ConfigText(CONFIG.encode(), "")), "own", client),
        }
        node = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "one"}}
        kubectl("create", "-f", "-", input=json.dumps(node) + json.dumps(registration))
        kubectl("create", "clusterrolebinding", "all", "--clusterrole=cluster-admin", "--user=developer")
        forged = json.dumps(pod(ownerReferences=owned_by("batch/v1", "Job")))
        attempt = ("--as=developer", "create", "--dry-run=server", "-f", "-")
        eventually(lambda: "missing required label" in kubectl(*attempt, input=forged, check=False).stderr)

        issued = authority.issue_cert("manager.test", common_name=MANAGER)
        settings = yaml.safe_load(sandbox.kubeconfig.read_text())
        settings["users"][0]["user"] = {
            "client-certificate-data": encoded(issued.cert_chain_pems[0]),
            "client-key-data": encoded(issued.private_key_pem),
        }
        (folder / "manager").write_text(yaml.safe_dump(settings))
        yield kubectl, folder / "manager"


@pytest.mark.parametrize("own_accounts", [True, False])
def test_every_workload_gets_its_pods(cluster, tool, namespace, own_accounts):
    kubectl, kubeconfig = cluster
    kubectl("create", "namespace", namespace)
    if not own_accounts:
        binding = ("rolebinding", "manager", "--clusterrole=cluster-admin", f"--user={MANAGER}")
        kubectl("create", "-n", namespace, *binding)
    bodies = [workload(kind, {"kind": kind}, kind.lower()) for kind in KINDS]
    for body in bodies:
        body["metadata"]["labels"] = {"team": "a"}
        body["spec"]["template"]["spec"]["tolerations"] = [{"operator": "Exists"}]
    kubectl("create", "-n", namespace, "-f", "-", input="".join(map(json.dumps, bodies)))
    flags = [f"--kubeconfig={kubeconfig}", "--secure-port=0", "--leader-elect=false"]
    flags += [f"--controllers={CONTROLLERS}", f"--use-service-account-credentials={own_accounts}"]
    made = ("get", "pods", "-n", namespace, "-o", "jsonpath={.items[*].metadata.labels.kind}")
    with closing(Servers()) as servers:
        servers.start(tool("kube-controller-manager"), flags)
        eventually(lambda: servers.check() or set(kubectl(*made).stdout.split()) == set(KINDS))
