"""The kinds that make pods: where their templates are, and which labels the pods get unasked."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from gitops.manifest.objects import Body, FieldPath, mapping_at, split_api_version

Kind = tuple[str, str]  # group and kind

POD: Kind = ("", "Pod")
JOB: Kind = ("batch", "Job")

_TEMPLATE = ("spec.template",)
_REVISION = "controller-revision-hash"
_OF_JOBS = (
    "job-name",
    "controller-uid",
    "batch.kubernetes.io/job-name",
    "batch.kubernetes.io/controller-uid",
)
_OF_STATEFUL_SETS = (_REVISION, "statefulset.kubernetes.io/pod-name", "apps.kubernetes.io/pod-index")


class Workload(NamedTuple):
    plural: str
    templates: tuple[str, ...] = _TEMPLATE  # `*` is each item of a list
    added_labels: tuple[str, ...] = ()


WORKLOADS: dict[Kind, Workload] = {
    ("", "PodTemplate"): Workload("podtemplates", ("template",)),
    ("", "ReplicationController"): Workload("replicationcontrollers"),
    ("apps", "DaemonSet"): Workload("daemonsets", _TEMPLATE, (_REVISION, "pod-template-generation")),
    ("apps", "Deployment"): Workload("deployments", _TEMPLATE, ("pod-template-hash",)),
    ("apps", "ReplicaSet"): Workload("replicasets"),
    ("apps", "StatefulSet"): Workload("statefulsets", _TEMPLATE, _OF_STATEFUL_SETS),
    ("batch", "CronJob"): Workload("cronjobs", ("spec.jobTemplate.spec.template",), _OF_JOBS),
    JOB: Workload("jobs", _TEMPLATE, _OF_JOBS),
    ("apps.kruise.io", "BroadcastJob"): Workload("broadcastjobs"),
    ("apps.kruise.io", "CloneSet"): Workload("clonesets"),
    ("apps.kruise.io", "DaemonSet"): Workload("daemonsets"),
    ("apps.kruise.io", "StatefulSet"): Workload("statefulsets"),
    ("apps.openshift.io", "DeploymentConfig"): Workload("deploymentconfigs"),
    ("argoproj.io", "Rollout"): Workload("rollouts", _TEMPLATE, ("rollouts-pod-template-hash",)),
    ("batch.volcano.sh", "Job"): Workload("jobs", ("spec.tasks.*.template",)),
    ("jobset.x-k8s.io", "JobSet"): Workload(
        "jobsets", ("spec.replicatedJobs.*.template.spec.template",), _OF_JOBS
    ),
    ("keda.sh", "ScaledJob"): Workload("scaledjobs", ("spec.jobTargetRef.template",), _OF_JOBS),
    ("leaderworkerset.x-k8s.io", "LeaderWorkerSet"): Workload(
        "leaderworkersets",
        ("spec.leaderWorkerTemplate.leaderTemplate", "spec.leaderWorkerTemplate.workerTemplate"),
        _OF_STATEFUL_SETS,
    ),
    ("ray.io", "RayCluster"): Workload(
        "rayclusters", ("spec.headGroupSpec.template", "spec.workerGroupSpecs.*.template")
    ),
    ("serving.knative.dev", "Configuration"): Workload("configurations"),
    ("serving.knative.dev", "Service"): Workload("services"),
}


def kind_of(body: Body) -> Kind:
    return split_api_version(str(body.get("apiVersion") or ""))[0], str(body.get("kind") or "")


def pod_templates(body: Body) -> dict[FieldPath, Body]:
    """Empty for an object that is no workload, and for one that borrows its template, as a Rollout can."""
    workload = WORKLOADS.get(kind_of(body))
    paths = workload.templates if workload else ()
    return {path: template for steps in paths for path, template in _found(body, steps.split("."), ())}


def controlling_workload(body: Body) -> Kind | None:
    """By the object's own word, which whoever writes it can make up."""
    owners = mapping_at(body, "metadata").get("ownerReferences")
    kinds = (
        (kind_of(one) for one in owners if mapping_at(one).get("controller"))
        if isinstance(owners, list)
        else ()
    )
    return next((kind for kind in kinds if kind in WORKLOADS), None)


def _found(node: Any, steps: list[str], path: FieldPath) -> Iterator[tuple[FieldPath, Body]]:
    if not steps:
        if isinstance(node, dict):
            yield path, node
    elif steps[0] != "*":
        yield from _found(mapping_at(node).get(steps[0]), steps[1:], (*path, steps[0]))
    elif isinstance(node, list):
        for index, item in enumerate(node):
            yield from _found(item, steps[1:], (*path, index))
