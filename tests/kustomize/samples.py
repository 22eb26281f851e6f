"""Small objects for the engine's tests."""

import json


def obj(kind, name, *, api="v1", namespace=None, metadata=None, **fields):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {}) | (metadata or {})
    return {"apiVersion": api, "kind": kind, "metadata": metadata, **fields}


def deployment(name="web", *, image="nginx:1", namespace=None, metadata=None, **pod):
    pod = {"containers": [{"name": "main", "image": image}]} | pod
    spec = {"template": {"spec": pod}}
    return obj("Deployment", name, api="apps/v1", namespace=namespace, metadata=metadata, spec=spec)


def binding(kind, name, *subjects, role=("ClusterRole", "view"), namespace=None):
    reference = {"apiGroup": "rbac.authorization.k8s.io", "kind": role[0], "name": role[1]}
    api = "rbac.authorization.k8s.io/v1"
    return obj(kind, name, api=api, namespace=namespace, subjects=list(subjects), roleRef=reference)


def plugin(kind, **fields):
    return obj(kind, "plugin", api="builtin", **fields)


def stream(*bodies):
    return "\n---\n".join(map(json.dumps, bodies)) + "\n"


def pod_of(body):
    return body["spec"]["template"]["spec"]


def names(bodies):
    return [body["metadata"]["name"] for body in bodies]
