"""Only the very object that this instance applied is deleted, and none is forgotten too soon."""

import pytest
import yaml

from gitops.manifest.objects import ObjectId
from gitops.sync.instance import Instance
from gitops.sync.reconciler import Reconciler
from gitops.sync.state.lock import BusyError, Lock
from tests.support.cluster import namespace_object, widget_definition
from tests.support.flux import resource, secret, unit
from tests.support.pruning import claim, rights, tracked, verdicts
from tests.support.waiting import eventually


def test_copies_of_our_labels_prove_nothing(commit, maps, uids, live, kubectl, namespace):
    commit(maps("x y"))
    labels = live("configmap", "x")["metadata"]["labels"]
    kubectl("delete", "configmap", "x", "-n", namespace)
    for name in ("x", "child"):
        kubectl(
            "create",
            "-f",
            "-",
            input=resource("v1", "ConfigMap", name, namespace, metadata={"labels": labels}),
        )
    kubectl("label", "configmap", "y", "-n", namespace, "sync.gitops/instance=other", "--overwrite")
    assert verdicts(commit()) == {"x": "released", "y": "released"}
    assert uids().keys() == {"x", "y", "child"}


def test_an_object_made_anew_at_the_last_moment_is_not_deleted(commit, maps, uids, kubectl, proxy):
    commit(maps("x"))

    def replace(method, path):
        if method == "DELETE":
            kubectl("replace", "--force", "-f", "-", input=maps("x"))

    proxy.fault = replace
    assert not commit().ok
    assert "x" in uids()


@pytest.mark.parametrize(
    ("annotation", "stays"), [("kustomize.toolkit.fluxcd.io/prune=disabled", True), ("note=any", False)]
)
def test_a_change_at_the_last_moment_is_judged(
    commit, maps, uids, kubectl, namespace, proxy, annotation, stays
):
    commit(maps("x"))

    def annotate(method, path):
        if method == "DELETE":
            kubectl("annotate", "--overwrite", "-n", namespace, "configmap", "x", annotation)

    proxy.fault = annotate
    assert commit().ok != stays
    assert verdicts(commit()) == ({"x": "released"} if stays else {})
    assert ("x" in uids()) == stays


def test_a_stray_namespace_is_no_part_of_an_identity(commit, live, namespace):
    def role(stray):
        return resource("rbac.authorization.k8s.io/v1", "ClusterRole", namespace, stray)

    commit(role("one"))
    uid = live("clusterrole", namespace)["metadata"]["uid"]
    assert verdicts(commit(role("two"))) == verdicts(commit(role(None))) == {}
    assert live("clusterrole", namespace)["metadata"]["uid"] == uid


def test_an_object_is_followed_to_another_version(commit, namespace, kubectl):
    group = f"{namespace}.example"
    version = yaml.safe_load(widget_definition(group))["spec"]["versions"][0]
    versions = [version | {"served": False}, version | {"name": "v2", "storage": False}]
    definition, listing = widget_definition(group, versions=versions), ("get", "--raw", f"/apis/{group}/v1")
    commit(
        widget_definition(group)
        + "".join(resource(f"{group}/v1", "Widget", name, namespace) for name in "xy")
    )
    kubectl("apply", "--server-side", "--force-conflicts", "-f", "-", input=definition)
    eventually(lambda: kubectl(*listing, check=False).returncode)
    assert verdicts(commit(definition + resource(f"{group}/v2", "Widget", "x", namespace))) == {
        "y": "deleted"
    }


def test_a_refused_delete_stays_tracked(commit, maps, proxy):
    commit(maps("x"))
    proxy.fault = lambda method, path: (403, {}, b"") if method == "DELETE" else None
    assert "cannot be pruned" in str(commit().errors[0])
    proxy.fault = lambda method, path: None
    assert verdicts(commit()) == {"x": "deleted"}


def test_an_object_that_was_always_forbidden_is_let_go(commit, maps, proxy):
    commit(maps("x"))
    proxy.fault = lambda method, path: (403, {}, b"") if "/configmaps/y" in path else None
    assert not commit(maps("x y")).ok
    assert verdicts(commit(maps("x"))) == {"y": "released"}


