"""Deletions that wait for a person, and `gitops prune`."""

import json
import shlex
import subprocess
import sys

import pytest

from gitops.sync.instance import Instance
from gitops.sync.state.control import Controls
from tests.support.cluster import namespace_object, widget_definition
from tests.support.flux import config_map, resource, unit
from tests.support.pruning import ALLOW, BROKEN, PRUNE, annotated, claim, rights, verdicts
from tests.support.waiting import eventually

COMMENTED_OUT = "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nresources:\n# - all.yaml\n"


def is_going(body):
    return body is None or "deletionTimestamp" in body["metadata"]


@pytest.mark.parametrize("files", [{"a/kustomization.yaml": COMMENTED_OUT}, {"a/all.yaml": None}])
def test_an_empty_build_is_held_until_confirmed(commit, sync, maps, uids, prune, files):
    commit(unit("a"), a=maps("x") + unit("b"), b=maps("y"))
    for change in (files, {}):
        assert verdicts(sync(change)) == {"x": "held", "y": "held"}
    assert uids().keys() == {"x", "y"}
    assert prune("--confirm") == {"x": "deleted", "y": "deleted"}
    assert uids() == verdicts(sync()) == {}


def test_what_holds_data_is_held_until_confirmed(commit, maps, live, prune, namespace):
    spec = {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": "/data"}}
    objects = {
        ("namespace", f"{namespace}-b"): namespace_object(f"{namespace}-b"),
        ("crd", f"widgets.{namespace}.example"): widget_definition(f"{namespace}.example"),
        ("pv", namespace): resource("v1", "PersistentVolume", namespace, spec=spec),
        ("pvc", "data"): claim("data", namespace),
    }
    commit(unit("a"), a=maps("x") + "".join(objects.values()))
    assert verdicts(commit()) == {"x": "deleted"} | {name: "held" for _, name in objects}
    assert not any(is_going(live(*one)) for one in objects)
    assert prune("--release", f"PersistentVolume/{namespace}") == {namespace: "released"}
    assert list(prune("--confirm").values()) == ["deleted"] * 3
    assert [is_going(live(*one)) for one in objects] == [True, True, False, True]
    assert verdicts(commit()) == {}


def test_an_annotation_in_git_allows_a_deletion(commit, maps, namespace):
    one, two, three = (claim(name, namespace) for name in ("one", "two", "three"))
    commit(unit("a"), a=maps("x") + annotated(one, ALLOW, "true") + two + three)
    listed = annotated(unit("a"), ALLOW, f"PersistentVolumeClaim/{namespace}/two")
    assert verdicts(commit(listed, a=maps("x"))) == {"one": "deleted", "two": "deleted", "three": "held"}
    assert verdicts(commit(annotated(unit("a"), ALLOW, "true"), a="")) == {"x": "deleted", "three": "deleted"}


def test_a_namespace_does_not_take_along_what_is_to_stay(commit, maps, namespace, live):
    other = f"{namespace}-b"
    allowed, precious = annotated(namespace_object(other), ALLOW, "true"), config_map("precious", other)
    commit(unit("a"), a=maps("x") + allowed + annotated(precious, PRUNE, "disabled"))
    assert verdicts(commit(unit("a"), a=maps("x") + annotated(precious, PRUNE, "disabled"))) == {
        other: "kept"
    }
    for _ in range(2):
        assert verdicts(commit(unit("a"), a=maps("x"))) == {other: "held", "precious": "kept"}
    assert not is_going(live("namespace", other))


def test_a_doubtful_deletion_is_confirmed_only_by_name(commit, maps, uids, prune, namespace):
    commit(unit("a") + unit("b"), a=maps("x y z"), b=maps("w"))
    commit(unit("a") + unit("b"), a=maps("x"), b=BROKEN)
    assert prune("--confirm") == {"y": "held", "z": "held"}
    assert prune("--confirm", f"ConfigMap/{namespace}/y") == {"y": "deleted"}
    assert uids().keys() == {"x", "z", "w"}


def test_a_hold_ends_when_git_wants_the_object_again(commit, maps, uids, prune):
    commit(unit("a"), a=maps("x"))
    before = uids()
    commit(unit("a"), a="")
    commit(unit("a", suspend=True), a=maps("x"))
    assert prune("--confirm") == {}
    assert uids() == before


def test_a_held_namespace_gets_content_in_a_sync_that_dies(commit, maps, prune, proxy, namespace, reconciler):
    other = f"{namespace}-b"
    commit(unit("a"), a=maps("x") + namespace_object(other))
    commit(unit("a"), a=maps("x"))
    proxy.fault = lambda method, path: reconciler.cancel() if method == "PATCH" else None
    with pytest.raises(Exception, match="cancelled"):
        commit(unit("a"), a=maps("x") + config_map("new", other))
    assert prune("--confirm") == {}


def test_a_removed_tenants_claim_can_be_confirmed_after_its_rights_are_gone(commit, maps, prune, namespace):
    tenant = rights("tenant", namespace) + unit("a", serviceAccountName="tenant")
    assert commit(tenant, a=maps("x") + claim("data", namespace)).ok
    assert verdicts(commit()) == {"x": "deleted", "tenant": "deleted", "data": "held"}
    report = commit()
    assert (report.ok, verdicts(report)) == (True, {"data": "held"})
    assert prune("--confirm") == {"data": "deleted"}


def test_each_origin_keeps_its_own_objects(commit, maps, uids, prune):
    other = {"source": "another"}
    commit(maps("x y"))
    assert verdicts(commit(maps("z"), rules=other)) == {"x": "held", "y": "held"}
    assert verdicts(commit(maps("x"))) == {"y": "held", "z": "held"}
    assert prune("--confirm") == {"y": "deleted", "z": "deleted"}
    assert verdicts(commit()) == {"x": "deleted"}


def test_a_suspended_unit_does_not_keep_an_origin_from_being_adopted(commit, maps):
    other, units = {"source": "another"}, unit("a") + unit("b", suspend=True)
    commit(unit("a") + unit("b"), a=maps("x y"), b=maps("v w"))
    commit(units, b=maps("v"), rules=other)
    assert verdicts(commit(units, a=maps("x"), rules=other)) == {"y": "deleted"}
    assert verdicts(commit(unit("a") + unit("b"), rules=other)) == {"w": "held"}


def test_a_one_shot_sync_prunes_its_root_only_when_told(gitops, git_repo, kubeconfig, namespace, maps, uids):
    def sync(path, *more):
        where = ("--url", git_repo.url, "--path", path, "--kubeconfig", kubeconfig, "-n", namespace)
        result = gitops("sync", *where, *more)
        assert result.returncode == 0, result.stderr
        return result.stdout

    git_repo.commit({"root/all.yaml": maps("x y"), "other/all.yaml": maps("z")})
    sync("root")
    git_repo.commit({"root/all.yaml": maps("x")})
    assert "/y kept" in sync("root")
    assert "/y deleted" in sync("root", "--prune")
    assert "/x held: it was applied from" in sync("other", "--prune")
    assert uids().keys() == {"x", "z"}


def test_run_prunes_its_root_spares_itself_and_takes_a_confirmation(
    git_repo, kubeconfig, kubectl, namespace, maps, uids, live, prune, tmp_path
):
    settings = {
        "apiVersion": "config.gitops/v1",
        "kind": "ReconcilerConfig",
        "source": {"url": git_repo.url, "path": "root"},
        "scheduling": {"repeatInterval": "1s"},
        "http": {"port": 0},
        "statusPage": {"port": 0},
    }
    itself = namespace_object(namespace) + config_map(
        "test", namespace, **{"config.yaml": json.dumps(settings)}
    )
    kubectl("apply", "-f", "-", input=itself)
    git_repo.commit({"root/all.yaml": itself + maps("x y") + claim("data", namespace)})
    command = [sys.executable, "-m", "gitops", "run", "--configmap", f"{namespace}/test"]
    with (tmp_path / "log").open("w") as log:
        process = subprocess.Popen([*command, "--kubeconfig", kubeconfig], stderr=log)
    try:
        eventually(lambda: live("pvc", "data"))
        git_repo.commit({"root/all.yaml": maps("x")})
        eventually(lambda: "y" not in uids() and prune() == {"data": "held"})
        assert prune("--confirm") == {"data": "confirmed"}
        assert is_going(live("pvc", "data"))
    finally:
        process.terminate()
        process.wait()
    assert uids().keys() == {"x", "test"}
    assert not is_going(live("namespace", namespace))


def test_a_rename_to_an_empty_path_is_held_but_an_old_empty_unit_holds_nothing(commit, maps):
    commit(unit("a") + unit("idle"), a=maps("x y"), idle="")
    for _ in range(2):
        assert verdicts(commit(unit("b") + unit("idle"), b="")) == {"x": "held", "y": "held"}
    assert verdicts(commit(unit("b") + unit("idle"), b=maps("x"))) == {"y": "deleted"}


def test_the_suggested_command_reaches_the_same_instance(gitops, kubeconfig, write_files, maps, namespace):
    place = ["--kubeconfig", str(kubeconfig), "--instance", "other", "--namespace", namespace]
    for text in (maps("x"), ""):
        result = gitops("sync", str(write_files({"all.yaml": text})), "--prune", *place)
    _, *suggested = shlex.split(result.stderr.split("`")[1])
    assert suggested == ["prune", "--confirm", *place]
    assert gitops(*suggested).stdout == f"ConfigMap/{namespace}/x deleted\n"


@pytest.mark.parametrize("stall", [{"suspend": True}, {"needs": ["missing"]}])
def test_a_renamed_unit_that_builds_nothing_holds_before_its_first_apply(commit, maps, uids, stall):
    commit(unit("a"), a=maps("x"))
    assert verdicts(commit(unit("b", **stall), b="")) == {"x": "held"}
    assert uids().keys() == {"x"}


def test_a_hold_outlasts_a_suspension(commit, maps, prune, client, namespace):
    other = f"{namespace}-b"
    commit(unit("a"), a=maps("x") + claim("data", namespace) + namespace_object(other))
    commit(unit("a"), a=maps("x"))
    Controls(client, Instance(namespace, "test")).update(lambda control: setattr(control, "suspended", True))
    assert verdicts(commit(unit("a"), a="")) == prune() == {"data": "held", other: "held"}
    commit(unit("a"), a=config_map("new", other))
    assert prune() == {"data": "held"}
    commit(unit("a", prune=False))
    assert prune() == {}
