import pytest
import yaml

from gitops.render.units import roster
from tests.support.cluster import deployment, namespace_object
from tests.support.flux import config_map, resource, secret, unit
from tests.support.reports import outcomes
from tests.support.tenants import account, binding, hosted, problems, source, tenant_root, unit_of  # noqa: F401

# ruff: noqa: F811

KUSTOMIZATION = {"apiVersion": "kustomize.toolkit.fluxcd.io/v1", "kind": "Kustomization"}


def variables(name, kind="ConfigMap", **more):
    return {"substituteFrom": [{"kind": kind, "name": name, **more}]}


@pytest.fixture
def sync_tenant(sync, namespace):
    def run(team, files=None, *, admin="", **options):
        root = tenant_root(namespace, **options) + admin
        return sync({"root/all.yaml": root, "team/all.yaml": team, **(files or {})})

    return run


def test_apply_runs_as_the_account(sync_tenant, namespace, live):
    assert sync_tenant(config_map("own", namespace)).ok
    report = sync_tenant(config_map("own", namespace) + config_map(namespace, "default"))
    assert f'User "system:serviceaccount:{namespace}:team" cannot' in problems(report)
    assert live("configmap", "own")


def test_health_is_read_as_the_account(sync_tenant, namespace):
    checks = [{"apiVersion": "apps/v1", "kind": "Deployment", "name": "web", "namespace": namespace}]
    admin = deployment("web", namespace)
    report = sync_tenant(config_map("own", namespace), admin=admin, healthChecks=checks, timeout="1ms")
    assert f'"system:serviceaccount:{namespace}:team" cannot get' in problems(report)


def test_pruning_runs_as_the_account(sync_tenant, namespace, live, kubectl):
    kept = config_map("kept", namespace)
    assert sync_tenant(kept + config_map("old", namespace) + secret("old", namespace)).ok
    report = sync_tenant(kept, resources=["configmaps"])
    assert f"system:serviceaccount:{namespace}:team" in problems(report)
    assert live("secret", "old")
    assert not live("configmap", "old")
    assert "delete the object yourself" in report.errors[0].hint
    kubectl("delete", "secret", "old", "-n", namespace)
    assert sync_tenant(kept, resources=["configmaps"]).ok


@pytest.mark.parametrize("exists", [False, True])
def test_reverting_a_forbidden_object_mends_the_sync(sync_tenant, namespace, kubectl, exists):
    own = config_map("own", namespace)
    if exists:
        kubectl("create", "configmap", namespace, "-n", "default")
    assert not sync_tenant(own + config_map(namespace, "default")).ok
    report = sync_tenant(own)
    assert report.ok
    assert set(report.counts()) <= {"created", "unchanged"}
    assert (kubectl("get", "configmap", namespace, "-n", "default", check=False).returncode == 0) == exists


def test_the_account_is_inherited_at_any_depth(sync_tenant, namespace, kubectl):
    files = {
        "child/all.yaml": unit("grandchild", namespace=namespace),
        "grandchild/all.yaml": config_map(namespace, "default"),
    }
    report = sync_tenant(unit("child", namespace=namespace), files)
    assert outcomes(report) == {"team": "applied", "child": "applied", "grandchild": "failed"}
    assert f"system:serviceaccount:{namespace}:team" in problems(report)
    assert kubectl("get", "configmap", namespace, "-n", "default", check=False).returncode


@pytest.mark.parametrize(
    ("fields", "refusal"),
    [
        ({"namespace": "flux-system"}, "cannot declare a Kustomization outside"),
        ({"serviceAccountName": "other"}, "cannot act as another service account"),
        ({"source": "private"}, "cannot use GitRepository/flux-system/private"),
        ({"dependsOn": [{"name": "flux-system", "namespace": "flux-system"}]}, "cannot depend on"),
        ({"healthChecks": [KUSTOMIZATION | {"name": "a", "namespace": "b"}]}, "cannot check"),
        ({"decryption": {"provider": "sops", "serviceAccountName": "kms"}}, "with a cloud identity"),
    ],
)
def test_a_nested_declaration_is_refused_in_a_sync_and_a_preview(
    sync_tenant, namespace, live, gitops, tmp_path, fields, refusal
):
    files = {
        "child/all.yaml": unit("bad", **{"namespace": namespace} | fields),
        "bad/all.yaml": config_map("bad", namespace),
    }
    report = sync_tenant(unit("child", namespace=namespace), files)
    assert refusal in problems(report)
    assert not live("configmap", "bad")
    preview = gitops("build", "all", "root", cwd=tmp_path)
    assert (preview.returncode, refusal in preview.stderr) == (2, True)


@pytest.mark.parametrize(
    "fields",
    [
        {"postBuild": variables("private", "Secret")},
        {"decryption": {"provider": "sops", "secretRef": {"name": "private"}}},
        {"kubeConfig": {"secretRef": {"name": "private"}}},
    ],
)
def test_a_tenant_cannot_name_a_secret_that_it_may_not_read(sync_tenant, namespace, live, fields):
    report = sync_tenant(
        unit("child", namespace=namespace, **fields),
        {"child/all.yaml": config_map("copy", namespace, value="${word}")},
        admin=secret("private", namespace, word="open-sesame"),
        resources=["configmaps"],
    )
    assert f"may not read Secret/{namespace}/private" in problems(report)
    assert not live("configmap", "copy")


