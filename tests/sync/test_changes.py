"""Changing what runs: the dry run, drift, ignored fields and force."""

import base64
import json

import pytest

from gitops.manifest.objects import ObjectId
from gitops.sync.rules import Mode
from tests.support.cluster import deployment
from tests.support.flux import config_map, resource, secret, unit
from tests.support.reports import actions, root, sent

CANARY = "canary-7f3a"
FLUX = "kustomize.toolkit.fluxcd.io/"


@pytest.fixture
def app(sync_units):
    return lambda *documents, **spec: sync_units(unit("a", **spec), files={"a/all.yaml": "".join(documents)})


@pytest.fixture
def edit(kubectl, namespace):
    def patch(target, change, manager="kubectl-edit"):
        kubectl("patch", target, "-n", namespace, f"--field-manager={manager}", "-p", json.dumps(change))

    return patch


def marked(**annotations):
    return {"annotations": {FLUX + name: value for name, value in annotations.items()}}


def frozen(namespace, value, **fields):
    return resource("v1", "ConfigMap", "map", namespace, data={"key": value}, immutable=True, **fields)


def claim(namespace, mode="ReadWriteOnce"):
    spec = {"accessModes": [mode], "resources": {"requests": {"storage": "1Gi"}}}
    return resource("v1", "PersistentVolumeClaim", "data", namespace, spec=spec)


def settles(sync, proxy):
    """Nothing is written, and then nothing is even tried."""
    assert set(actions(sync()).values()) == {"unchanged"}
    assert sent(proxy) == []
    sync()
    return {method for method, _ in proxy.requests} == {"GET"}


def test_a_rejected_object_leaves_a_running_unit_as_it_was(app, proxy, namespace):
    app(config_map("map", namespace, key="1"), deployment("web", namespace))
    report = app(
        config_map("map", namespace, key="2"),
        config_map("new", namespace),
        deployment("web", namespace, replicas=-1),
    )
    assert actions(report) == {"web": "failed"}
    assert sent(proxy) == []


def test_a_running_unit_can_bring_a_namespace_and_fill_it(app, namespace):
    app(config_map("map", namespace))
    other = f"{namespace}-b"
    report = app(config_map("map", namespace), resource("v1", "Namespace", other), deployment("web", other))
    assert actions(report) == {"map": "unchanged", other: "created", "web": "created"}


def test_fields_that_kubectl_added_are_removed(sync, edit, live, proxy, namespace):
    sync(root(deployment("web", namespace), config_map("map", namespace, key="1")))
    container = {"name": "main", "env": [{"name": "DEBUG", "value": "1"}]}
    edit("deployment/web", {"spec": {"template": {"spec": {"containers": [container]}}}})
    edit("configmap/map", {"data": {"added": "1"}})
    reasons = {change.id.name: change.reason for change in sync().units[0].changes}
    assert reasons["map"] == "drift: data.added"
    assert "env" in reasons["web"]
    assert live("configmap", "map")["data"] == {"key": "1"}
    assert "DEBUG" not in str(live("deployment", "web")["spec"])
    assert settles(sync, proxy)


def test_merge_keeps_added_fields_and_corrects_the_others(sync, edit, live, proxy, namespace):
    sync(root(resource("v1", "ConfigMap", "map", namespace, data={"key": "1"}, metadata=marked(ssa="Merge"))))
    edit("configmap/map", {"data": {"key": "2", "added": "1"}})
    sync()
    assert live("configmap", "map")["data"] == {"key": "1", "added": "1"}
    assert settles(sync, proxy)


def test_a_wanted_object_that_is_being_deleted_is_warned_of(app, sync, edit, kubectl, namespace):
    app(config_map("map", namespace))
    edit("configmap/map", {"metadata": {"finalizers": ["example.com/hold"]}}, "operator")
    kubectl("delete", "configmap", "map", "-n", namespace, "--wait=false")
    assert "is being deleted" in sync().units[1].warnings[0]
    edit("configmap/map", {"metadata": {"finalizers": None}}, "operator")
    assert actions(sync()) == {"map": "created"}


