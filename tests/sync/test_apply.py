import base64
import gzip
import json
import random

import pytest
import yaml

from gitops.cluster.client import connect
from gitops.manifest.errors import GitopsError
from gitops.sync.instance import Instance
from gitops.sync.reconciler import Reconciler
from gitops.sync.state.store import Store
from tests.support.api_proxy import DROP_ANSWER, DROP_REQUEST
from tests.support.cluster import deployment, namespace_object, widget_definition
from tests.support.flux import config_map, git_repository, resource, secret, unit
from tests.support.reports import actions, root

CANARY = "canary-7f3a"
RBAC = "rbac.authorization.k8s.io/v1"
SSA = "kustomize.toolkit.fluxcd.io/ssa"


def tracked(client, namespace):
    store = Store(client, Instance(namespace, "test"))
    store.load()
    return {address.id.name: entry for address, entry in store.inventory.objects.items()}


def test_only_what_changed_is_sent(sync, proxy, client, namespace, live):
    web = deployment("web", namespace)
    assert actions(sync(root(web, config_map("a", namespace, key="1")))) == {"web": "created", "a": "created"}

    report = sync(using=Reconciler(client, Instance(namespace, "test")))
    assert actions(report) == {"web": "unchanged", "a": "unchanged"}
    assert {method for method, _ in proxy.requests} == {"GET"}

    report = sync(root(web, config_map("a", namespace, key="2")))
    assert actions(report) == {"web": "unchanged", "a": "configured"}
    assert proxy.paths("PATCH") == [f"/api/v1/namespaces/{namespace}/configmaps/a"]
    assert live("configmap", "a")["data"] == {"key": "2"}


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (["scale", "deployment/web", "--replicas=5"], "configured"),
        (["label", "deployment/web", "--overwrite", "kustomize.toolkit.fluxcd.io/name=x"], "configured"),
        (["label", "deployment/web", "sync.gitops/instance-"], "configured"),
        (["delete", "deployment/web"], "created"),
        (["annotate", "deployment/web", "note=edited"], "configured"),
        (["annotate", "deployment/web", "note=theirs", "--field-manager=operator"], "unchanged"),
    ],
)
def test_drift_is_corrected(sync, kubectl, namespace, live, edit, expected):
    sync(root(deployment("web", namespace, replicas=2)))
    labels = live("deployment", "web")["metadata"]["labels"]
    kubectl(*edit, "-n", namespace)
    assert actions(sync()) == {"web": expected}
    web = live("deployment", "web")
    assert (web["spec"]["replicas"], web["metadata"]["labels"]) == (2, labels)


def test_a_status_write_costs_no_apply(sync, kubectl, namespace, proxy):
    sync(root(deployment("web", namespace)))
    status = json.dumps({"status": {"replicas": 1}})
    kubectl("patch", "deployment/web", "-n", namespace, "--subresource=status", "--type=merge", "-p", status)
    assert actions(sync()) == {"web": "unchanged"}
    assert proxy.paths("PATCH") == []


def test_drift_that_raises_no_generation_is_corrected(sync, kubectl, namespace, live):
    sync(root(resource("scheduling.k8s.io/v1", "PriorityClass", namespace, value=1, description="ours")))
    kubectl("patch", "priorityclass", namespace, "-p", '{"description": "theirs"}')
    sync()
    assert live("priorityclass", namespace)["description"] == "ours"


def test_stages_come_in_order_and_a_new_kind_is_served(sync, proxy, namespace):
    group, other = f"{namespace}.example", f"{namespace}-b"
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "role"}
    report = sync(
        root(
            resource("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", namespace),
            resource(f"{group}/v1", "Widget", "widget", other, size=1),
            resource(RBAC, "RoleBinding", "binding", other, roleRef=role),
            resource(RBAC, "Role", "role", other),
            resource("storage.k8s.io/v1", "StorageClass", namespace, provisioner="example/none"),
            widget_definition(group),
            namespace_object(other),
        )
    )
    assert report.ok
    plurals = [path.split("/")[-2] for path in proxy.paths("PATCH")]
    assert set(plurals[:2]) == {"customresourcedefinitions", "namespaces"}
    assert plurals[2:] == [
        "storageclasses",
        "roles",
        "rolebindings",
        "widgets",
        "validatingwebhookconfigurations",
    ]

    report = sync(root(resource(f"{group}/v1", "Widget", "widget", other, sise=1)))
    assert ".sise: field not declared" in str(report.errors[0])


