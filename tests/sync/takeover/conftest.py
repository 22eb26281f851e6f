"""A cluster as Flux leaves it. No controller runs, so `Fleet.reconcile_as_flux` does what one would have."""

import json

import pytest
import yaml

from gitops.cluster.client import connect
from gitops.sandbox.cluster import Sandbox
from tests.conftest import run
from tests.support.cluster import namespace_object
from tests.support.flux import unit

GROUP = "kustomize.toolkit.fluxcd.io"
AS_FLUX = ("apply", "--server-side", "--force-conflicts", "--field-manager=kustomize-controller")


@pytest.fixture(scope="package")
def flux_components(tool):
    return run([tool("flux"), "install", "--export"], check=True).stdout


@pytest.fixture(scope="package")
def flux_cluster(flux_components, kubectl_for):
    with Sandbox() as sandbox:
        kubectl = kubectl_for(sandbox.kubeconfig)
        kubectl(*AS_FLUX, "-f", "-", input=flux_components)
        kubectl("wait", "--for=condition=Established", "crd", "--all", "--timeout=120s")
        yield sandbox.kubeconfig


@pytest.fixture
def fleet(flux_cluster, kubectl_for, gitops, tool, write_files, namespace):
    with connect(kubeconfig=str(flux_cluster)) as client:
        made = Fleet(flux_cluster, client, kubectl_for(flux_cluster), gitops, tool, write_files, namespace)
        yield made
        resource = client.discovery.find(f"{GROUP}/v1", "Kustomization")
        for live in list(client.list_metadata(resource)):
            client.merge(
                resource, {"metadata": {"name": live.name, "namespace": live.namespace, "finalizers": None}}
            )
            client.delete(resource, live)


class Fleet:
    def __init__(self, kubeconfig, client, kubectl, gitops, tool, write, namespace):
        self.kubeconfig, self.client, self.kubectl, self.write = kubeconfig, client, kubectl, write
        self.namespace, self._gitops, self._tool = namespace, gitops, tool
        self.folder = write({})
        run(["git", "init", "-q", self.folder], check=True)
        self.apply(namespace_object(namespace))

    def gitops(self, *args, kubeconfig=None):
        where = ("--kubeconfig", kubeconfig or self.kubeconfig, "--instance", self.namespace)
        return self._gitops(*args, *where, cwd=self.folder)

    def sync(self, *args, code=0, **options):
        result = self.gitops("sync", "root", *args, **options)
        assert result.returncode == code, result.stdout + result.stderr
        return result.stdout + result.stderr

    def flux(self, *args):
        run([self._tool("flux"), "--kubeconfig", self.kubeconfig, *args], check=True)

    def apply(self, text):
        self.kubectl(*AS_FLUX, "-f", "-", input=text)

    def get(self, name, kind="ConfigMap", group="", namespace=None):
        resource = self.client.discovery.find_any(group, kind)
        return self.client.get(resource, namespace or self.namespace, name)

    def reconcile_as_flux(self, name, objects, *, namespace="flux-system", parent=None, **spec):
        """Applies the objects with Flux's labels, and lists them in the status of a Kustomization."""
        bodies = [body for body in yaml.safe_load_all(objects) if body]
        for body in bodies:
            body["metadata"].setdefault("labels", {}).update(_owner_labels(namespace, name))
        itself = yaml.safe_load(unit(name, namespace=namespace, **spec))
        itself["metadata"]["finalizers"] = ["finalizers.fluxcd.io"]
        itself["metadata"]["labels"] = _owner_labels(namespace, parent) if parent else {}
        self.apply(yaml.safe_dump_all([*bodies, itself]))
        status = json.dumps({"status": {"inventory": {"entries": list(map(_entry, bodies))}}})
        target = ("kustomization", name, "-n", namespace, "--subresource=status")
        self.kubectl("patch", *target, "--type=merge", "-p", status)
        return bodies

    def uids(self, bodies):
        listed = self.kubectl("get", "-f", "-", "-o", "json", input=yaml.safe_dump_all(bodies)).stdout
        return [item["metadata"]["uid"] for item in json.loads(listed)["items"]]


def _owner_labels(namespace, name):
    return {f"{GROUP}/name": name, f"{GROUP}/namespace": namespace}


def _entry(body):
    group, _, version = body["apiVersion"].rpartition("/")
    name = body["metadata"]["name"].replace(":", "__")
    return {"id": "_".join([body["metadata"].get("namespace", ""), name, group, body["kind"]]), "v": version}