def test_a_misspelt_account_fails_although_no_object_has_changed(app, namespace):
    assert app(config_map("map", namespace)).ok
    for _ in range(2):
        assert "forbidden" in str(app(config_map("map", namespace), serviceAccountName="typo").errors[0])
    assert actions(app(config_map("map", namespace))) == {"map": "unchanged"}


def test_an_added_field_that_cannot_go_stays_and_forces_nothing(app, sync, edit, live, proxy, namespace):
    app(claim(namespace), force=True)
    edit("pvc/data", {"spec": {"volumeName": "disk"}})
    report = sync()
    assert "keeps fields that are not in Git" in report.units[1].warnings[0]
    assert settles(sync, proxy)
    assert actions(app(claim(namespace), force=True, commonMetadata={"labels": {"a": "b"}})) == {
        "data": "configured"
    }
    assert live("pvc", "data")["spec"]["volumeName"] == "disk"


@pytest.mark.parametrize("in_git", [{}, {"replicas": 2}])
def test_an_autoscaler_is_no_drift(app, sync, edit, live, proxy, namespace, in_git):
    spec = {"ignore": [{"paths": ["/spec/replicas"], "target": {"kind": "Deployment"}}]} if in_git else {}
    app(deployment("web", namespace, **in_git), **spec)
    assert live("deployment", "web")["spec"]["replicas"] == in_git.get("replicas", 1)
    edit("deployment/web", {"spec": {"replicas": 7}}, "autoscaler")
    assert settles(sync, proxy)
    app(deployment("web", namespace, **in_git, paused=True), **spec)
    assert live("deployment", "web")["spec"].items() >= {"replicas": 7, "paused": True}.items()


def test_a_field_is_corrected_once_it_is_no_longer_ignored(app, edit, live, namespace):
    ignore = [{"paths": ["/data/key"]}]
    app(config_map("map", namespace, key="1"), ignore=ignore)
    edit("configmap/map", {"data": {"key": "2"}})
    assert actions(app(config_map("map", namespace, key="1"), ignore=ignore)) == {"map": "unchanged"}
    app(config_map("map", namespace, key="1"))
    assert live("configmap", "map")["data"] == {"key": "1"}


def test_injected_rules_and_string_data_are_no_drift(sync, edit, proxy, namespace):
    hook = {
        "name": "check.example.com",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {"service": {"name": "none", "namespace": namespace}},
        "objectSelector": {"matchLabels": {"only": namespace}},
    }
    aggregation = {"clusterRoleSelectors": [{"matchLabels": {"for": namespace}}]}
    sync(
        root(
            resource(
                "admissionregistration.k8s.io/v1",
                "ValidatingWebhookConfiguration",
                namespace,
                webhooks=[hook],
            ),
            resource(
                "rbac.authorization.k8s.io/v1",
                "ClusterRole",
                namespace,
                aggregationRule=aggregation,
                rules=[],
            ),
            secret("secret", namespace, key="1"),
        )
    )
    rule = {"apiGroups": [f"{namespace}.example"], "resources": ["widgets"]}
    rules = [rule | {"apiVersions": ["v1"], "operations": ["CREATE"]}]
    edit(
        f"validatingwebhookconfiguration/{namespace}",
        {"webhooks": [{"name": hook["name"], "rules": rules}]},
        "injector",
    )
    edit(f"clusterrole/{namespace}", {"rules": [rule | {"verbs": ["get"]}]}, "aggregator")
    edit("secret/secret", {"metadata": {"annotations": {"seen": "1"}}}, "reloader")
    assert settles(sync, proxy)