def test_a_definition_whose_names_are_taken_fails_every_time(sync, namespace):
    group = f"{namespace}.example"
    sync(root(widget_definition(group)))
    for _ in range(2):
        assert "names are refused" in str(sync(root(widget_definition(group, plural="gadgets"))).errors[0])


def test_a_refusal_names_its_line_and_stops_later_stages(sync, namespace, live):
    report = sync(
        root(config_map("good", namespace), config_map("Bad", namespace), deployment("web", namespace))
    )
    assert not report.ok
    assert f"all.yaml:9: ConfigMap/{namespace}/Bad: " in str(report.errors[0])
    assert live("configmap", "good")
    assert not live("deployment", "web")


def test_identity_follows_the_scope(sync, client, namespace, live):
    reconciler = Reconciler(client, Instance(namespace, "test"), default_namespace=namespace)
    report = sync(root(resource(RBAC, "ClusterRole", namespace, "stray"), config_map("a")), using=reconciler)
    assert [str(change.id) for change in report.units[0].changes] == [
        f"ClusterRole/{namespace}",
        f"ConfigMap/{namespace}/a",
    ]
    report = sync(
        root(resource(RBAC, "ClusterRole", namespace), config_map("a", namespace)), using=reconciler
    )
    assert report.summary() == "2 unchanged"


def test_an_exported_object_applies(sync, namespace):
    exported = {"uid": "0-0", "resourceVersion": "1", "managedFields": [{"manager": "kubectl"}]}
    assert sync(root(resource("v1", "ConfigMap", "a", namespace, metadata=exported))).ok


def test_flux_objects_are_instructions(sync, namespace, proxy):
    files = root(unit("app"), git_repository("flux-system", "https://git.example/fleet"))
    report = sync(files | {"app/a.yaml": config_map("a", namespace)})
    assert actions(report) == {"flux-system": "skipped", "a": "created"}
    assert len(proxy.paths("PATCH")) == 1


def test_marks_that_say_hands_off_are_obeyed(sync, kubectl, namespace, live):
    def files(value):
        return root(
            *(
                resource(
                    "v1", "ConfigMap", name, namespace, metadata={"annotations": marks}, data={"key": value}
                )
                for name, marks in {
                    "never": {SSA: "Ignore"},
                    "once": {SSA: "IfNotPresent"},
                    "held": {},
                }.items()
            )
        )

    sync(files("1"))
    kubectl("annotate", "configmap/held", "-n", namespace, "kustomize.toolkit.fluxcd.io/reconcile=disabled")
    assert sync(files("2")).summary() == "3 skipped"
    assert live("configmap", "never") is None
    assert live("configmap", "once")["data"] == live("configmap", "held")["data"] == {"key": "1"}


def test_a_key_that_leaves_string_data_leaves_the_secret(sync, namespace, live):
    sync(root(secret("s", namespace, kept=CANARY, gone="1")))
    sync(root(secret("s", namespace, kept=CANARY)))
    assert live("secret", "s")["data"] == {"kept": base64.b64encode(CANARY.encode()).decode()}
    state = base64.b64decode(live("configmap", "gitops-state.test")["binaryData"]["inventory"])
    assert CANARY.encode() not in gzip.decompress(state)


def test_a_secret_variable_shows_in_no_report(sync, namespace):
    variables = {"substituteFrom": [{"kind": "Secret", "name": "vars"}]}
    files = root(
        secret("vars", namespace, word=f'{CANARY}"'), unit("app", namespace=namespace, postBuild=variables)
    )
    files["app/a.yaml"] = resource("v1", "Service", "${word}", namespace, spec={"type": "${word}"})
    report = sync(files)
    assert "spec.type: NotSupported" in str(report.errors[0])
    assert CANARY not in repr(report) + str(report.errors[0])


