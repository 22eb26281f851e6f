"""Where Kubernetes' own kinds keep labels, images and names of other objects, as far as kustomize knows.

The gaps, such as the service account of a ReplicaSet, are kustomize's too, and the output depends on them.
"""

from gitops.kustomize.tables.field_specs import FieldSpec, FieldTable, Type

_RBAC = "rbac.authorization.k8s.io"
_ADMISSION = "admissionregistration.k8s.io"

_POD_SPECS = {
    "Pod": "spec",
    "PodTemplate": "template/spec",
    "CronJob": "spec/jobTemplate/spec/template/spec",
}
_WORKLOADS = "Pod Deployment StatefulSet DaemonSet Job CronJob"


def _type(text: str) -> Type:
    """From `Kind`, `Kind.group` or `Kind:version`; `*` is every kind."""
    name, _, version = text.partition(":")
    kind, _, group = name.partition(".")
    return Type(group, version, kind.strip("*"))


def _rows(types: str, *paths: str, create: bool = False) -> list[FieldSpec]:
    return [FieldSpec(path, owner, create) for owner in map(_type, types.split()) for path in paths]


def _in_pods(types: str, *paths: str) -> list[FieldSpec]:
    """Rows for paths inside the pod spec of each type."""
    return [
        FieldSpec(f"{_POD_SPECS.get(row.type.kind, 'spec/template/spec')}/{row.path}", row.type)
        for row in _rows(types, *paths)
    ]


def _in_containers(*paths: str) -> list[str]:
    return [f"{field}/{path}" for field in ("containers", "initContainers") for path in paths]


def _metadata(field: str, stateful_set: str) -> list[FieldSpec]:
    templated = f"ReplicationController:v1 Deployment ReplicaSet DaemonSet {stateful_set} Job.batch"
    in_cron_job = (f"spec/jobTemplate/metadata/{field}", f"spec/jobTemplate/spec/template/metadata/{field}")
    return [
        *_rows(templated, f"spec/template/metadata/{field}", create=True),
        *_rows("CronJob.batch", *in_cron_job, create=True),
        *_rows("*", f"metadata/{field}", create=True),
    ]


def _naming(target: str, *rows: FieldSpec) -> list[FieldSpec]:
    named = _type(target)
    return [FieldSpec(row.path, row.type, target=named) for row in rows]


_TEMPLATE_LABELS = [
    *_rows("StatefulSet.apps", "spec/volumeClaimTemplates[]/metadata/labels", create=True),
    *_metadata("labels", "StatefulSet.apps"),
]
_SCHEDULING_TERMS = [
    "topologySpreadConstraints",
    *(
        f"affinity/{affinity}/{term}"
        for affinity in ("podAffinity", "podAntiAffinity")
        for term in (
            "preferredDuringSchedulingIgnoredDuringExecution/podAffinityTerm",
            "requiredDuringSchedulingIgnoredDuringExecution",
        )
    ),
]
_SELECTORS = [
    *_rows("Service:v1 ReplicationController:v1", "spec/selector", create=True),
    *_rows("Deployment ReplicaSet DaemonSet StatefulSet.apps", "spec/selector/matchLabels", create=True),
    *_rows("Job.batch PodDisruptionBudget.policy", "spec/selector/matchLabels"),
    *_rows("CronJob.batch", "spec/jobTemplate/spec/selector/matchLabels"),
    *_in_pods(
        "Deployment.apps StatefulSet.apps",
        *(f"{term}/labelSelector/matchLabels" for term in _SCHEDULING_TERMS),
    ),
    *_rows(
        "NetworkPolicy.networking.k8s.io",
        *(f"{peer}/podSelector/matchLabels" for peer in ("spec", "spec/ingress/from", "spec/egress/to")),
    ),
]

_CONFIG_READERS = "Pod:v1 PodTemplate Deployment ReplicaSet StatefulSet DaemonSet Job CronJob"
_SCHEDULED = f"{_WORKLOADS} ReplicationController"
_SCALER = _rows("HorizontalPodAutoscaler", "spec/scaleTargetRef/name")
_BINDINGS = f"RoleBinding.{_RBAC} ClusterRoleBinding.{_RBAC}"
_INGRESS_NOTE = r"metadata/annotations/{}ingress.kubernetes.io\/{}"

