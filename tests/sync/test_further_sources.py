import json
import socket
import subprocess

import pytest

from gitops.sandbox.cluster import Sandbox
from gitops.source.git.repository import GitRef, GitSource
from gitops.sync.renders import Snapshot
from gitops.sync.rules import Rules
from tests.support.cluster import namespace_object
from tests.support.flux import config_map, resource, secret, unit
from tests.support.reports import outcomes
from tests.support.tenants import hosted, problems, source, unit_of  # noqa: F401
from tests.support.web_server import closed_port

# ruff: noqa: F811


@pytest.fixture
def sync_root(sync, namespace):
    return lambda *objects: sync({"root/all.yaml": namespace_object(namespace) + "".join(objects)})


@pytest.fixture
def sync_url(reconciler):
    def run(repository):
        return reconciler.sync(
            Snapshot.fetched(GitSource(repository.web, GitRef(branch="main")), "root"), Rules()
        )

    return run


@pytest.fixture
def maps(kubectl, namespace):
    query = ("-l", "kustomize.toolkit.fluxcd.io/name", "-o", "jsonpath={.items[*].metadata.name}")
    return lambda: kubectl("get", "configmaps", "-n", namespace, *query).stdout.split()


def test_a_private_source_is_fetched_once_and_has_its_own_revision(sync_root, hosted, namespace, maps):
    other = hosted({f"{name}/all.yaml": config_map(name, namespace) for name in "ab"})
    hosted.server.login = "deploy:open-sesame"
    objects = (
        secret("login", namespace, username="deploy", password="open-sesame"),
        source("app", namespace, other.web, secretRef={"name": "login"}),
        *(unit_of("app", name, namespace, name) for name in "ab"),
    )
    report = sync_root(*objects)
    assert maps() == ["a", "b"], problems(report)
    assert [one.revision for one in report.units] == ["r1", *[f"main@sha1:{other.head}"] * 2]
    hosted.server.requests.clear()
    assert sync_root(*objects).ok
    assert (
        sum("info/refs" in path and "Authorization" in headers for path, headers in hosted.server.requests)
        == 1
    )


def test_an_unreachable_source_fails_its_units_and_prunes_nothing(sync_root, hosted, namespace, maps):
    urls = {name: hosted({"all.yaml": config_map(name, namespace)}).web for name in "ab"}

    def run():
        return sync_root(*(source(n, namespace, url) + unit_of(n, n, namespace) for n, url in urls.items()))

    assert run().ok
    urls["a"] = f"http://127.0.0.1:{closed_port()}/a.git"
    assert outcomes(run()) == {"a": "failed", "b": "applied"}
    assert maps() == ["a", "b"]


def test_include_ignore_and_sparse_checkout(sync_root, hosted, namespace, maps):
    main = hosted({f"{path}.yaml": config_map(path[-1], namespace) for path in ("in/a", "in/b", "out/c")})
    library = hosted({f"{path}.yaml": config_map(path[-1], namespace) for path in ("lib/d", "lib/e", "f")})
    include = [{"repository": {"name": "library"}, "fromPath": "lib", "toPath": "vendor/lib"}]
    report = sync_root(
        source("app", namespace, main.web, ignore="b.yaml", sparseCheckout=["in"], include=include),
        source("library", namespace, library.web, ignore="/lib/e.yaml"),
        unit_of("app", "app", namespace),
    )
    assert maps() == ["a", "d"], problems(report)


def test_our_own_sources_submodules_get_the_login_in_its_url(sync_url, hosted, namespace, maps):
    own = hosted({"readme": ""})
    declared = source("own", namespace, own.web, recurseSubmodules=True)
    root = declared + unit_of("own", "root", namespace, "root") + config_map("a", namespace)
    own.commit({"root/all.yaml": namespace_object(namespace) + root})
    hosted.server.login = "deploy:open-sesame"
    own.web = own.web.replace("://", f"://{hosted.server.login}@")
    report = sync_url(own)
    assert maps() == ["a"], problems(report)


def test_an_include_cycle_is_an_error(sync_root, hosted, namespace):
    looping = source("app", namespace, hosted({"a": ""}).web, include=[{"repository": {"name": "app"}}])
    assert "has a cycle" in problems(sync_root(looping, unit_of("app", "app", namespace)))


def test_a_suspended_source_stays_as_it_was(sync_root, hosted, namespace, maps):
    other = hosted({"a.yaml": config_map("a", namespace)})
    assert sync_root(source("app", namespace, other.web), unit_of("app", "app", namespace)).ok
    other.commit({"b.yaml": config_map("b", namespace)})
    assert sync_root(source("app", namespace, other.web, suspend=True), unit_of("app", "app", namespace)).ok
    assert maps() == ["a"]


def test_an_unknown_kind_fails_its_unit_alone(sync_root, namespace):
    report = sync_root(unit("a", sourceRef={"kind": "Bucket", "name": "files"}))
    assert outcomes(report) == {"a": "failed"}
    assert "kind Bucket cannot be fetched" in problems(report)