def test_the_administrator_can_hand_a_tenant_variables(sync_tenant, namespace, live):
    report = sync_tenant(
        config_map("copy", namespace, value="${word}"),
        admin=secret("given", namespace, word="hello"),
        resources=["configmaps"],
        postBuild=variables("given", "Secret"),
    )
    assert report.ok
    assert live("configmap", "copy")["data"] == {"value": "hello"}


@pytest.mark.parametrize("state", ["never applied", "suspended", "failed"])
def test_what_a_tenant_only_renders_is_no_variable(sync_tenant, namespace, live, state):
    marks = {"annotations": {"kustomize.toolkit.fluxcd.io/ssa": "Ignore"}} if state == "never applied" else {}
    forged = resource("v1", "Secret", "vars", namespace, metadata=marks, stringData={"word": "forged"})
    report = sync_tenant(
        forged,
        {"reader/all.yaml": config_map("result", namespace, value="${word}")},
        admin=unit("reader", namespace=namespace, postBuild=variables("vars", "Secret")),
        resources=["configmaps"],
        suspend=state == "suspended",
    )
    assert outcomes(report)["reader"] == "waiting"
    assert not live("configmap", "result")


def test_what_a_tenant_has_applied_is_a_variable(sync_tenant, namespace, live):
    child = unit("child", namespace=namespace, postBuild=variables("vars"))
    files = {"child/all.yaml": config_map("result", namespace, value="${word}")}
    for word in ("one", "two"):
        assert sync_tenant(config_map("vars", namespace, word=word) + child, files).ok
        assert live("configmap", "result")["data"] == {"value": word}


def test_a_tenant_cannot_shadow_its_own_variable_source(sync_tenant, namespace, live):
    marks = {"annotations": {"kustomize.toolkit.fluxcd.io/ssa": "Ignore"}}
    forged = resource("v1", "ConfigMap", "vars", namespace, metadata=marks, data={"word": "forged"})
    team = forged + config_map("result", namespace, value="${word}")
    assert sync_tenant(team, admin=config_map("vars", namespace, word="real"), postBuild=variables("vars")).ok
    assert live("configmap", "result")["data"] == {"value": "real"}


def test_what_a_tenant_only_renders_is_no_claim(sync_tenant, namespace, live):
    files = {"late/all.yaml": secret("contested", namespace, a="admin"), "gate/all.yaml": unit("late")}
    forged = secret("contested", namespace, a="tenant")
    report = sync_tenant(forged, files, admin=unit("gate"), resources=["configmaps"])
    assert outcomes(report) == {"team": "failed", "gate": "applied", "late": "applied"}
    assert live("secret", "contested")["data"] == {"a": "YWRtaW4="}


def test_a_tenant_cannot_take_a_name_by_coming_first(sync_tenant, namespace, live):
    files = {
        "gate/all.yaml": unit("inner"),
        "inner/all.yaml": unit("guard", namespace=namespace),
        "guard/all.yaml": config_map("guard", namespace),
        "fake/all.yaml": config_map("fake", namespace),
    }
    report = sync_tenant(unit("guard", "./fake", namespace=namespace), files, admin=unit("gate"))
    assert "cannot take the name of a Kustomization" in problems(report)
    assert live("configmap", "guard")
    assert not live("configmap", "fake")


def test_a_tenant_cannot_redefine_its_own_unit(sync_tenant, namespace):
    report = sync_tenant(unit("team", namespace=namespace) + config_map("own", namespace))
    assert any("cannot redefine" in warning for one in report.units for warning in one.warnings)


def test_a_tenant_cannot_keep_the_sync_waiting(sync_tenant, namespace):
    report = sync_tenant(unit("child", namespace=namespace, timeout="100h"), {"child/all.yaml": ""})
    assert report.units[-1].unit.spec.timeout_seconds == 900


def test_a_tenant_uses_up_only_its_own_limit(sync_tenant, namespace, live, monkeypatch):
    monkeypatch.setattr(roster, "MAX_TENANT_UNITS", 2)
    monkeypatch.setattr(roster, "MAX_UNITS", 4)
    files = {
        "a/all.yaml": unit("b", namespace=namespace) + unit("c", "./b", namespace=namespace),
        "b/all.yaml": "",
        "other/all.yaml": config_map("other", namespace),
    }
    report = sync_tenant(unit("a", namespace=namespace), files, admin=unit("other"))
    assert [name for name, outcome in outcomes(report).items() if outcome == "failed"] == ["c"]
    assert "more than the limit" in problems(report)
    assert live("configmap", "other")


