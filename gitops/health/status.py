"""Whether an object is ready, with the verdicts that Flux gets from kstatus."""

from collections.abc import Callable

from gitops.health import workloads
from gitops.health.verdict import Health, State, condition, stale_status, status_entries, verdict_of_condition
from gitops.manifest.objects import Body, mapping_at, split_api_version

__all__ = ["Health", "State", "assess", "is_ready_on_arrival"]

# Built-in kinds whose status, if they have one, says nothing of readiness.
_READY_ON_ARRIVAL = {
    "": "ConfigMap Endpoints LimitRange PersistentVolume PodTemplate ResourceQuota Secret ServiceAccount",
    "admissionregistration.k8s.io": "MutatingAdmissionPolicyBinding MutatingWebhookConfiguration"
    " ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration",
    "batch": "CronJob",
    "coordination.k8s.io": "Lease",
    "discovery.k8s.io": "EndpointSlice",
    "networking.k8s.io": "Ingress IngressClass NetworkPolicy",
    "node.k8s.io": "RuntimeClass",
    "rbac.authorization.k8s.io": "ClusterRole ClusterRoleBinding Role RoleBinding",
    "scheduling.k8s.io": "PriorityClass",
    "storage.k8s.io": "CSIDriver StorageClass VolumeAttributesClass",
}
_PASSIVE_KINDS = {(group, kind) for group, kinds in _READY_ON_ARRIVAL.items() for kind in kinds.split()}
_HELM_RELEASE = ("helm.toolkit.fluxcd.io", "HelmRelease")
_NO_STATUS: tuple[Body, ...] = ({}, {"observedGeneration": -1})  # The second is the default in Flux's CRD.


def assess(body: Body) -> Health:
    """The verdict on an object as the server returned it. A field of the wrong type counts as absent."""
    if mapping_at(body, "metadata").get("deletionTimestamp"):
        return Health(State.IN_PROGRESS, "being deleted")
    if _group_and_kind(body) == _HELM_RELEASE and mapping_at(body, "status") in _NO_STATUS:
        return Health(State.IN_PROGRESS, "has no status: is Flux's helm-controller running?")
    if stale := stale_status(body):
        return stale
    for entry in status_entries(body, "conditions"):
        if entry.get("type") in ("Reconciling", "Stalled") and entry.get("status") == "True":
            return verdict_of_condition(
                State.FAILED if entry["type"] == "Stalled" else State.IN_PROGRESS, entry
            )
    return _RULES.get(_group_and_kind(body), _by_ready_condition)(body)


def is_ready_on_arrival(body: Body) -> bool:
    """Whether applying this object from Git is all it takes, so that it need not be read back."""
    kind = _group_and_kind(body)
    return not _is_load_balancer(body) if kind == ("", "Service") else kind in _PASSIVE_KINDS


def _group_and_kind(body: Body) -> tuple[str, str]:
    return split_api_version(str(body.get("apiVersion")))[0], str(body.get("kind"))


def _is_load_balancer(body: Body) -> bool:
    return mapping_at(body, "spec").get("type") == "LoadBalancer"


def _by_ready_condition(body: Body) -> Health:
    ready = condition(body, "Ready", "True", "False", "Unknown")
    if ready and ready["status"] != "True":
        return verdict_of_condition(State.IN_PROGRESS, ready)
    return Health(State.CURRENT, "ready" if ready else "exists")


def _service(body: Body) -> Health:
    if _is_load_balancer(body) and not mapping_at(body, "spec").get("clusterIP"):
        return Health(State.IN_PROGRESS, "no cluster IP yet")
    return Health(State.CURRENT, "exists")


def _claim(body: Body) -> Health:
    if mapping_at(body, "status").get("phase") == "Bound":
        return Health(State.CURRENT, "bound")
    return Health(State.IN_PROGRESS, "not bound to a volume")


def _definition(body: Body) -> Health:
    if conflict := condition(body, "NamesAccepted", "False"):
        return verdict_of_condition(State.FAILED, conflict)
    if condition(body, "Established", "True"):
        return Health(State.CURRENT, "established")
    refusal = condition(body, "Established", "False")
    if refusal and refusal.get("reason") != "Installing":
        return verdict_of_condition(State.FAILED, refusal)
    return Health(State.IN_PROGRESS, "not established yet")


_RULES: dict[tuple[str, str], Callable[[Body], Health]] = {
    ("", "PersistentVolumeClaim"): _claim,
    ("", "Pod"): workloads.pod,
    ("", "Service"): _service,
    ("apiextensions.k8s.io", "CustomResourceDefinition"): _definition,
    ("apps", "DaemonSet"): workloads.daemon_set,
    ("apps", "Deployment"): workloads.deployment,
    ("apps", "ReplicaSet"): workloads.replica_set,
    ("apps", "StatefulSet"): workloads.stateful_set,
    ("batch", "Job"): workloads.job,
}
