import pytest

from gitops.manifest.objects import ObjectId
from gitops.source.folder import FolderTree
from gitops.sync.instance import Instance
from gitops.sync.reconciler import Reconciler
from gitops.sync.renders import Snapshot
from gitops.sync.reporting.report import Action
from gitops.sync.rules import Mode, Rules
from gitops.sync.takeover.kustomizations import parse_id
from tests.support.api_proxy import ApiProxy
from tests.support.cluster import deployment, namespace_object
from tests.support.flux import config_map, git_repository, resource, unit
from tests.support.tenants import account, problems

RBAC = "rbac.authorization.k8s.io"
LISTING = "/apis/kustomize.toolkit.fluxcd.io/v1/kustomizations"


def maps(fleet, names, **data):
    return "".join(config_map(name, fleet.namespace, **data) for name in names.split())


def app_in_git(fleet, objects, **spec):
    fleet.write({"root/units.yaml": unit("app", **spec), "app/objects.yaml": objects})


def sync_with(fleet, **rules):
    snapshot = Snapshot(FolderTree(fleet.folder), "root", "repository", ("repository",), "r1")
    return Reconciler(fleet.client, Instance(fleet.namespace, "test")).sync(snapshot, Rules(**rules))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("shop_web_apps_Deployment", ObjectId("apps", "Deployment", "shop", "web")),
        ("_shop__Namespace", ObjectId("", "Namespace", "", "shop")),
        (f"_system__a__b_{RBAC}_ClusterRole", ObjectId(RBAC, "ClusterRole", "", "system:a:b")),
        (f"shop_a___{RBAC}_Role", ObjectId(RBAC, "Role", "shop", "a:")),
        ("shop___ConfigMap", None),
        ("nonsense", None),
    ],
)
def test_inventory_ids(text, expected):
    assert parse_id(text) == expected


def test_a_bootstrapped_cluster_is_taken_over_with_nothing_recreated(fleet, flux_components):
    home = fleet.namespace
    gotk_sync = git_repository("flux-system", "ssh://git@git.example/fleet", interval="1m")
    gotk_sync += unit("flux-system", "./root")
    role = resource(f"{RBAC}/v1", "Role", "system:reader", home)
    web = deployment("web", home)
    bodies = fleet.reconcile_as_flux("flux-system", flux_components + gotk_sync + unit("app"), path="./root")
    bodies += fleet.reconcile_as_flux(
        "app", web + maps(fleet, "kept", a="1", b="2", c="3"), parent="flux-system"
    )
    fleet.reconcile_as_flux(
        "app", web + maps(fleet, "kept gone", a="1", b="2", c="3") + role, parent="flux-system"
    )
    uids = fleet.uids(bodies)
    app_in_git(fleet, web + maps(fleet, "kept", a="1", b="2"))
    fleet.write(
        {
            "root/flux-system/gotk-components.yaml": flux_components,
            "root/flux-system/gotk-sync.yaml": gotk_sync,
        }
    )

    assert "flux suspend kustomization flux-system -n flux-system" in fleet.sync(code=2)
    fleet.flux("suspend", "kustomization", "--all", "-n", "flux-system")
    assert f"ConfigMap/{home}/gone deleted" in fleet.sync("--dry-run")
    assert "sync.gitops/instance" not in fleet.get("gone")["metadata"]["labels"]
    assert "created" not in fleet.sync("--prune")
    assert fleet.get("kept")["data"] == {"a": "1", "b": "2"}
    assert fleet.get("gone") is None
    assert fleet.get("system:reader", "Role", RBAC) is None

    app_in_git(fleet, web + maps(fleet, "kept", a="1"))
    assert "1 configured" in fleet.sync("--prune")
    assert fleet.get("kept")["data"] == {"a": "1"}
    assert fleet.uids(bodies) == uids
    assert fleet.get("web", "Deployment", "apps")["metadata"]["generation"] == 1
    suspended = fleet.kubectl("get", "kustomizations", "-A", "-o", "jsonpath={..spec.suspend}")
    assert suspended.stdout == "true true"


def test_a_running_unit_is_refused_but_can_be_compared_and_observed(fleet):
    fleet.reconcile_as_flux("app", maps(fleet, "kept gone", a="old"))
    app_in_git(fleet, maps(fleet, "kept", a="new"))
    for flags in ((), ("--dry-run",)):
        assert "flux suspend kustomization app -n flux-system" in fleet.sync(*flags, code=2)
    for command in (("all", "root"), ("kustomization", "app", "--path", "app")):
        compared = fleet.gitops("diff", *command)
        assert compared.returncode == 1, compared.stderr
        assert f"ConfigMap/{fleet.namespace}/gone deleted" in compared.stdout
    observed = sync_with(fleet, mode=Mode.OBSERVE)
    assert (observed.ok, observed.counts()) == (True, {Action.CONFIGURED: 1, Action.DELETED: 1})
    assert fleet.get("kept")["data"] == {"a": "old"}
    assert "sync.gitops/instance" not in fleet.get("gone")["metadata"]["labels"]


