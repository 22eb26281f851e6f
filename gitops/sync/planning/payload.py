"""From a rendered object to the bytes that are sent. The rendered object is left as it is."""

import base64

from gitops.cluster.protocol.wire import decode, encode
from gitops.cluster.resources import Resource
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Body, mapping_at
from gitops.render.units.unit import OWNER_NAME, OWNER_NAMESPACE, UnitId

# What `kubectl get -o yaml` leaves in a file. The server would refuse them, or take them for preconditions.
SERVER_FIELDS = ("creationTimestamp", "generation", "managedFields", "resourceVersion", "selfLink", "uid")


def payload_of(body: Body, resource: Resource, namespace: str, labels: dict[str, str]) -> bytes:
    metadata = {key: value for key, value in body["metadata"].items() if key not in SERVER_FIELDS}
    metadata["labels"] = mapping_at(metadata, "labels") | labels
    if resource.namespaced:
        metadata["namespace"] = namespace
    else:
        metadata.pop("namespace", None)
    body = {**body, "metadata": metadata}
    if resource.is_secret and "stringData" in body:
        _fold_string_data(body)
    if resource.plural == "clusterroles" and body.get("aggregationRule"):
        body.pop("rules", None)  # The control plane fills them in, and an apply would empty them again.
    return encode(body)


def with_owner(payload: bytes, owner: UnitId) -> bytes:
    body = decode(payload, dict)
    body["metadata"]["labels"] |= {OWNER_NAME: owner.name, OWNER_NAMESPACE: owner.namespace}
    return encode(body)


def _fold_string_data(secret: Body) -> None:
    """The server does this too, but then never removes a key that has left `stringData`."""
    texts, data = secret.pop("stringData") or {}, secret.get("data") or {}
    if not isinstance(texts, dict) or not isinstance(data, dict):
        raise GitopsError("data and stringData must be mappings")
    secret["data"] = dict(data)
    for key, text in texts.items():
        if not isinstance(text, str | None):
            raise GitopsError(f"stringData.{key} must be a string", hint="put the value in quotes")
        secret["data"][key] = base64.b64encode((text or "").encode()).decode()
