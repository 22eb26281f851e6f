import json
import os
import signal
import socket
import subprocess
import sys

import pytest

from gitops.sandbox.kubeconfig import kubeconfig_text
from tests.support.api_proxy import ApiProxy
from tests.support.cluster import deployment, namespace_object, widget_definition
from tests.support.flux import config_map, resource, unit
from tests.support.waiting import eventually

CIPHERTEXT = "ENC[AES256_GCM,data:AAAA,iv:AAAA,tag:AAAA,type:str]"


@pytest.fixture
def sync(gitops, kubeconfig, namespace):
    return lambda *args: gitops("sync", "--kubeconfig", kubeconfig, "-n", namespace, *args)


def assert_short_error(result, expected):
    assert (result.returncode, expected in result.stderr) == (2, True), result.stderr
    assert len(result.stderr.splitlines()) <= 4


def test_a_folder_is_synced(sync, write_files, namespace):
    folder = write_files({"a.yaml": config_map("a")})
    result = sync(folder)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout == f"ConfigMap/{namespace}/a created\n1 created\n"
    assert sync(folder).stdout == "1 unchanged\n"


def test_the_cluster_follows_a_branch(sync, git_repo, kubectl, namespace):
    for value, action in (("1", "created"), ("2", "configured")):
        commit = git_repo.commit(
            {"prod/units.yaml": unit("app"), "app/a.yaml": config_map("a", namespace, k=value)}
        )
        report = json.loads(
            sync("--url", git_repo.url, "--branch", "main", "--path", "./prod/", "-o", "json").stdout
        )
        assert (report["ok"], report["revision"], report["counts"]) == (
            True,
            f"main@sha1:{commit}",
            {action: 1},
        )
        assert kubectl("get", "configmap/a", "-n", namespace, "-o", "jsonpath={.data.k}").stdout == value


def test_bad_input_gives_a_short_error(sync, git_repo, tmp_path):
    git_repo.commit({"broken/a.yaml": "kind: ConfigMap\nmetadata: [\n"})
    assert_short_error(sync("--url", (tmp_path / "absent").as_uri()), "cannot fetch")
    assert_short_error(sync("--url", git_repo.url, "--branch", "mian"), "no branch 'mian'")
    assert_short_error(sync("--url", git_repo.url, "--path", "absent"), "no such folder: absent")
    assert_short_error(sync("--url", git_repo.url, "--path", "broken"), "broken/a.yaml:")
    assert_short_error(sync(tmp_path / "absent"), "no such folder")
    assert_short_error(sync(tmp_path, "--instance", "Not Valid"), "not a valid instance name")
    assert_short_error(sync(), "either PATH or --url")


def test_an_unreachable_cluster_gives_a_short_error(gitops, write_files):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        server = f"http://127.0.0.1:{closed.getsockname()[1]}"
        settings = kubeconfig_text(server=server, authority="", token="t")
        folder = write_files({"app/a.yaml": config_map("a"), "config": settings})
        result = gitops("sync", folder / "app", "--kubeconfig", folder / "config")
    assert_short_error(result, f"cannot reach the cluster at {server}")