def test_objects_that_flux_applies_under_another_name(fleet):
    fleet.reconcile_as_flux("former", maps(fleet, "kept other"))
    app_in_git(fleet, maps(fleet, "kept"))
    assert "flux suspend kustomization former" in fleet.sync(code=2)
    fleet.flux("suspend", "kustomization", "former")
    assert "flux-system/former is in the cluster and not in Git" in fleet.sync()
    assert fleet.get("other")


def test_a_plain_root_is_not_fluxs_root_of_another_path(fleet):
    fleet.reconcile_as_flux("flux-system", maps(fleet, "theirs"), path="./elsewhere")
    fleet.write({"root/map.yaml": maps(fleet, "ours")})
    fleet.sync("--prune")
    assert fleet.get("theirs")
    fleet.reconcile_as_flux("flux-system", maps(fleet, "theirs"), path="./root")
    assert "Flux still runs this unit" in fleet.sync(code=2)


def test_another_clusters_folder_deletes_nothing_unasked(fleet):
    fleet.reconcile_as_flux("flux-system", "", path="./production", suspend=True)
    fleet.reconcile_as_flux("app", maps(fleet, "kept gone"), suspend=True)
    app_in_git(fleet, maps(fleet, "kept"))
    assert "gone held: it was applied from Flux's flux-system/flux-system, path production" in fleet.sync()
    assert fleet.get("gone")


def test_a_unit_that_its_running_parent_would_resume(fleet):
    fleet.reconcile_as_flux("parent", unit("app"))
    fleet.reconcile_as_flux("app", maps(fleet, "kept"), parent="parent")
    fleet.kubectl(
        "patch", "ks", "app", "-n", "flux-system", "--type=merge", "-p", '{"spec":{"suspend":true}}'
    )
    app_in_git(fleet, maps(fleet, "kept"))
    assert "it was suspended with kubectl" in fleet.sync(code=2)
    fleet.kubectl(
        "patch", "ks", "app", "-n", "flux-system", "--type=merge", "-p", '{"spec":{"suspend":null}}'
    )
    fleet.flux("suspend", "kustomization", "app")
    fleet.sync()
    app_in_git(fleet, maps(fleet, "kept"), suspend=False)
    assert "flux suspend kustomization parent" in fleet.sync(code=2)


def test_the_first_sync_rehearses_and_respects_live_marks(fleet):
    fleet.reconcile_as_flux("app", maps(fleet, "kept frozen precious moved", a="old"), suspend=True)
    for name, mark in (
        ("frozen", "reconcile=disabled"),
        ("precious", "prune=disabled"),
        ("moved", "name=other"),
    ):
        fleet.kubectl(
            "label", "--overwrite", "cm", name, "-n", fleet.namespace, f"kustomize.toolkit.fluxcd.io/{mark}"
        )
    untouched = [fleet.get(name) for name in ("frozen", "precious", "moved")]
    app_in_git(fleet, maps(fleet, "kept frozen Invalid", a="new"))
    fleet.sync(code=2)
    assert fleet.get("kept")["data"] == {"a": "old"}
    app_in_git(fleet, maps(fleet, "kept frozen", a="new"))
    fleet.sync()
    assert fleet.get("kept")["data"] == {"a": "new"}
    assert [fleet.get(name) for name in ("frozen", "precious", "moved")] == untouched


def test_what_was_released_is_not_adopted_again(fleet):
    fleet.reconcile_as_flux("app", maps(fleet, "kept gone"), suspend=True)
    app_in_git(fleet, maps(fleet, "kept"), prune=False)
    assert "gone released" in fleet.sync()
    app_in_git(fleet, maps(fleet, "kept"))
    assert "gone" not in fleet.sync()
    assert fleet.get("gone")


def test_after_a_rollback_nothing_of_fluxs_is_pruned(fleet):
    fleet.reconcile_as_flux("app", maps(fleet, "kept"), suspend=True)
    app_in_git(fleet, maps(fleet, "kept"))
    fleet.sync()
    fleet.reconcile_as_flux("app", maps(fleet, "kept"), suspend=False)
    fleet.write({"root/units.yaml": maps(fleet, "unrelated")})
    assert "kept kept: Flux still applies it" in fleet.sync("--prune")
    assert fleet.get("kept")


def test_a_live_kustomization_is_never_deleted_and_holds_its_namespace(fleet):
    inner = f"{fleet.namespace}-inner"
    held = namespace_object(inner) + unit("child", namespace=inner)
    fleet.reconcile_as_flux("app", maps(fleet, "kept") + held, suspend=True)
    allowed = {"annotations": {"sync.gitops/allow-deletion": "true"}}
    declared = unit("app").replace("metadata:\n", f"metadata:\n  annotations: {allowed['annotations']}\n")
    fleet.write({"root/units.yaml": declared, "app/map.yaml": maps(fleet, "kept")})
    assert (
        f"held: deleting it deletes Flux's Kustomization {inner}/child, and Flux then prunes" in fleet.sync()
    )
    assert fleet.get("child", "Kustomization", "kustomize.toolkit.fluxcd.io", inner)
    assert "deletionTimestamp" not in fleet.get(inner, "Namespace")["metadata"]