def test_another_ref_or_host_is_not_our_repository(sync_url, hosted, namespace, maps):
    own = hosted({"app/all.yaml": config_map("tagged", namespace)})
    own.git("push", "origin", "HEAD:refs/tags/v1")
    alike = own.web.replace(hosted.server.host, f"127.0.0.1:{closed_port()}")
    root = namespace_object(namespace) + source("tag", namespace, own.web, ref={"tag": "v1"})
    root += source("alike", namespace, alike) + "".join(
        unit_of(n, n, namespace, "app") for n in ("tag", "alike")
    )
    own.commit({"root/all.yaml": root, "app/all.yaml": config_map("newer", namespace)})
    assert outcomes(sync_url(own)) == {"alike": "failed", "tag": "applied"}
    assert maps() == ["tagged"]


def test_our_own_sources_verify_is_honoured(sync_url, sync, hosted, namespace, maps, kubectl, tmp_path):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True)
    signers = secret("signers", namespace, **{"a.sshpub": (tmp_path / "key.pub").read_text()})
    kubectl("apply", "-f", "-", input=namespace_object(namespace) + signers)
    own = hosted({"readme": ""})
    declared = source("own", namespace, own.web, verify={"secretRef": {"name": "signers"}})
    files = {
        "root/all.yaml": declared + unit_of("own", "root", namespace, "root") + config_map("a", namespace)
    }
    own.commit(files)
    assert "sign" in problems(sync_url(own))
    assert "which a folder lacks" in problems(sync(files, source=own.web))
    assert maps() == []
    own.git(
        "-c",
        "gpg.format=ssh",
        "-c",
        f"user.signingkey={tmp_path}/key",
        "commit",
        "-S",
        "--allow-empty",
        "-m",
        "s",
    )
    own.git("push", "origin", "HEAD")
    report = sync_url(own)
    assert maps() == ["a"], problems(report)


def test_a_source_can_live_in_the_cluster_alone(gitops, write_files, hosted, kubectl_for):
    group = "source.toolkit.fluxcd.io"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": "GitRepository", "plural": "gitrepositories"},
    }
    spec["versions"] = [{"name": "v1", "served": True, "storage": True, "schema": schema}]
    definition = resource(
        "apiextensions.k8s.io/v1", "CustomResourceDefinition", f"gitrepositories.{group}", spec=spec
    )
    other = hosted({"all.yaml": config_map("fetched", "default")})
    folder = write_files({"root/all.yaml": unit_of("app", "app", "default")})
    with Sandbox() as sandbox:
        kubectl = kubectl_for(sandbox.kubeconfig)
        kubectl("apply", "-f", "-", input=definition)
        kubectl("wait", "--for=condition=Established", "crd", "--all")
        kubectl("apply", "-f", "-", input=source("app", "default", other.web))
        result = gitops("sync", "root", "--kubeconfig", sandbox.kubeconfig, cwd=folder)
        assert result.returncode == 0, result.stderr
        kubectl("get", "configmap", "fetched", "-n", "default")


def test_previews_and_the_sandbox_fetch_only_when_asked(gitops, write_files, hosted):
    other = hosted({"all.yaml": config_map("fetched", "default")})
    folder = write_files(
        {"root/all.yaml": source("app", "default", other.web) + unit_of("app", "app", "default")}
    )
    assert "--fetch-sources" in gitops("build", "all", "root", cwd=folder).stderr
    result = gitops("sync", "root", "--sandbox", "-o", "json", cwd=folder)
    assert (result.returncode, json.loads(result.stdout)["units"][-1]["outcome"]) == (0, "skipped")
    assert not hosted.server.requests
    assert "name: fetched" in gitops("build", "all", "root", "--fetch-sources", cwd=folder).stdout


@pytest.mark.parametrize("recurse", [False, True])
def test_submodules_are_fetched_only_when_asked(sync_root, hosted, namespace, maps, recurse):
    library = hosted({"b.yaml": config_map("b", namespace)})
    modules = f'[submodule "lib"]\n\tpath = lib\n\turl = {library.web}\n'
    main = hosted({"a.yaml": config_map("a", namespace), ".gitmodules": modules})
    main.git("update-index", "--add", "--cacheinfo", f"160000,{library.head},lib")
    main.git("commit", "-m", "Add a submodule")
    main.git("push", "origin", "HEAD")
    declared = source("app", namespace, main.web, recurseSubmodules=recurse)
    report = sync_root(declared, unit_of("app", "app", namespace))
    assert maps() == (["a", "b"] if recurse else []), problems(report)
    assert recurse or "lib is a submodule that was not fetched" in problems(report)


def test_a_silent_server_fails_its_unit_after_the_sources_timeout(sync_root, namespace):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/a.git"
        report = sync_root(source("app", namespace, url, timeout="1s"), unit_of("app", "app", namespace))
    assert outcomes(report) == {"app": "failed"}
    assert "1s" in problems(report)