def test_objects_are_tracked_before_they_are_sent_and_after_they_leave_git(
    sync, client, proxy, namespace, kubeconfig, live
):
    seen = []
    with connect(kubeconfig=str(kubeconfig)) as direct:
        proxy.fault = lambda method, path: (
            seen.append(tracked(direct, namespace)) if method == "PATCH" else None
        )
        sync(root(config_map("a", namespace)))
        sync(root(config_map("b", namespace)))
    assert [sorted(state) for state in seen] == [["a"], ["a", "b"]]
    assert tracked(client, namespace)["a"].uid == live("configmap", "a")["metadata"]["uid"]


def test_nothing_is_applied_when_the_state_cannot_be_stored(sync, proxy, namespace):
    proxy.fault = lambda method, path: (403, {}, b"") if method == "POST" and "configmaps" in path else None
    with pytest.raises(GitopsError, match="cannot store the state"):
        sync(root(config_map("a", namespace)))
    assert proxy.paths("PATCH") == []


def test_a_cancelled_sync_stops_and_the_next_finishes(sync, reconciler, proxy, namespace):
    proxy.fault = lambda method, path: reconciler.cancel() if method == "PATCH" else None
    with pytest.raises(GitopsError, match="cancelled"):
        sync(root(config_map("a", namespace), deployment("web", namespace)))
    proxy.fault = lambda method, path: None
    assert actions(sync())["web"] == "created"


def test_a_sync_converges_through_faults(sync, client, proxy, namespace):
    rng = random.Random(1)
    faults = [(429, {}, b""), (500, {}, b""), DROP_REQUEST, DROP_ANSWER, *[None] * 20]
    proxy.fault = lambda method, path: rng.choice(faults)
    assert sync(root(*(config_map(f"c{n}", namespace) for n in range(40)))).ok
    assert sum(bool(entry.uid) for entry in tracked(client, namespace).values()) == 40


def test_lists_go_by_namespace_where_a_wider_one_is_forbidden(
    sync, kubectl, kubeconfig, namespace, tmp_path, proxy
):
    names = [namespace, f"{namespace}-b"]
    for name in names:
        kubectl("create", "namespace", name)
        kubectl("create", "rolebinding", "tenant", "-n", name, "--clusterrole=cluster-admin", "--user=tenant")
    settings = yaml.safe_load(proxy.kubeconfig.read_text())
    settings["users"][0]["user"]["as"] = "tenant"
    (tmp_path / "tenant").write_text(yaml.safe_dump(settings))
    tenant = Reconciler(connect(kubeconfig=str(tmp_path / "tenant")), Instance(namespace, "test"))
    assert sync(root(*(config_map("a", name) for name in names)), using=tenant).summary() == "2 created"
    assert sync(using=tenant).summary() == "2 unchanged"
    assert proxy.paths("PATCH") == []


def test_an_instance_that_takes_our_object_is_named(sync, client, namespace):
    sync(root(config_map("a", namespace)))
    sync(using=Reconciler(client, Instance(namespace, "other")))
    assert f"the instance {namespace}/other applies" in sync().units[0].warnings[0]


def test_a_secret_in_a_kind_shows_in_no_report(sync, namespace):
    variables = {"substituteFrom": [{"kind": "Secret", "name": "v"}]}
    files = root(secret("v", namespace, kind=CANARY), unit("a", namespace=namespace, postBuild=variables))
    report = sync(files | {"a/odd.yaml": resource("v1", "${kind}", "odd", namespace)})
    assert not report.ok
    assert CANARY not in f"{report.units[1].changes} {list(map(str, report.errors))}"


def test_the_servers_warnings_are_shown(sync, namespace):
    labels = {"pod-security.kubernetes.io/warn": "restricted"}
    watched = resource("v1", "Namespace", f"{namespace}-b", metadata={"labels": labels})
    report = sync(root(watched, deployment("web", f"{namespace}-b")))
    assert report.ok
    assert 'web: would violate PodSecurity "restricted:latest"' in report.units[0].warnings[0]
