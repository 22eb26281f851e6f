"""The order in which a unit's objects are applied. Those of one stage go at the same time."""

from enum import IntEnum, auto

from gitops.manifest.objects import ObjectId

CRD = ("apiextensions.k8s.io", "CustomResourceDefinition")
NAMESPACE = ("", "Namespace")
RBAC = "rbac.authorization.k8s.io"
# To delete one of these deletes what it holds.
CASCADES = frozenset({CRD, NAMESPACE, ("", "PersistentVolume"), ("", "PersistentVolumeClaim")})
_ADMISSION = "admissionregistration.k8s.io"


class Stage(IntEnum):
    DEFINITIONS = auto()
    CLASSES = auto()
    PREREQUISITES = auto()
    BINDINGS = auto()  # The server checks a binding against its role.
    WORKLOADS = auto()  # and every kind that is not named here
    WEBHOOKS = auto()  # Until its workload runs, a webhook refuses everything that it covers.


_STAGES = {
    CRD: Stage.DEFINITIONS,
    NAMESPACE: Stage.DEFINITIONS,
    (RBAC, "ClusterRole"): Stage.DEFINITIONS,
    ("", "ConfigMap"): Stage.PREREQUISITES,
    ("", "LimitRange"): Stage.PREREQUISITES,
    ("", "ResourceQuota"): Stage.PREREQUISITES,
    ("", "Service"): Stage.PREREQUISITES,
    ("", "ServiceAccount"): Stage.PREREQUISITES,
    (RBAC, "Role"): Stage.PREREQUISITES,
    # A token's Secret is deleted when it comes before its ServiceAccount.
    ("", "Secret"): Stage.BINDINGS,
    (RBAC, "ClusterRoleBinding"): Stage.BINDINGS,
    (RBAC, "RoleBinding"): Stage.BINDINGS,
    (_ADMISSION, "MutatingWebhookConfiguration"): Stage.WEBHOOKS,
    (_ADMISSION, "ValidatingWebhookConfiguration"): Stage.WEBHOOKS,
}


def kind_of(target: ObjectId) -> tuple[str, str]:
    return target.group, target.kind


def stage_of(target: ObjectId) -> Stage:
    return _STAGES.get(kind_of(target), Stage.CLASSES if target.kind.endswith("Class") else Stage.WORKLOADS)


def kind_id(group: str, kind: str) -> ObjectId:
    """Stands for a whole kind, among the things that an object needs or provides."""
    return ObjectId(group, kind, "", "")


def containers_of(target: ObjectId) -> tuple[ObjectId, ObjectId]:
    """Its namespace and its kind, without which it cannot exist."""
    return ObjectId(*NAMESPACE, "", target.namespace), kind_id(target.group, target.kind)