def test_the_sandbox_checks_all_that_it_can_and_reaches_no_other_cluster(
    gitops, write_files, kubeconfig, tmp_path
):
    webhook = {"strategy": "Webhook", "webhook": {"clientConfig": {}}}
    encrypted = {"sops": {"mac": CIPHERTEXT}}
    units = (
        unit("good", decryption={"provider": "sops"}),
        unit("bad"),
        unit("far", kubeConfig={"secretRef": {"name": "k"}}),
    )
    good = (
        namespace_object("app"),
        widget_definition("demo.example", conversion=webhook),
        resource("demo.example/v1", "Widget", "widget", "app"),
        resource("v1", "Secret", "encrypted", "app", stringData={"key": CIPHERTEXT}, **encrypted),
        resource("v1", "Service", "approximate", "app", spec={"type": CIPHERTEXT}, **encrypted),
        resource("other.example/v1", "Gadget", "unserved", "app"),
        resource("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "hook"),
        resource("apiregistration.k8s.io/v1", "APIService", "v1.other.example"),
    )
    bad = config_map("Early", "default"), config_map("homeless"), deployment("late", "default", replicas=-1)
    files = {
        "root/a.yaml": units,
        "good/a.yaml": good,
        "bad/a.yaml": bad,
        "far/a.yaml": config_map("far", "default"),
    }
    folder = write_files({name: "".join(documents) for name, documents in files.items()})
    with ApiProxy(kubeconfig, tmp_path) as other:
        arguments = ("--sandbox", folder / "root", "-o", "json", "--kubeconfig", other.kubeconfig)
        result = gitops("sync", *arguments, env={"KUBECONFIG": other.kubeconfig})
    assert other.requests == []
    assert result.returncode == 2
    reported = json.loads(result.stdout)["units"]
    assert {found["name"]: found["action"] for unit in reported for found in unit["objects"]} == {
        **dict.fromkeys(["app", "widgets.demo.example", "widget", "encrypted"], "created"),
        **dict.fromkeys(["approximate", "unserved"], "unchecked"),
        **dict.fromkeys(["hook", "v1.other.example"], "skipped"),
        **dict.fromkeys(["Early", "homeless", "late"], "failed"),
    }
    assert {unit["name"]: unit["outcome"] for unit in reported}["flux-system/far"] == "skipped"
    assert result.stderr.count("error: ") == 3


def test_the_kinds_that_the_sandbox_lacks_are_counted_together(gitops, write_files):
    kinds = ["Gadget", "Widget", "Widget", "Gizmo", "Widget", "Gizmo"]
    documents = [resource("other.example/v1", kind, f"n{n}", "default") for n, kind in enumerate(kinds)]
    result = gitops("sync", "--sandbox", write_files({"a.yaml": "".join(documents)}))
    assert result.stdout.splitlines() == [
        "6 objects unchecked: the sandbox does not serve their kinds",
        "  Widget(3), Gizmo(2), Gadget(1)",
        "6 unchecked",
    ]


def test_what_many_objects_share_is_said_once(gitops, write_files):
    documents = [
        *(config_map(f"c{n}", "absent") for n in range(6)),
        config_map("alone", "missing"),
        *(resource("v1", "Endpoints", f"e{n}", "default") for n in range(3)),
        *(resource(f"{group}.example/v1", "Gateway", "web", "default") for group in "ab"),
    ]
    result = gitops("sync", "--sandbox", write_files({"a.yaml": "".join(documents)}))
    warning, many, one = result.stderr.splitlines()
    assert "Endpoints/default/e0 and 2 more objects: " in warning
    assert many.endswith("ConfigMap/absent/c0 and 5 more objects: the namespace absent does not exist")
    assert one.endswith("ConfigMap/missing/alone: the namespace missing does not exist")
    assert "6 objects failed: the namespace absent does not exist" in result.stdout
    assert "Gateway.a.example/default/web unchecked" in result.stdout


def test_a_placeholder_for_a_certificate_is_not_warned_of(gitops, write_files):
    tls = {"type": "kubernetes.io/tls", "stringData": dict.fromkeys(["tls.crt", "tls.key"], CIPHERTEXT)}
    files = {
        "root/units.yaml": unit("app", decryption={"provider": "sops"}),
        "app/tls.yaml": resource("v1", "Secret", "tls", "default", sops={"mac": CIPHERTEXT}, **tls),
    }
    result = gitops("sync", "--sandbox", "root", cwd=write_files(files))
    assert (result.stdout, result.stderr) == ("Secret/default/tls created\n1 created\n", "")


def test_ctrl_c_leaves_nothing_of_the_sandbox(write_files, tmp_path_factory):
    folder = write_files({"a.yaml": "".join(config_map(f"c{n}") for n in range(5000))})
    scratch = tmp_path_factory.mktemp("scratch")
    command = [sys.executable, "-P", "-m", "gitops", "sync", "--sandbox", folder]
    with subprocess.Popen(
        command, env={**os.environ, "TMPDIR": str(scratch)}, stderr=subprocess.PIPE
    ) as process:
        settings = eventually(
            lambda: [text for file in scratch.glob("*/kubeconfig") if (text := file.read_text())]
        )
        process.send_signal(signal.SIGINT)
        assert b"Traceback" not in process.communicate(timeout=90)[1]
    assert process.returncode == 130
    assert list(scratch.iterdir()) == []
    port = int(settings[0].partition("https://127.0.0.1:")[2].split()[0].strip('",'))
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))