# In the legacy order of the kinds named, which settles a field that can name several kinds.
_NAME_REFERENCES = [
    *_naming(
        "StorageClass.storage.k8s.io:v1",
        *_rows("PersistentVolume PersistentVolumeClaim", "spec/storageClassName"),
        *_rows("StatefulSet", "spec/volumeClaimTemplates/spec/storageClassName"),
    ),
    *_naming("ServiceAccount:v1", *_rows(_BINDINGS, "subjects"), *_in_pods(_SCHEDULED, "serviceAccountName")),
    *_naming(f"Role.{_RBAC}", *_rows(f"RoleBinding.{_RBAC}", "roleRef/name")),
    *_naming(f"ClusterRole.{_RBAC}", *_rows(_BINDINGS, "roleRef/name")),
    *_naming(
        "ConfigMap:v1",
        *_in_pods(
            _CONFIG_READERS,
            *_in_containers("env/valueFrom/configMapKeyRef/name", "envFrom/configMapRef/name"),
            "volumes/configMap/name",
            "volumes/projected/sources/configMap/name",
        ),
        *_rows("Node", "spec/configSource/configMap"),
        *_rows("Role ClusterRole", "rules/resourceNames"),
        *_rows("Ingress", _INGRESS_NOTE.format("nginx.", "fastcgi-params-configmap")),
    ),
    *_naming(
        "Secret:v1",
        *_in_pods(
            _CONFIG_READERS,
            *_in_containers("env/valueFrom/secretKeyRef/name", "envFrom/secretRef/name"),
            "volumes/secret/secretName",
            "volumes/projected/sources/secret/name",
            "imagePullSecrets/name",
        ),
        *_in_pods("Service.serving.knative.dev:v1", "containers/env/valueFrom/secretKeyRef/name"),
        *_rows(
            "Ingress",
            "spec/tls/secretName",
            _INGRESS_NOTE.format("", "auth-secret"),
            _INGRESS_NOTE.format("nginx.", "auth-secret"),
            _INGRESS_NOTE.format("nginx.", "auth-tls-secret"),
        ),
        *_rows("ServiceAccount", "imagePullSecrets/name"),
        *_rows(
            "StorageClass",
            *(
                f"parameters/{key}"
                for key in ("secretName", "adminSecretName", "userSecretName", "secretRef")
            ),
        ),
        *_rows("Role ClusterRole", "rules/resourceNames"),
        *_rows("PersistentVolume", "spec/azureFile/secretName"),
    ),
    *_naming(
        "Service:v1",
        *_rows("StatefulSet.apps", "spec/serviceName"),
        *_rows("Ingress", "spec/backend/serviceName", "spec/rules/http/paths/backend/serviceName"),
        *_rows("Ingress", "spec/defaultBackend/service/name", "spec/rules/http/paths/backend/service/name"),
        *_rows("APIService.apiregistration.k8s.io", "spec/service/name"),
        *_rows(
            f"MutatingWebhookConfiguration.{_ADMISSION} ValidatingWebhookConfiguration.{_ADMISSION}",
            "webhooks/clientConfig/service",
        ),
    ),
    *_naming("PriorityClass.scheduling.k8s.io:v1", *_in_pods(_SCHEDULED, "priorityClassName")),
    *_naming(
        "PersistentVolume:v1",
        *_rows("PersistentVolumeClaim", "spec/volumeName"),
        *_rows("ClusterRole", "rules/resourceNames"),
    ),
    *_naming("PersistentVolumeClaim:v1", *_in_pods(_SCHEDULED, "volumes/persistentVolumeClaim/claimName")),
    *_naming("Deployment", *_SCALER),
    *_naming("StatefulSet", *_SCALER),
    *_naming(
        f"ValidatingAdmissionPolicy.{_ADMISSION}",
        *_rows(f"ValidatingAdmissionPolicyBinding.{_ADMISSION}", "spec/policyName"),
    ),
    *_naming("ReplicaSet", *_SCALER),
    *_naming("ReplicationController", *_SCALER),
]

_VARIABLES = [
    *_in_pods(
        f"{_WORKLOADS} ReplicaSet", *_in_containers("args", "command", "env/value", "volumeMounts/mountPath")
    ),
    *_in_pods("Pod Deployment DaemonSet Job ReplicaSet", "volumes/nfs/server"),
    *_rows("CronJob", "spec/jobTemplate/spec/template/volumes/nfs/server"),
    *_rows("StatefulSet", "spec/volumeClaimTemplates/spec/nfs/server"),
    *_rows("PersistentVolume", "spec/nfs/server"),
    *_rows("Deployment", "spec/template/metadata/annotations"),
    *_rows("Ingress", "spec/rules/host", "spec/tls/hosts", "spec/tls/secretName"),
    *_rows("Service", "spec/ports/port", "spec/ports/targetPort"),
    *_rows("*", "metadata/labels", "metadata/annotations"),
]

_IMAGES = [
    f"{pod}/{path}"
    for pod in ("spec", "spec/template/spec")
    for path in ("containers[]/image", "initContainers[]/image", "volumes[]/image/reference")
]

# By the names that a file under `configurations` uses.
DEFAULT_FIELDS = {
    "namePrefix": FieldTable(_rows("*", "metadata/name")),
    "nameSuffix": FieldTable(_rows("*", "metadata/name")),
    "namespace": FieldTable(
        _rows("Namespace", "metadata/name", create=True)
        + _rows("APIService.apiregistration.k8s.io", "spec/service/namespace", create=True)
        + _rows(
            "CustomResourceDefinition.apiextensions.k8s.io",
            "spec/conversion/webhook/clientConfig/service/namespace",
        )
    ),
    "commonLabels": FieldTable(_SELECTORS + _TEMPLATE_LABELS),
    "labels": FieldTable(),
    "templateLabels": FieldTable(_TEMPLATE_LABELS),
    "commonAnnotations": FieldTable(_metadata("annotations", "StatefulSet")),
    "nameReference": FieldTable(_NAME_REFERENCES),
    "varReference": FieldTable(_VARIABLES),
    "images": FieldTable(_rows("*", *_IMAGES, create=True)),
    "replicas": FieldTable(
        _rows("Deployment ReplicaSet ReplicationController StatefulSet", "spec/replicas", create=True)
    ),
}
