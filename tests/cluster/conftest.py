import pytest

from gitops.cluster.definitions import DEFINITIONS, await_established
from gitops.cluster.protocol.wire import encode
from gitops.cluster.resources import defined_by
from tests.support.cluster import client, live, proxy  # noqa: F401


@pytest.fixture
def space(client, namespace):  # noqa: F811
    """The test's namespace, created."""
    body = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}
    client.create(client.discovery.find("v1", "Namespace"), body)
    return namespace


@pytest.fixture
def put(client):  # noqa: F811
    """put(body) applies it as the product does, and gives its Resource. Definitions become served."""

    def apply(body):
        resource = client.discovery.find(body["apiVersion"], body["kind"])
        metadata = body["metadata"]
        client.apply(resource, metadata.get("namespace", ""), metadata["name"], encode(body))
        if resource == DEFINITIONS:
            await_established(client, metadata["name"])
            client.discovery.learn(defined_by(body))
        return resource

    return apply
