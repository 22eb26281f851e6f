"""An object's labels and those of its pods, as the cluster is going to have them."""

from typing import Any, NamedTuple

from gitops.manifest.objects import Body, FieldPath, mapping_at
from gitops.manifest.schema import served_scope
from gitops.policy.workloads import JOB, POD, WORKLOADS, Kind, pod_templates

NAMESPACE: Kind = ("", "Namespace")

_LABELS = ("metadata", "labels")
_INHERIT_FROM_TEMPLATE = (JOB, ("", "ReplicationController"))


class Block(NamedTuple):
    path: FieldPath
    labels: Any  # as written, which need not be a mapping
    added: tuple[str, ...] = ()  # by a controller, with values that cannot be foreseen
    template: Body | None = None


def placed(body: Body, kind: Kind, default_namespace: str) -> Body:
    """With the namespace that the server gives it. Of an unknown kind's scope, the object knows best."""
    metadata = mapping_at(body, "metadata")
    namespaced = kind in WORKLOADS or served_scope(*kind)
    written = metadata.get("namespace") or ""
    namespace = written if namespaced is None else (written or default_namespace) if namespaced else ""
    return {**body, "metadata": {**metadata, "namespace": namespace}}


def own_block(body: Body, kind: Kind) -> Block:
    labels = body["metadata"].get("labels")
    if kind == NAMESPACE and isinstance(labels, dict | None):
        labels = {**(labels or {}), "kubernetes.io/metadata.name": body["metadata"].get("name")}
    elif kind in _INHERIT_FROM_TEMPLATE and not labels:
        labels = mapping_at(body, "spec", "template", *_LABELS)
    return Block(_LABELS, labels)


def pod_blocks(body: Body, kind: Kind) -> list[Block]:
    if kind == POD:
        return [own_block(body, kind)]
    return [
        Block((*path, *_LABELS), mapping_at(template, "metadata").get("labels"), _added(body, kind), template)
        for path, template in pod_templates(body).items()
    ]


def pod_of(workload: Body, template: Body) -> Body:
    """A Pod that it would make, under its own name."""
    identity = {key: workload["metadata"].get(key) for key in ("name", "namespace")}
    metadata = mapping_at(template, "metadata") | identity
    return {"apiVersion": "v1", "kind": POD[1], "metadata": metadata, "spec": template.get("spec")}


def _added(body: Body, kind: Kind) -> tuple[str, ...]:
    job = mapping_at(body, "spec") if kind == JOB else mapping_at(body, "spec", "jobTemplate", "spec")
    added = () if job.get("manualSelector") else WORKLOADS[kind].added_labels
    is_indexed = job.get("completionMode") == "Indexed"
    return (*added, "batch.kubernetes.io/job-completion-index") if is_indexed else added
