"""From a rendered object to the bytes that are sent. The rendered object is left as it is."""

import base64

from gitops.cluster.resources import Resource
from gitops.cluster.wire import decode, encode
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Body, mapping_at
from gitops.render.ownership import unowned

# What `kubectl get -o yaml` leaves in a file. The server would refuse them, or take them for preconditions.
_SERVER_FIELDS = ("creationTimestamp", "generation", "managedFields", "resourceVersion", "selfLink", "uid")


def payload_of(body: Body, resource: Resource, namespace: str, labels: dict[str, str]) -> bytes:
    metadata = {key: value for key, value in body["metadata"].items() if key not in _SERVER_FIELDS}
    metadata["labels"] = mapping_at(metadata, "labels") | labels
    if resource.namespaced:
        metadata["namespace"] = namespace
    else:
        metadata.pop("namespace", None)
    body = {**body, "metadata": metadata}
    if resource.is_secret and "stringData" in body:
        _fold_string_data(body)
    return encode(body)


def differ_only_in_owner(one: bytes, other: bytes) -> bool:
    return unowned(decode(one, dict)) == unowned(decode(other, dict))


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
