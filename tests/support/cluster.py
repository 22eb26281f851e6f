"""Fixtures and objects for tests that talk to the shared cluster."""

import json

import pytest

from gitops.cluster.client import connect
from tests.support.api_proxy import ApiProxy
from tests.support.flux import resource


@pytest.fixture
def proxy(kubeconfig, tmp_path_factory):
    with ApiProxy(kubeconfig, tmp_path_factory.mktemp("proxy")) as running:
        yield running


@pytest.fixture
def client(proxy):
    """Its requests pass through `proxy`."""
    with connect(kubeconfig=str(proxy.kubeconfig)) as connected:
        yield connected


@pytest.fixture
def live(kubectl, namespace):
    """live("configmap", "a") gives that object of the test's namespace, or None."""

    def get(kind, name):
        text = kubectl("get", kind, name, "-n", namespace, "-o", "json", "--ignore-not-found").stdout
        return json.loads(text) if text else None

    return get


def namespace_object(name):
    return resource("v1", "Namespace", name)


def deployment(name, namespace, **spec):
    labels = {"app": name}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "main", "image": "web"}]}}
    spec = {"selector": {"matchLabels": dict(labels)}, "template": template, **spec}
    return resource("apps/v1", "Deployment", name, namespace, spec=spec)


def widget_definition(group, *, scope="Namespaced", plural="widgets", **more):
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"size": {"type": "integer"}}}}
    spec = {
        "group": group,
        "scope": scope,
        "names": {"kind": "Widget", "plural": plural},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    return resource(
        "apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.{group}", spec=spec | more
    )
