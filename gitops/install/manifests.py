"""The objects of one instance. `deploy/` is generated from these."""

from functools import partial

from gitops.config.settings import ReconcilerConfig
from gitops.install.parts import (
    container,
    deployment_spec,
    part_of,
    pod_labels,
    workload_name,
)
from gitops.install.webhook import webhook_manifests
from gitops.manifest.objects import Body
from gitops.process.settings_watch import KEY
from gitops.sync.applying.stages import RBAC
from gitops.sync.instance import Instance

CACHE_FOLDER = "/var/cache/gitops"


def manifests(instance: Instance, config: ReconcilerConfig, document: str) -> list[Body]:
    """In the order in which to apply them. `document` is the text of `config`."""
    ours, pods = partial(part_of, instance), pod_labels(instance, "reconciler")
    here: Body = {"namespace": instance.namespace, "name": workload_name(instance)}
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
        ours("apps/v1", "Deployment", here | {"labels": pods}, spec=_deployment(instance, config, pods)),
        *(webhook_manifests(instance, config) if config.components.webhook.enable else ()),
    ]


def _deployment(instance: Instance, config: ReconcilerConfig, labels: dict[str, str]) -> Body:
    component = config.components.reconciler
    reconciler = container(
        component,
        "http",
        config.http.port,
        name="reconciler",
        args=["run", "--configmap", str(instance)],
        env=[{"name": "GITOPS_CACHE_DIR", "value": CACHE_FOLDER}],
        volumeMounts=[{"name": "cache", "mountPath": CACHE_FOLDER}, {"name": "tmp", "mountPath": "/tmp"}],
    )
    volumes = [
        {"name": "cache", "emptyDir": {}},
        # Keys pass through here on their way to ssh and gpg, and must reach no disk.
        {"name": "tmp", "emptyDir": {"medium": "Memory", "sizeLimit": "256Mi"}},
    ]
    account = workload_name(instance)
    return deployment_spec(
        config, component, labels, serviceAccountName=account, containers=[reconciler], volumes=volumes
    )
