"""The suffix that ties a generated object's name to its content."""

import hashlib
from typing import Any

from gitops.kustomize.resources.resource import Resource
from gitops.kustomize.resources.resource_set import ResourceSet
from gitops.kustomize.running.step import Context, Progress, Step
from gitops.kustomize.scalars.go_json import go_json
from gitops.manifest.objects import clone
from gitops.manifest.yaml import settle, source_text

# The fields that always count, and one that counts when it is a map.
_HASHED = {"ConfigMap": (("data",), "binaryData"), "Secret": (("type", "data"), "stringData")}
_NO_WORDS = str.maketrans("013ae", "ghkmt")


def append_hashes(resources: ResourceSet, step: Step, context: Context) -> Progress:
    renamed = [resource for resource in resources if resource.needs_hash]
    for resource in renamed:
        resource.remember()
        resource.body["metadata"]["name"] = f"{resource.name}-{_content_hash(resource)}"
        resources.changed(resource)
    yield step.place, renamed


def _content_hash(resource: Resource) -> str:
    body = resource.body
    if resource.kind in _HASHED:
        always, optional = _HASHED[resource.kind]
        fields = [*always, optional] if type(body.get(optional)) is dict else always
    else:
        fields = sorted(body.keys() - {"metadata"})
    # kustomize's hashes hold an empty name, whatever the object is called.
    text = go_json({"kind": resource.kind, "name": ""} | {key: _plain(body.get(key, "")) for key in fields})
    return hashlib.sha256(text.encode()).hexdigest()[:10].translate(_NO_WORDS)


def _plain(value: Any) -> Any:
    return settle(clone(value)) if type(value) in (dict, list) else source_text(value)
