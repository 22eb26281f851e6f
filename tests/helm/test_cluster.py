"""HelmReleases and a real API server."""

import pytest

from gitops.sandbox.cluster import Sandbox
from tests.support.releases import chart_files, document, publish, release, source


def serve(kubectl, group, kind, plural, version):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": f"{group}.toolkit.fluxcd.io",
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": plural},
        "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
    }
    name = f"{plural}.{spec['group']}"
    kubectl(
        "apply",
        "-f-",
        input=document("apiextensions.k8s.io/v1", "CustomResourceDefinition", name, "", spec=spec),
    )
    kubectl("wait", "--for=condition=Established", f"crd/{name}")


@pytest.fixture
def own_kubeconfig():
    """Other tests rely on a cluster that does not serve Flux's kinds."""
    with Sandbox() as sandbox:
        yield sandbox.kubeconfig


def test_against_the_cluster_the_live_release_is_rendered_too(project, server, kubectl_for, own_kubeconfig):
    kubectl, namespace = kubectl_for(own_kubeconfig), "shop"
    publish(server, chart_files("1.0.0"), chart_files("1.1.0"))
    serve(kubectl, "helm", "HelmRelease", "helmreleases", "v2")
    serve(kubectl, "source", "HelmRepository", "helmrepositories", "v1")
    kubectl("create", "namespace", namespace)
    flags = ["--kubeconfig", own_kubeconfig, "-n", namespace]
    charts = source(server.url, namespace=namespace)
    project.write(charts, release(version="1.0.0", namespace=namespace))
    synced = project.gitops("sync", "cluster", *flags, cwd=project.repo.path)
    assert synced.returncode == 0, synced.stderr
    assert project.run("diff", "all", "cluster", *flags).returncode == 0
    assert project.starts == []

    project.write(charts, release(version="1.1.0", namespace=namespace))
    done = project.run("diff", "all", "cluster", *flags)
    assert done.returncode == 1, done.stderr
    assert "registry.example/app:v1.0.0" in done.stdout
    assert "registry.example/app:v1.1.0" in done.stdout

    project.write(charts)
    assert f"- Deployment/{namespace}/web" in project.run("diff", "all", "cluster", *flags).stdout


def test_a_sync_says_when_helm_controller_is_missing(project, kubectl_for, own_kubeconfig):
    own = {"kind": "GitRepository", "name": "flux-system"}
    spec = {"path": "apps", "sourceRef": own, "wait": True, "timeout": "1s"}
    unit = document("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "apps", "flux-system", spec=spec)
    project.write(unit, files={"apps/a.yaml": release(namespace="default")})

    def sync():
        done = project.gitops("sync", "cluster", "--kubeconfig", own_kubeconfig, cwd=project.repo.path)
        assert done.returncode == 2
        return done.stdout + done.stderr

    assert "needs Flux's helm-controller" in sync()
    serve(kubectl_for(own_kubeconfig), "helm", "HelmRelease", "helmreleases", "v2")
    assert "has no status: is Flux's helm-controller running?" in sync()