def test_an_unavailable_api_is_not_a_deleted_one(commit, maps, proxy, client, namespace):
    group, instance = f"{namespace}.example", Instance(namespace, "test")
    units = widget_definition(group) + unit("a") + unit("b")
    commit(units, a=maps("x y"), b=maps("z") + resource(f"{group}/v1", "Widget", "w", namespace))
    proxy.fault = lambda method, path: (503, {"Retry-After": 0}, b"") if f"/apis/{group}" in path else None
    report = commit(units, a=maps("x"), b=maps("z"))
    assert (verdicts(report), len(report.errors)) == ({"y": "deleted"}, 1)
    assert "w" in tracked(client, instance)
    proxy.fault = lambda method, path: None
    assert verdicts(commit(units)) == {"w": "deleted"}


def test_an_object_that_two_instances_want_outlives_either(commit, maps, uids, client, namespace):
    other = {"using": Reconciler(client, Instance(namespace, "other"))}
    commit(maps("x"), rules=other)
    commit(maps("x"))
    before = uids()
    assert verdicts(commit()) == {"x": "held"}
    commit(maps("x"), rules=other)
    commit()
    assert uids() == before


def test_one_cluster_by_two_addresses_loses_nothing(commit, maps, uids, kubeconfig, namespace):
    access = secret("access", namespace, value=kubeconfig.read_text())
    commit(access + unit("a", namespace=namespace), a=maps("x"))
    before = uids()
    assert commit(access + unit("a", namespace=namespace, kubeConfig={"secretRef": {"name": "access"}})).ok
    assert uids() == before


def test_a_kubeconfig_stays_while_its_cluster_has_held_objects(commit, kubeconfig, namespace):
    access = secret("access", namespace, value=kubeconfig.read_text())
    remote = unit("a", namespace=namespace, kubeConfig={"secretRef": {"name": "access"}})
    assert commit(access + remote, a=claim("data", namespace)).ok
    assert verdicts(commit()) == {"data": "held", "access": "kept"}


def test_a_tenants_wish_does_not_keep_what_it_cannot_write(commit, maps, namespace):
    tenant = rights("tenant", namespace, ["get", "list"]) + unit("a", serviceAccountName="tenant")
    commit(tenant + maps("x"), a="")
    assert verdicts(commit(tenant, a=maps("x"))) == {"x": "deleted"}


def test_what_the_instance_runs_on_is_spared_by_any_later_sync(commit, maps, live, namespace):
    vital = frozenset({ObjectId("", "ConfigMap", namespace, "settings")})
    commit(namespace_object(namespace) + maps("settings"), rules={"vital": vital})
    keys = frozenset({ObjectId("", "Secret", namespace, "keys")})
    commit(namespace_object(namespace) + maps("settings"), rules={"vital": keys})
    assert verdicts(commit()) == {namespace: "released", "settings": "released"}
    assert live("configmap", "settings")


def test_two_syncs_of_one_instance_exclude_each_other(client, namespace):
    first, second = (Lock(client, Instance(namespace, "test")) for _ in range(2))
    with first.held(), pytest.raises(BusyError, match="another sync"), second.held(patience=0):
        pass
    with second.held(patience=0):
        assert second.lease.held


@pytest.mark.parametrize("unread", ["sync.gitops%2Fstate%21%3D", "gitops-state.other"])
def test_a_neighbour_whose_state_is_not_read_may_want_it(commit, maps, proxy, client, namespace, unread):
    commit(maps("x"), rules={"using": Reconciler(client, Instance(namespace, "other"))})
    commit(maps("x"))
    proxy.fault = lambda method, path: (500, {}, b"") if unread in path else None
    assert verdicts(commit()) == {"x": "held"}


def test_bindings_are_listed_once_for_all_roles(commit, proxy, namespace):
    commit("".join(rights(name, namespace) for name in "abc"))
    assert list(verdicts(commit()).values()) == ["deleted"] * 3
    assert sum(path.endswith("/rolebindings") for path in proxy.paths("GET")) == 1
