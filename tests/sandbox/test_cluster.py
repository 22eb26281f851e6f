import json
import socket
import stat
from urllib.parse import urlsplit

import pytest

from gitops.manifest.errors import GitopsError
from gitops.sandbox.cluster import Sandbox
from tests.support.waiting import eventually


def test_folder_and_credentials_are_private(kubeconfig):
    assert stat.S_IMODE(kubeconfig.parent.stat().st_mode) == 0o700
    assert stat.S_IMODE(kubeconfig.stat().st_mode) == 0o600


def test_clients_verify_a_server_on_loopback(kubeconfig, kubectl):
    cluster = json.loads(kubeconfig.read_text())["clusters"][0]["cluster"]
    assert set(cluster) == {"server", "certificate-authority-data"}
    assert urlsplit(cluster["server"]).hostname == "127.0.0.1"
    assert kubectl("get", "--raw=/readyz").stdout == "ok"


def test_a_wrong_token_is_refused(kubectl):
    assert "Unauthorized" in kubectl("--token=wrong", "get", "--raw=/api/v1/secrets", check=False).stderr


def test_admits_what_a_real_cluster_would(kubectl):
    pod = kubectl("run", "agent", "--image=agent", "--privileged", "--dry-run=server", "--output=json")
    assert json.loads(pod.stdout)["spec"]["containers"][0]["securityContext"]["privileged"]
    service = ["service", "clusterip", "far", "--clusterip=10.111.0.1", "--tcp=80", "--dry-run=server"]
    assert "created" in kubectl("create", *service).stdout


def test_an_autoscaler_may_scale_to_zero(kubectl):
    queue = {"metric": {"name": "queue"}, "target": {"type": "Value", "value": "1"}}
    autoscaler = {
        "apiVersion": "autoscaling/v2",
        "kind": "HorizontalPodAutoscaler",
        "metadata": {"name": "idle"},
        "spec": {
            "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "idle"},
            "minReplicas": 0,
            "maxReplicas": 1,
            "metrics": [{"type": "External", "external": queue}],
        },
    }
    assert "created" in kubectl("create", "--dry-run=server", "-f-", input=json.dumps(autoscaler)).stdout


def test_controllers_and_a_restart(kubectl_for):
    with Sandbox(controllers=True) as sandbox:
        kubectl = kubectl_for(sandbox.kubeconfig)
        kubectl("create", "configmap", "kept")
        kubectl("create", "namespace", "doomed")
        kubectl("delete", "namespace", "doomed", "--wait=false")
        eventually(lambda: "doomed" not in kubectl("get", "namespaces").stdout)

        sandbox.stop_api_server()
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.1", urlsplit(sandbox.url).port))
        sandbox.restart_api_server()
        assert "kept" in kubectl("get", "configmaps").stdout
    assert not sandbox.kubeconfig.parent.exists()


def test_a_failed_start_shows_the_cause_and_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with pytest.raises(GitopsError) as caught, Sandbox(api_server_flags=["--no-such-flag"]):
        pass
    assert "kube-apiserver stopped with status 1" in str(caught.value)
    assert "unknown flag: --no-such-flag" in str(caught.value)
    assert not list(tmp_path.iterdir())