def test_a_tenant_adopts_only_with_its_own_rights(fleet):
    home = fleet.namespace
    fleet.kubectl("create", "role", "maps", "-n", home, "--verb=*", "--resource=configmaps")
    fleet.kubectl("create", "rolebinding", "maps", "-n", home, "--role=maps", f"--serviceaccount={home}:dev")
    tenant = {"namespace": home, "serviceAccountName": "dev"}
    fleet.reconcile_as_flux(
        "app", maps(fleet, "kept gone") + config_map(home, "default"), suspend=True, **tenant
    )
    before = fleet.get(home, namespace="default")
    app_in_git(fleet, maps(fleet, "kept"), **tenant)
    assert f"ConfigMap/default/{home} is not taken over from Flux" in fleet.sync()
    assert (fleet.get("gone"), fleet.get(home, namespace="default")) == (None, before)
    fleet.kubectl("create", "role", home, "-n", "default", "--verb=*", "--resource=configmaps")
    fleet.kubectl(
        "create", "rolebinding", home, "-n", "default", f"--role={home}", f"--serviceaccount={home}:dev"
    )
    assert f"ConfigMap/default/{home} deleted" in fleet.sync()


def test_flux_is_listed_once_and_a_refusal_is_no_proof_of_its_absence(fleet, tmp_path_factory):
    fleet.reconcile_as_flux("app", maps(fleet, "kept"), suspend=True)
    app_in_git(fleet, maps(fleet, "kept"))
    with ApiProxy(fleet.kubeconfig, tmp_path_factory.mktemp("proxy")) as proxy:
        fleet.sync(kubeconfig=proxy.kubeconfig)
        assert [path for path in proxy.paths("GET") if "/kustomizations" in path] == [LISTING]
        proxy.fault = lambda _, path: (403, {}, b"{}") if path.startswith(LISTING) else None
        app_in_git(fleet, maps(fleet, "kept new"))
        assert "cannot tell what Flux runs" in fleet.sync(code=2, kubeconfig=proxy.kubeconfig)
        compared = fleet.gitops("diff", "all", "root", kubeconfig=proxy.kubeconfig)
    assert (compared.returncode, fleet.get("new")) == (1, None)
    assert "cannot tell what Flux runs" in compared.stderr


def test_alerts_and_receivers_that_lose_their_use_are_named(fleet):
    def alert(name, kind, **more):
        spec = {"providerRef": {"name": "chat"}, "eventSources": [{"kind": kind, "name": "*"}], **more}
        return resource("notification.toolkit.fluxcd.io/v1beta3", "Alert", name, fleet.namespace, spec=spec)

    spec = {
        "type": "generic",
        "secretRef": {"name": "token"},
        "resources": [{"kind": "GitRepository", "name": "a"}],
    }
    receiver = resource("notification.toolkit.fluxcd.io/v1", "Receiver", "push", fleet.namespace, spec=spec)
    quiet = alert("charts", "HelmRelease") + alert("paused", "Kustomization", suspend=True)
    fleet.apply(alert("units", "Kustomization") + quiet + receiver)
    app_in_git(fleet, maps(fleet, "kept"))
    warnings = [line.partition("Flux's ")[2] for line in fleet.sync().splitlines() if "Flux's" in line]
    fleet.kubectl("delete", "alerts,receivers", "--all", "-n", fleet.namespace)
    assert warnings == [
        f"Alert/{fleet.namespace}/units falls silent for the units that gitops runs",
        f"Receiver/{fleet.namespace}/push does not start a sync of gitops",
    ]


def test_a_live_mark_counts_on_an_object_that_no_inventory_lists(fleet):
    marked = {"annotations": {"kustomize.toolkit.fluxcd.io/ssa": "Ignore"}}
    fleet.apply(resource("v1", "ConfigMap", "frozen", fleet.namespace, metadata=marked))
    before = fleet.get("frozen")
    app_in_git(fleet, maps(fleet, "frozen new", a="1"))
    assert "1 created, 1 skipped" in fleet.sync()
    assert fleet.get("frozen") == before


def test_a_user_of_one_namespace_syncs_what_flux_has_not_applied(fleet):
    fleet.reconcile_as_flux("app", maps(fleet, "fluxs", v="flux"))
    fleet.apply(account("team", fleet.namespace))
    user = fleet.client.acting_as(f"system:serviceaccount:{fleet.namespace}:team")

    def sync(names):
        fleet.write({"root/all.yaml": maps(fleet, names, v="ours")})
        snapshot = Snapshot(FolderTree(fleet.folder), "root", "repository", ("repository",), "r1")
        return Reconciler(user, Instance(fleet.namespace, "test")).sync(snapshot, Rules())

    assert problems(sync("own")) == ""
    assert fleet.get("own")
    assert "as part of flux-system/app" in problems(sync("own fluxs"))
    assert fleet.get("fluxs")["data"] == {"v": "flux"}
