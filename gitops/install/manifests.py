"""The objects of one instance. `deploy/` is generated from these."""

from gitops.config.components import Component, Resources, quantity_text
from gitops.config.settings import ReconcilerConfig
from gitops.install.validation import KEY
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Body
from gitops.sync.instance import Instance
from gitops.sync.pruning.vital import PART_OF
from gitops.sync.stages import RBAC

USER_ID = 65532  # The image has a passwd entry for it, without which ssh does not start.
CACHE_FOLDER = "/var/cache/gitops"
# A Service's name has 63 characters at most, and further components add to ours.
MAX_INSTANCE_LENGTH = 40


def workload_name(instance: Instance) -> str:
    """Of the Deployment, its Service and its ServiceAccount."""
    if "." in instance.name or len(instance.name) > MAX_INSTANCE_LENGTH:
        raise GitopsError(
            f"an installed instance cannot be called {instance.name!r}, since a Service is named after it",
            hint=f"use up to {MAX_INSTANCE_LENGTH} lower-case letters, digits and inner dashes",
        )
    return "gitops" if instance.name == "default" else f"gitops-{instance.name}"


def manifests(instance: Instance, config: ReconcilerConfig, document: str) -> list[Body]:
    """In the order in which to apply them. `document` is the text of `config`."""
    name = workload_name(instance)
    pods = {
        "app.kubernetes.io/name": "gitops",
        "app.kubernetes.io/instance": instance.name,
        "app.kubernetes.io/component": "reconciler",
    }

    def ours(api_version: str, kind: str, metadata: Body, **fields: object) -> Body:
        labels = {PART_OF: instance.name, **metadata.get("labels", {})}
        return {"apiVersion": api_version, "kind": kind, "metadata": metadata | {"labels": labels}, **fields}

    here = {"namespace": instance.namespace, "name": name}
    restricted = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
    port = {"name": "http", "port": 8080, "targetPort": "http"}
    return [
        ours("v1", "Namespace", {"name": instance.namespace, "labels": restricted}),
        ours("v1", "ServiceAccount", here),
        ours(
            f"{RBAC}/v1",
            "ClusterRoleBinding",
            # Neither name can hold a colon, so no two instances share this one.
            {"name": f"gitops:{instance.namespace}:{instance.name}"},
            roleRef={"apiGroup": RBAC, "kind": "ClusterRole", "name": "cluster-admin"},
            subjects=[{"kind": "ServiceAccount", **here}],
        ),
        ours("v1", "ConfigMap", here | {"name": instance.name}, data={KEY: document}),
        ours("v1", "Service", here | {"labels": pods}, spec={"selector": pods, "ports": [port]}),
        ours(
            "apps/v1",
            "Deployment",
            here | {"labels": pods},
            spec={
                "replicas": config.components.reconciler.replicas,
                "selector": {"matchLabels": pods},
                "template": {"metadata": {"labels": pods}, "spec": _pod(instance, config, pods)},
            },
        ),
    ]


def _pod(instance: Instance, config: ReconcilerConfig, labels: dict[str, str]) -> Body:
    secrets = dict.fromkeys(config.pull_secret_names)
    apart = {
        "maxSkew": 1,
        "topologyKey": "kubernetes.io/hostname",
        "whenUnsatisfiable": "ScheduleAnyway",
        "labelSelector": {"matchLabels": labels},
    }
    return {
        "serviceAccountName": workload_name(instance),
        **({"imagePullSecrets": [{"name": name} for name in secrets]} if secrets else {}),
        # The Service's variables would start with GITOPS_, as our own do.
        "enableServiceLinks": False,
        "nodeSelector": {"kubernetes.io/os": "linux"},
        "topologySpreadConstraints": [apart],
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": USER_ID,
            "runAsGroup": USER_ID,
            "fsGroup": USER_ID,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "containers": [_container(instance, config.components.reconciler, config.http.port)],
        "volumes": [
            {"name": "cache", "emptyDir": {}},
            # Keys pass through here on their way to ssh and gpg, and must reach no disk.
            {"name": "tmp", "emptyDir": {"medium": "Memory", "sizeLimit": "256Mi"}},
        ],
    }


def _container(instance: Instance, component: Component, port: int) -> Body:
    def probe(path: str, **timing: int) -> Body:
        return {"httpGet": {"path": path, "port": "http"}, "timeoutSeconds": 5, **timing}

    resources = {"requests": _amounts(component.request), "limits": _amounts(component.limit)}
    return {
        "name": "reconciler",
        "image": str(component.image),
        "args": ["run", "--configmap", str(instance)],
        "env": [{"name": "GITOPS_CACHE_DIR", "value": CACHE_FOLDER}],
        "ports": [{"name": "http", "containerPort": port}],
        "startupProbe": probe("/healthz", periodSeconds=2, failureThreshold=90),
        "livenessProbe": probe("/healthz", periodSeconds=20),
        "readinessProbe": probe("/readyz", periodSeconds=5),
        "resources": {name: amounts for name, amounts in resources.items() if amounts},
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "volumeMounts": [{"name": "cache", "mountPath": CACHE_FOLDER}, {"name": "tmp", "mountPath": "/tmp"}],
    }


def _amounts(resources: Resources) -> dict[str, str]:
    amounts = {"cpu": quantity_text(resources.cpu), "memory": quantity_text(resources.mem)}
    return {name: amount for name, amount in amounts.items() if amount}
