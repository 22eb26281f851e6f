"""Objects and views for tests of pruning."""

import yaml

from gitops.sync.state.store import Store
from tests.support.flux import resource

BROKEN = "a: ["
ALLOW = "sync.gitops/allow-deletion"
PRUNE = "kustomize.toolkit.fluxcd.io/prune"


def verdicts(report):
    """What became of the objects that have left Git, by name."""
    changes = (change for unit in report.units for change in unit.changes)
    return {
        one.id.name: one.action for one in changes if one.action in ("deleted", "held", "kept", "released")
    }


def annotated(text, name, value):
    body = yaml.safe_load(text)
    body["metadata"]["annotations"] = {name: value}
    return "---\n" + yaml.safe_dump(body)


def claim(name, namespace):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    return resource("v1", "PersistentVolumeClaim", name, namespace, spec=spec)


def rights(account, namespace, verbs=("*",)):
    """A Role and its binding, for an account of flux-system."""
    group = "rbac.authorization.k8s.io"
    rules = [{"apiGroups": [""], "resources": ["*"], "verbs": list(verbs)}]
    binding = {
        "roleRef": {"apiGroup": group, "kind": "Role", "name": account},
        "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": "flux-system"}],
    }
    return resource(f"{group}/v1", "Role", account, namespace, rules=rules) + resource(
        f"{group}/v1", "RoleBinding", account, namespace, **binding
    )


def tracked(client, instance):
    store = Store(client, instance)
    store.load()
    return {address.id.name for address in store.inventory.objects} - {"root"}
