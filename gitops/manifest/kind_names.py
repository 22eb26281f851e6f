"""The ways in which kubectl's users write a kind: `Deployment`, `deployments.apps`, `deploy`."""

from gitops.manifest.objects import ObjectId

_SHORT_NAMES = {
    "cj": "CronJob",
    "cm": "ConfigMap",
    "crd": "CustomResourceDefinition",
    "crds": "CustomResourceDefinition",
    "deploy": "Deployment",
    "ds": "DaemonSet",
    "gitrepo": "GitRepository",
    "helmrepo": "HelmRepository",
    "hpa": "HorizontalPodAutoscaler",
    "hr": "HelmRelease",
    "ing": "Ingress",
    "ks": "Kustomization",
    "limits": "LimitRange",
    "netpol": "NetworkPolicy",
    "ns": "Namespace",
    "ocirepo": "OCIRepository",
    "pc": "PriorityClass",
    "pdb": "PodDisruptionBudget",
    "po": "Pod",
    "pv": "PersistentVolume",
    "pvc": "PersistentVolumeClaim",
    "quota": "ResourceQuota",
    "rs": "ReplicaSet",
    "sa": "ServiceAccount",
    "sc": "StorageClass",
    "sts": "StatefulSet",
    "svc": "Service",
}


def names_kind(written: str, target: ObjectId) -> bool:
    """Only a server knows a kind's plural, so each regular English one is accepted."""
    word, _, group = written.lower().partition(".")
    kind = target.kind.lower()
    spellings = (kind, f"{kind}s", f"{kind}es", f"{kind.removesuffix('y')}ies")
    return group in ("", target.group) and (word in spellings or _SHORT_NAMES.get(word) == target.kind)