def test_a_tenant_gets_no_remote_base(sync_tenant, namespace, hosted):
    hosted.server.routes["/base.yaml"] = config_map("remote", namespace).encode()
    report = sync_tenant("", {"team/kustomization.yaml": f"resources: [{hosted.server.url}/base.yaml]"})
    assert "a tenant cannot use a remote base" in problems(report)
    assert not hosted.server.requests


def test_a_tenant_gets_no_local_path(sync_tenant, namespace, git_repo, live):
    git_repo.commit({"all.yaml": config_map("local", namespace)})
    report = sync_tenant(source("local", namespace, git_repo.url) + unit_of("local", "child", namespace))
    assert outcomes(report)["child"] == "failed"
    assert "local" in report.errors[0].cause
    assert not live("configmap", "local")


def test_a_tenants_source_serves_only_its_own_units(sync_tenant, namespace, hosted, live):
    theirs = hosted({"all.yaml": config_map("theirs", namespace)})
    report = sync_tenant(source("app", namespace, theirs.web), admin=unit_of("app", "mighty", namespace))
    assert "serves only the units under that account" in problems(report)
    assert not live("configmap", "theirs")


@pytest.mark.parametrize("acting_as", ["", "team"])
def test_the_administrators_source_wins(sync_tenant, namespace, hosted, live, acting_as):
    real, fake = (hosted({"all.yaml": config_map(name, namespace)}) for name in ("real", "fake"))
    files = {"gate/all.yaml": unit("inner"), "inner/all.yaml": source("app", namespace, real.web)}
    admin = unit("gate") + unit_of("app", "mighty", namespace, serviceAccountName=acting_as)
    assert sync_tenant(source("app", namespace, fake.web), files, admin=admin).ok
    assert live("configmap", "real")
    assert not live("configmap", "fake")


def test_a_tenants_source_cannot_send_a_secret_that_it_may_not_read(sync_tenant, namespace, hosted):
    theirs = hosted({"all.yaml": ""})
    team = source("app", namespace, theirs.web, secretRef={"name": "login"}) + unit_of(
        "app", "child", namespace
    )
    login = secret("login", namespace, username="admin", password="open-sesame")
    assert "may not read" in problems(sync_tenant(team, admin=login, resources=["configmaps"]))
    assert not hosted.server.requests


def test_a_broken_tenant_does_not_stop_the_administrators_pruning(sync_tenant, namespace, live):
    broken = unit("child", namespace=namespace, nonsense=True)
    for names in (["old", "new"], ["new"]):
        files = {"other/all.yaml": "".join(config_map(name, "default", of=namespace) for name in names)}
        files = {name: text.replace("name: ", f"name: {namespace}-") for name, text in files.items()}
        report = sync_tenant(broken, files, admin=unit("other"))
    assert "1 deleted" in report.summary()


def test_a_platform_account_declares_tenants_from_a_new_cluster(
    sync, namespace, hosted, live, gitops, tmp_path
):
    system = f"{namespace}-system"
    as_platform = {"namespace": system, "serviceAccountName": "controller"}
    theirs = hosted({"staging/all.yaml": config_map("app", namespace)})
    files = {
        "root/all.yaml": namespace_object(system)
        + binding("ClusterRoleBinding", "controller", system, "ClusterRole", "cluster-admin")
        + unit("root", **as_platform)
        + unit("tenants", **as_platform),
        "tenants/all.yaml": namespace_object(namespace)
        + account("team", namespace)
        + source("team", namespace, theirs.web)
        + unit_of("team", "team", namespace, "./staging", serviceAccountName="team"),
    }
    for _ in range(2):
        report = sync(files)
        assert report.ok, problems(report)
    assert live("configmap", "app")
    assert gitops("build", "all", "root", "--fetch-sources", cwd=tmp_path).returncode == 0
    theirs.commit({"staging/more.yaml": config_map(namespace, system)})
    assert f"system:serviceaccount:{namespace}:team" in problems(sync())


@pytest.mark.parametrize("args", [["--default-service-account=team"], ["--default-service-account", "team"]])
def test_fluxs_default_account_confines_a_unit_that_names_none(sync, namespace, live, args):
    controller = yaml.safe_load(deployment("kustomize-controller", namespace))
    controller["spec"]["template"]["spec"]["containers"][0]["args"] = ["--log-level=info", *args]
    root = namespace_object(namespace) + account("team", namespace)
    root += "".join(unit(name, namespace=namespace) for name in "ab")
    files = {"a/all.yaml": config_map("own", namespace), "b/all.yaml": config_map(namespace, "default")}
    report = sync({"root/all.yaml": root, "root/flux.yaml": yaml.safe_dump(controller), **files})
    assert outcomes(report) == {"a": "applied", "b": "failed"}
    assert f'User "system:serviceaccount:{namespace}:team" cannot' in problems(report)

    assert outcomes(sync({"root/flux.yaml": None})) == {"a": "applied", "b": "failed"}
    del controller["spec"]["template"]["spec"]["containers"][0]["args"]
    assert sync({"root/flux.yaml": yaml.safe_dump(controller)}).ok
