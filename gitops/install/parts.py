"""What the objects of all components have in common."""

from gitops.config.components import Component, Resources, quantity_text
from gitops.config.settings import ReconcilerConfig
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Body
from gitops.sync.instance import Instance
from gitops.sync.pruning.vital import PART_OF

USER_ID = 65532  # The image has a passwd entry for it, without which ssh does not start.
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


def part_of(instance: Instance, api_version: str, kind: str, metadata: Body, **fields: object) -> Body:
    labels = {PART_OF: instance.name, **metadata.get("labels", {})}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata | {"labels": labels}, **fields}


def pod_labels(instance: Instance, component: str) -> dict[str, str]:
    return {
        "app.kubernetes.io/name": "gitops",
        "app.kubernetes.io/instance": instance.name,
        "app.kubernetes.io/component": component,
    }


def deployment_spec(
    config: ReconcilerConfig, component: Component, labels: dict[str, str], **pod: object
) -> Body:
    secrets = dict.fromkeys(config.pull_secret_names)
    apart = {
        "maxSkew": 1,
        "topologyKey": "kubernetes.io/hostname",
        "whenUnsatisfiable": "ScheduleAnyway",
        "labelSelector": {"matchLabels": labels},
    }
    spec = {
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
        **pod,
    }
    return {
        "replicas": component.replicas,
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": spec},
    }


def container(component: Component, scheme: str, port: int, **fields: object) -> Body:
    """The port is named after its `scheme`, http or https."""

    def probe(path: str, **timing: int) -> Body:
        request = {"path": path, "port": scheme} | ({"scheme": "HTTPS"} if scheme == "https" else {})
        return {"httpGet": request, "timeoutSeconds": 5, **timing}

    resources = {"requests": _amounts(component.request), "limits": _amounts(component.limit)}
    return {
        "image": str(component.image),
        "ports": [{"name": scheme, "containerPort": port}],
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
        **fields,
    }


def _amounts(resources: Resources) -> dict[str, str]:
    amounts = {"cpu": quantity_text(resources.cpu), "memory": quantity_text(resources.mem)}
    return {name: amount for name, amount in amounts.items() if amount}
