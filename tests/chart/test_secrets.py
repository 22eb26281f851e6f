import base64
import json
import subprocess

import pytest

from tests.support.bodies import resource
from tests.support.charts import helm
from tests.support.files import write_tree

PLAIN = "correct-horse-battery"
ENCODED = base64.b64encode(PLAIN.encode()).decode()


def run(*command, **options):
    return subprocess.check_output(command, text=True, **options)


def all_text(chart):
    return chart.report + "".join(file.read_text() for file in chart.folder.rglob("*") if file.is_file())


def test_values_are_required_and_are_nowhere_in_the_chart(export):
    secret = resource("v1", "Secret", "login", "x", data={"a": ENCODED, "blank": ""}, stringData={"b": PLAIN})
    carrier = resource(
        "example.test/v1", "Bundle", "bundle", "x", spec={"objects": [json.loads(json.dumps(secret))]}
    )
    copy = json.dumps(secret)
    secret["metadata"]["annotations"] = {
        "kubectl.kubernetes.io/last-applied-configuration": copy,
        "kapp.k14s.io/original": copy,
        "team": "a",
    }
    chart = export([secret, carrier])
    assert PLAIN not in all_text(chart)
    assert ENCODED not in all_text(chart)
    helm("lint", "--strict", chart.folder)
    assert "login.a is required" in chart.refusal("--set=login.b=1,bundle.secrets.a=1,bundle.secrets.b=1")

    body = chart.one("Secret", "--set=login.a=12345678,login.b=<no value>")
    assert body["data"] == {"a": base64.b64encode(b"12345678").decode(), "blank": ""}
    assert body["stringData"] == {"b": "<no value>"}
    assert body["metadata"]["annotations"] == {"team": "a"}


def test_what_sops_encrypted_is_required_in_any_kind(export, tool, tmp_path):
    recipient = run(
        tool("age-keygen"), "-y", input=run(tool("age-keygen"), stderr=subprocess.DEVNULL)
    ).strip()
    documents = []
    for body in (
        resource("v1", "Secret", "login", "x", stringData={"password": PLAIN}),
        resource("v1", "ConfigMap", "settings", "x", data={"token": PLAIN}),
    ):
        (tmp_path / "plain.yaml").write_text(json.dumps(body))
        options = ["--age", recipient, "--encrypted-regex", "^(data|stringData)$"]
        documents.append(run(tool("sops"), "encrypt", *options, "plain.yaml", cwd=tmp_path))
    chart = export("---\n".join(documents))
    assert "ENC[" not in all_text(chart)
    assert recipient not in all_text(chart)
    helm("lint", "--strict", chart.folder)
    body = chart.one("ConfigMap", "--set=settings.secrets.token=given")
    assert body == resource("v1", "ConfigMap", "settings", "x", data={"token": "given"})


def copying(how, path, target):
    if how == "vars":
        objref = {"apiVersion": "v1", "kind": "Secret", "name": "login"}
        return [{"name": "COPY", "objref": objref, "fieldref": {"fieldPath": path}}]
    source = {"kind": "Secret", "name": "login", "fieldPath": path}
    return [{"source": source, "targets": [{"select": {"name": "other"}, "fieldPaths": [target]}]}]


@pytest.mark.parametrize(
    ("how", "path", "kind", "target", "status"),
    [
        ("replacements", "stringData.a", "ConfigMap", "data.b", 2),
        ("replacements", "stringData", "ConfigMap", "data", 2),
        ("replacements", "stringData.a", "Secret", "metadata.annotations.b", 2),
        ("replacements", "stringData.a", "Secret", "data.b", 0),
        ("replacements", "metadata.name", "ConfigMap", "data.b", 0),
        ("vars", "stringData.a", "ConfigMap", None, 2),
        ("vars", "metadata.name", "ConfigMap", None, 0),
    ],
)
def test_a_copy_of_a_value_does_not_enter_the_chart(gitops, tmp_path, how, path, kind, target, status):
    other = resource("v1", kind, "other", "x", data={"b": "eA=="})
    other["metadata"]["annotations"] = {"b": "is $(COPY)"}
    files = {
        "login.yaml": resource("v1", "Secret", "login", "x", stringData={"a": PLAIN}),
        "other.yaml": other,
        "kustomization.yaml": {"resources": ["login.yaml", "other.yaml"], how: copying(how, path, target)},
    }
    folder = write_tree(tmp_path / "in", {name: json.dumps(body) for name, body in files.items()})
    done = gitops("chart", folder, tmp_path / "out")
    assert done.returncode == status, done.stderr
    assert ("no value of a Secret may enter" in done.stderr) == bool(status)
    written = "".join(file.read_text() for file in (tmp_path / "out").rglob("*") if file.is_file())
    assert PLAIN not in done.stderr + written