@pytest.mark.parametrize("how", ["spec", "annotation"])
def test_force_replaces_an_object_whose_immutable_field_changes(app, live, namespace, how):
    app(frozen(namespace, "1"))
    assert "force: enabled" in app(frozen(namespace, "2")).errors[0].hint
    metadata = marked(force="enabled") if how == "annotation" else {}
    report = app(frozen(namespace, "2", metadata=metadata), force=how == "spec")
    assert actions(report) == {"map": "replaced"}
    assert live("configmap", "map")["data"] == {"key": "2"}


@pytest.mark.parametrize(
    "spec",
    [{"replicas": -1}, {"replcias": 1}, {"selector": {"matchLabels": {"app": "typo"}}}],
    ids=["invalid", "unknown field", "immutable and invalid"],
)
def test_force_deletes_nothing_for_a_mistake(app, proxy, namespace, spec):
    app(deployment("web", namespace), force=True)
    assert actions(app(deployment("web", namespace, **spec), force=True)) == {"web": "failed"}
    assert proxy.paths("DELETE") == []


def test_force_deletes_nothing_when_another_object_is_rejected(app, proxy, namespace):
    app(frozen(namespace, "1"), force=True)
    assert not app(frozen(namespace, "2"), deployment("web", namespace, replicas=-1), force=True).ok
    assert proxy.paths("DELETE") == []


@pytest.mark.parametrize("mode", [Mode.APPLY, Mode.PREVIEW])
def test_force_spares_what_an_earlier_sync_recorded_as_vital(sync_units, proxy, namespace, mode):
    vital = frozenset({ObjectId("", "ConfigMap", namespace, "map")})
    sync_units(unit("a", force=True), files={"a/all.yaml": frozen(namespace, "1")}, vital=vital)
    report = sync_units(unit("a", force=True), files={"a/all.yaml": frozen(namespace, "2")}, mode=mode)
    assert "needs the object to run" in str(report.errors[0])
    assert proxy.paths("DELETE") == []


@pytest.mark.parametrize(
    ("label", "replaced"),
    [("sync.gitops/instance=other", False), (f"{FLUX}reconcile=disabled", False), ("note=any", True)],
)
def test_force_judges_a_change_at_the_last_moment(app, proxy, kubectl, live, namespace, label, replaced):
    app(frozen(namespace, "1"), force=True)

    def relabel(method, path):
        if method == "DELETE":
            kubectl("label", "--overwrite", "-n", namespace, "configmap", "map", label)

    proxy.fault = relabel
    assert app(frozen(namespace, "2"), force=True).ok == replaced
    assert live("configmap", "map")["data"] == {"key": "2" if replaced else "1"}


def test_an_object_made_anew_and_marked_is_left_alone(app, sync, kubectl, live, namespace):
    app(config_map("map", namespace, key="1"))
    by_hand = resource("v1", "ConfigMap", "map", namespace, data={"key": "2"}, metadata=marked(ssa="Ignore"))
    kubectl("replace", "-f", "-", input=by_hand)
    assert actions(sync()) == {"map": "skipped"}
    assert live("configmap", "map")["data"] == {"key": "2"}


def test_force_alone_does_not_replace_a_claim(app, proxy, namespace):
    app(claim(namespace), force=True)
    assert "would delete what it holds" in str(app(claim(namespace, "ReadWriteMany"), force=True).errors[0])
    assert proxy.paths("DELETE") == []


@pytest.mark.parametrize(
    "fields",
    [
        {"data": {"key": CANARY + "!"}},
        {"stringData": {"key": [CANARY]}},
        {"stringData": {".dockerconfigjson": CANARY}, "type": "kubernetes.io/dockerconfigjson"},
        {"stringData": {"key": CANARY}, "unknown": CANARY},
    ],
)
def test_a_refused_secret_shows_no_value(app, namespace, fields):
    app(secret("secret", namespace, key=CANARY + "-old"))
    report = app(resource("v1", "Secret", "secret", namespace, **fields))
    assert not report.ok
    shown = str(report) + "".join(f"{error} {error.hint}" for error in report.errors)
    assert CANARY not in shown
    assert base64.b64encode(CANARY.encode()).decode()[:12] not in shown
