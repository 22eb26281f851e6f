"""deploy/ on a real API server."""

import json
import re
import tempfile
from pathlib import Path

import psutil
import pytest
import urllib3

from gitops.sandbox.cluster import Sandbox
from tests.install.pod import Pod
from tests.support.running import app
from tests.support.waiting import eventually

DEPLOY = Path(__file__).parents[2] / "deploy"
HOME = ("-n", "gitops-system")


@pytest.fixture(scope="module")
def cluster(kubectl_for):
    """Its own, because deploy/ names the namespace and the instance that other tests get by default."""
    with Sandbox() as sandbox:
        kubectl = kubectl_for(sandbox.kubeconfig)
        kubectl("apply", "--server-side", "--warnings-as-errors", "--validate=strict", "-k", DEPLOY)
        deployment = json.loads(kubectl("get", "deployment/gitops", *HOME, "-o", "json").stdout)
        yield sandbox.kubeconfig, kubectl, deployment["spec"]["template"]


def probed(log, path):
    def ports():
        entries = map(json.loads, log.read_text().split("\n")[:-1])
        return [entry["port"] for entry in entries if entry.get("server") == "probes"]

    return urllib3.request("GET", f"http://127.0.0.1:{eventually(ports)[0]}{path}", timeout=60).status


def test_its_pod_is_admitted_where_a_laxer_one_is_not(cluster):
    _, kubectl, template = cluster
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "made"}, "spec": template["spec"]}
    kubectl("create", *HOME, "-f", "-", input=json.dumps(pod))

    lax = pod | {"metadata": {"name": "lax"}, "spec": template["spec"] | {"securityContext": {}}}
    refusal = kubectl("create", *HOME, "-f", "-", input=json.dumps(lax), check=False)
    assert 'violates PodSecurity "restricted' in refusal.stderr


def test_the_container_syncs_as_its_user_with_its_service_account(cluster, git_repo, gitops, tmp_path):
    kubeconfig, kubectl, template = cluster
    commit = git_repo.commit(app("shop", "one"))
    with tempfile.TemporaryDirectory() as root:
        pod, log = Pod(Path(root), template["spec"]), tmp_path / "log"
        git_repo.git("clone", "--bare", "--no-hardlinks", git_repo.remote, pod.root / "fleet.git")
        settings = {
            "source": {"url": pod.hand_over(pod.root / "fleet.git").as_uri(), "path": "clusters/prod"},
            "http": {"address": "127.0.0.1", "port": 0},
            "statusPage": {"port": 0},
        }
        patch = json.dumps({"data": {"config.yaml": json.dumps(settings)}})
        kubectl("patch", "configmap/default", *HOME, "--type=merge", "-p", patch)
        token = kubectl("create", "token", template["spec"]["serviceAccountName"], *HOME).stdout.strip()

        process = pod.start(kubeconfig=kubeconfig, token=token, log=log)
        try:
            eventually(lambda: process.poll() is not None or re.search('"synced"|"error"', log.read_text()))
            assert '"synced"' in log.read_text(), log.read_text()
            assert 0 not in psutil.Process(process.pid).uids()
            eventually(lambda: commit[:7] in gitops("status", "--kubeconfig", kubeconfig).stdout)
            for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
                assert probed(log, pod.container[probe]["httpGet"]["path"]) == 200
            process.terminate()
            assert process.wait(60) == 0
        finally:
            process.kill()
            process.wait()
        assert list(pod.volume("/var/cache/gitops").iterdir())
    assert kubectl("get", "configmap/app", "-n", "shop", "-o", "jsonpath={.data.v}").stdout == "one"
