"""The values of objects that run no pods and hold no data."""

from gitops.chart.values import Field, Values, camel, mappings
from gitops.manifest.objects import Body, mapping_at

_ANNOTATIONS = [Field("annotations", "stringMap", {})]
_STORAGE_CLASS = [Field("storageClassName", "string", None, "storageClass")]
_SPECS = {
    ("", "Service"): [
        Field("type", "serviceType", "ClusterIP"),
        Field("ports", "ports", []),
        Field("loadBalancerSourceRanges", "stringList", []),
    ],
    ("networking.k8s.io", "Ingress"): [
        Field("ingressClassName", "string", "", "className"),
        Field("rules", "objects", []),
        Field("tls", "objects", []),
    ],
    ("autoscaling", "HorizontalPodAutoscaler"): [
        Field("minReplicas", "count"),
        Field("maxReplicas", "count"),
    ],
    ("policy", "PodDisruptionBudget"): [Field("minAvailable", "amount"), Field("maxUnavailable", "amount")],
    ("cert-manager.io", "Certificate"): [
        Field("issuerRef", "issuer", {}),
        Field("duration", "string", ""),
        Field("renewBefore", "string", ""),
    ],
}
_ANNOTATED = {("", "Service"), ("", "ServiceAccount"), ("networking.k8s.io", "Ingress")}
_WEBHOOK = [Field("failurePolicy", "failurePolicy"), Field("timeoutSeconds", "count")]


def expose_fields(body: Body, group: str, kind: str, values: Values) -> None:
    if spec := mapping_at(body, "spec"):
        values.expose(spec, _SPECS.get((group, kind), ()))
        if (group, kind) == ("", "PersistentVolumeClaim"):
            _expose_claim(spec, values)
    if (group, kind) in _ANNOTATED:
        own = values.group("serviceAccount") if kind == "ServiceAccount" else values
        own.expose(body["metadata"], _ANNOTATIONS)
    if group == "admissionregistration.k8s.io":
        webhooks = mappings(body.get("webhooks"))
        for webhook in webhooks:
            own = values if len(webhooks) == 1 else values.group(camel(str(webhook.get("name"))))
            own.expose(webhook, _WEBHOOK)
            if client := mapping_at(webhook, "clientConfig"):
                own.expose(client, [Field("caBundle", "string", "")])


def expose_claim_templates(spec: Body, values: Values) -> None:
    claims = [claim for claim in mappings(spec.get("volumeClaimTemplates")) if mapping_at(claim, "spec")]
    if claims:
        group = values.group("volumeClaims")
        for claim in claims:
            _expose_claim(claim["spec"], group.group(camel(str(mapping_at(claim, "metadata").get("name")))))


def _expose_claim(spec: Body, values: Values) -> None:
    values.expose(spec, _STORAGE_CLASS)
    for field, name in (("requests", "storageRequest"), ("limits", "storageLimit")):
        amounts = mapping_at(spec, "resources", field)
        if "storage" in amounts:
            values.expose(amounts, [Field("storage", "amount", None, name)])
