"""The objects of the admission webhook."""

from functools import partial

from msgspec.structs import replace

from gitops.config.components import Image
from gitops.config.settings import ReconcilerConfig
from gitops.install.parts import (
    container,
    deployment_spec,
    part_of,
    pod_labels,
    workload_name,
)
from gitops.install.webhook_rules import webhooks
from gitops.manifest.objects import Body
from gitops.sync.applying.stages import RBAC
from gitops.sync.instance import Instance

CERT_MANAGER = "cert-manager.io/v1"
CONTAINER_PORT = 8443
SERVICE_PORT = 443
TLS_FOLDER = "/etc/gitops/tls"
# A pod that stops goes on answering until the API server has heard that it left the Service.
LINGER_SECONDS = 5


def webhook_manifests(instance: Instance, config: ReconcilerConfig) -> list[Body]:
    """In the order in which to apply them. It may read its ConfigMap, and nothing else."""
    ours, pods = partial(part_of, instance), pod_labels(instance, "webhook")
    name = f"{workload_name(instance)}-webhook"
    here: Body = {"namespace": instance.namespace, "name": name}
    read = {
        "apiGroups": [""],
        "resources": ["configmaps"],
        "resourceNames": [instance.name],
        "verbs": ["get"],
    }
    port = {"name": "https", "port": SERVICE_PORT, "targetPort": "https"}
    budget = {"maxUnavailable": 1, "selector": {"matchLabels": pods}}
    injected = {"cert-manager.io/inject-ca-from": f"{instance.namespace}/{name}"}
    client = {"service": here | {"path": "/validate", "port": SERVICE_PORT}}
    return [
        ours("v1", "ServiceAccount", here),
        ours(f"{RBAC}/v1", "Role", here, rules=[read]),
        ours(
            f"{RBAC}/v1",
            "RoleBinding",
            here,
            roleRef={"apiGroup": RBAC, "kind": "Role", "name": name},
            subjects=[{"kind": "ServiceAccount", **here}],
        ),
        *_certificates(instance, name),
        ours("v1", "Service", here | {"labels": pods}, spec={"selector": pods, "ports": [port]}),
        ours(
            "apps/v1", "Deployment", here | {"labels": pods}, spec=_deployment(instance, config, name, pods)
        ),
        ours("policy/v1", "PodDisruptionBudget", here, spec=budget),
        ours(
            "admissionregistration.k8s.io/v1",
            "ValidatingWebhookConfiguration",
            {"name": f"{name}.{instance.namespace}", "annotations": injected},
            webhooks=webhooks(config, instance.namespace, client),
        ),
    ]


def _certificates(instance: Instance, name: str) -> list[Body]:
    """Under an authority that lasts, the old certificate and the new are both trusted during a renewal."""

    def made(kind: str, own_name: str, **spec: object) -> Body:
        return part_of(
            instance, CERT_MANAGER, kind, {"namespace": instance.namespace, "name": own_name}, spec=spec
        )

    root, authority = f"{name}-root", f"{name}-ca"
    return [
        made("Issuer", root, selfSigned={}),
        made(
            "Certificate",
            authority,
            isCA=True,
            commonName="gitops webhook authority",
            duration="87600h",
            secretName=authority,
            privateKey={"algorithm": "ECDSA", "rotationPolicy": "Never"},
            issuerRef={"kind": "Issuer", "name": root},
        ),
        made("Issuer", authority, ca={"secretName": authority}),
        made(
            "Certificate",
            name,
            dnsNames=[f"{name}.{instance.namespace}.svc"],
            secretName=f"{name}-tls",
            privateKey={"algorithm": "ECDSA", "rotationPolicy": "Always"},
            issuerRef={"kind": "Issuer", "name": authority},
        ),
    ]


def _deployment(instance: Instance, config: ReconcilerConfig, name: str, labels: dict[str, str]) -> Body:
    component = config.components.webhook
    if component.image == Image():
        component = replace(component, image=config.components.reconciler.image)
    files = ("--tls-cert", f"{TLS_FOLDER}/tls.crt", "--tls-key", f"{TLS_FOLDER}/tls.key")
    webhook = container(
        component,
        "https",
        CONTAINER_PORT,
        name="webhook",
        args=["webhook", "--configmap", str(instance), *files, "--port", str(CONTAINER_PORT)],
        lifecycle={"preStop": {"sleep": {"seconds": LINGER_SECONDS}}},
        volumeMounts=[{"name": "tls", "mountPath": TLS_FOLDER, "readOnly": True}],
    )
    volumes = [{"name": "tls", "secret": {"secretName": f"{name}-tls", "defaultMode": 0o440}}]
    return deployment_spec(
        config, component, labels, serviceAccountName=name, containers=[webhook], volumes=volumes
    )
