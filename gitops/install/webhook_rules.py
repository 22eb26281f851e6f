"""Which requests the API server sends to the webhook."""

import json
from collections import defaultdict

from gitops.config.settings import ReconcilerConfig
from gitops.manifest.objects import Body
from gitops.policy.aim import named_kinds
from gitops.policy.workloads import POD, WORKLOADS

TIMEOUT_SECONDS = 5

# So that a pod can report its status and be deleted even while the webhook is down.
_POD_LABELS_CHANGE = (
    "request.kind.kind != 'Pod' || oldObject == null"
    " || object.metadata.?labels.orValue({}) != oldObject.metadata.?labels.orValue({})"
)


def webhooks(config: ReconcilerConfig, own_namespace: str, client: Body) -> list[Body]:
    """One for pods and workloads, and one for the other kinds that rules name, if there are any."""
    settings = config.components.webhook
    # Without its own, it would keep its pods from starting again.
    excluded = list(dict.fromkeys(["kube-system", own_namespace, *settings.exclude_namespaces]))
    outside = {"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": excluded}

    def webhook(name: str, resources: dict[str, list[str]], condition: str) -> Body:
        return {
            "name": f"{name}.labels.gitops",
            "admissionReviewVersions": ["v1"],
            "clientConfig": client,
            "sideEffects": "None",
            "failurePolicy": settings.failure_policy,
            "timeoutSeconds": TIMEOUT_SECONDS,
            "namespaceSelector": {"matchExpressions": [outside]},
            "matchConditions": [{"name": "may-lack-a-label", "expression": condition}],
            "rules": [
                {
                    "operations": ["CREATE", "UPDATE"],
                    "apiGroups": [group],
                    "apiVersions": ["*"],
                    "resources": plurals,
                    "scope": "*",
                }
                for group, plurals in resources.items()
            ],
        }

    workloads: dict[str, list[str]] = defaultdict(list, {"": ["pods", "pods/status"]})
    for (group, _), workload in WORKLOADS.items():
        workloads[group].append(workload.plural)
    entries = [webhook("workloads", workloads, _POD_LABELS_CHANGE)]
    if kinds := sorted(
        {kind for rule in config.policy.rules for kind in named_kinds(rule.resource_matchers)}
    ):
        # By kind, since a resource's name cannot be told from its kind without asking the cluster.
        known = json.dumps([f"{group}/{kind}" for group, kind in (POD, *WORKLOADS)])
        condition = (
            f"request.kind.kind in {json.dumps(kinds)}"
            f" && !(request.kind.group + '/' + request.kind.kind in {known})"
        )
        entries.append(webhook("others", {"*": ["*"]}, condition))
    return entries
