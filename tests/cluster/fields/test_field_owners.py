import json
import sys

import pytest

from gitops.cluster.errors import ApiError
from gitops.cluster.fields.owners import LAST_APPLIED, absorb, has_strays, without_strays
from gitops.cluster.protocol.wire import encode
from gitops.manifest.objects import clone, mapping_at
from tests.support.bodies import config_map, deployment, resource, secret, widget_definition
from tests.support.waiting import eventually

FLUX = ("apply", "--server-side", "--field-manager=kustomize-controller")
WAYS_TO_MAKE = [("create",), ("apply",), ("apply", "--server-side"), FLUX]
EDITOR = """import sys, pathlib
file = pathlib.Path(sys.argv[1])
file.write_text(file.read_text().replace("\\nspec:\\n", "\\nspec:\\n  minReadySeconds: 7\\n"))
"""


def content(body):
    metadata = body["metadata"]
    fields = ("labels", "annotations", "finalizers", "ownerReferences", "uid")
    return {**body, "metadata": {key: metadata.get(key) for key in fields}}


@pytest.fixture
def kube(kubectl, space):
    def run(*args, body=None, **options):
        return kubectl("-n", space, *args, *(["-f-"] if body else []), input=json.dumps(body), **options)

    return run


@pytest.fixture
def reconcile(client, put, space, proxy):
    """Take over and apply. Checks on the way that the outcome was foreseen, and that it is stable."""

    def run(body, keep=()):
        kind = client.discovery.find(body["apiVersion"], body["kind"])
        before = client.get(kind, space, "a")
        foreseen = without_strays(client, kind, client.predict(kind, space, "a", encode(body)), keep=keep)
        assert client.get(kind, space, "a") == before
        absorb(client, kind, before, keep=keep)
        put(body)
        after = client.get(kind, space, "a")
        assert content(after) == content(foreseen)
        proxy.requests.clear()
        absorb(client, kind, after, keep=keep)
        assert without_strays(client, kind, after, keep=keep) == after
        assert proxy.requests == []
        return after

    return run


@pytest.fixture
def strays(client, space):
    return lambda kind: has_strays(next(client.list_metadata(kind, space)))


def lavish(space):
    body = deployment("a", space, replicas=3, strategy={"type": "Recreate"})
    body["metadata"] |= {"labels": {"a": "b"}, "annotations": {"c/d": "e"}}
    pod = body["spec"]["template"]["spec"]
    pod["containers"][0] |= {
        "env": [{"name": "A", "value": "1"}],
        "ports": [{"containerPort": 80}],
        "args": ["x"],
    }
    pod["containers"][0]["resources"] = {"limits": {"cpu": "1"}}
    pod["containers"].append({"name": "side", "image": "side", "args": ["y"]})
    return body


@pytest.mark.parametrize(
    "change",
    [
        ("edit",),
        ("label", "a=b"),
        ("annotate", "a/b=c"),
        ("patch", "-p", '{"spec": {"replicas": 5, "strategy": {"rollingUpdate": {"maxSurge": 3}}}}'),
        ("patch", "-p", '{"spec": {"template": {"spec": {"containers": [{"name": "b", "image": "b"}]}}}}'),
        ("set env", "A=1"),
        ("set image", "main=other"),
    ],
    ids=lambda change: change[0],
)
def test_a_change_by_kubectl_is_undone(put, space, kube, reconcile, strays, live, tmp_path, change):
    body = deployment("a", space)
    kind = put(body)
    original = live("deployment", "a")
    assert not strays(kind)
    (tmp_path / "editor.py").write_text(EDITOR)
    editor = {"KUBE_EDITOR": f"{sys.executable} {tmp_path / 'editor.py'}"}
    kube(*change[0].split(), "deployment/a", *change[1:], env=editor)
    assert strays(kind)
    assert content(reconcile(body)) == content(original)
    assert not strays(kind)


@pytest.mark.parametrize("way", WAYS_TO_MAKE, ids=" ".join)
def test_an_object_of_another_tool_becomes_what_git_says(client, space, kube, reconcile, way):
    kube(*way, body=lavish(space))
    after = reconcile(deployment("a", space))
    kind = client.discovery.find("apps/v1", "Deployment")
    fresh = client.predict(kind, space, "b", encode({**deployment("a", space), "metadata": {"name": "b"}}))
    assert after["spec"] == fresh["spec"]
    assert not {"labels", "annotations"} & after["metadata"].keys()


@pytest.mark.parametrize("way", [("apply",), FLUX], ids=" ".join)
def test_secrets_and_services(space, kube, reconcile, live, way):
    kube(*way, body=resource("v1", "Secret", "a", space, data={"a": "YQ==", "b": "Yg=="}))
    after = reconcile(secret("a", space, a="a"))
    assert after["data"] == {"a": "YQ=="}
    assert LAST_APPLIED not in mapping_at(after, "metadata", "annotations")

    ports = [{"name": "a", "port": 80}, {"name": "b", "port": 81}]
    kube(*way, body=resource("v1", "Service", "a", space, spec={"type": "NodePort", "ports": ports}))
    address = live("service", "a")["spec"]["clusterIP"]
    spec = reconcile(resource("v1", "Service", "a", space, spec={"ports": ports[:1]}))["spec"]
    assert (spec["clusterIP"], spec["type"], len(spec["ports"])) == (address, "ClusterIP", 1)


@pytest.mark.parametrize("way", WAYS_TO_MAKE, ids=" ".join)
def test_a_custom_object_made_in_another_version(put, space, kube, reconcile, way):
    definition = widget_definition(f"{space}.example")
    versions = definition["spec"]["versions"]
    spec = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    versions[0]["schema"]["openAPIV3Schema"]["properties"] = {"spec": spec}
    versions.append({**clone(versions[0]), "name": "v1beta1", "storage": False})
    put(definition)
    old = {"a": {"b": 1, "c": {"d": [1]}}, "e": {"f": 1}, "g": {}}
    eventually(
        lambda: (
            not kube(
                *way, body=resource(f"{space}.example/v1beta1", "Widget", "a", space, spec=old), check=False
            ).returncode
        )
    )
    wanted = {"a": {"b": 2}}
    assert reconcile(resource(f"{space}.example/v1", "Widget", "a", space, spec=wanted))["spec"] == wanted


def test_git_moves_to_a_version_with_other_fields(put, space, kube, reconcile):
    spec = {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "a"}, "maxReplicas": 5}
    put(resource("autoscaling/v1", "HorizontalPodAutoscaler", "a", space, spec=spec))
    kube("patch", "hpa/a", "-p", '{"spec": {"minReplicas": 3}}')
    after = reconcile(resource("autoscaling/v2", "HorizontalPodAutoscaler", "a", space, spec=spec))
    assert after["spec"]["minReplicas"] == 1


def test_other_managers_keep_their_fields(put, space, kube, reconcile, strays):
    body = deployment("a", space)
    kind = put(body)
    kube("rollout", "restart", "deployment/a")
    kube("scale", "deployment/a", "--replicas=4")
    kube("label", "deployment/a", "theirs=1", "--field-manager=flux-client-side-apply")
    assert not strays(kind)
    kube("label", "deployment/a", "stray=1")
    after = reconcile(body)
    assert after["metadata"]["labels"] == {"theirs": "1"}
    assert after["spec"]["replicas"] == 4
    assert "kubectl.kubernetes.io/restartedAt" in after["spec"]["template"]["metadata"]["annotations"]


@pytest.mark.parametrize("way", [("create",), FLUX], ids=" ".join)
def test_kept_fields_finalizers_and_owners_stay(space, kube, reconcile, way):
    body = lavish(space)
    owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": "o", "uid": "1"}
    body["metadata"] |= {"finalizers": ["example.com/a"], "ownerReferences": [owner]}
    kube(*way, body=body)
    containers = "/spec/template/spec/containers"
    keep = [
        "/spec/replicas",
        "/metadata/annotations/c~1d",
        f"{containers}/0/args/0",
        f"{containers}/1/image",
        "/no/such",
    ]
    after = reconcile(deployment("a", space), keep)
    metadata = after["metadata"]
    assert (metadata["finalizers"], metadata["ownerReferences"]) == (["example.com/a"], [owner])
    assert (metadata["annotations"], metadata.get("labels")) == ({"c/d": "e"}, None)
    assert after["spec"]["replicas"] == 3
    found = after["spec"]["template"]["spec"]["containers"]
    assert [(each["image"], each.get("args")) for each in found] == [("web", ["x"]), ("side", None)]


def test_writers_in_between_lose_nothing(client, put, space, kube, live):
    body = config_map("a", space, a="1")
    kind = put(body)
    kube("label", "configmap/a", "stray=1")
    stale, predicted = client.get(kind, space, "a"), client.predict(kind, space, "a", encode(body))
    kube("label", "configmap/a", "theirs=1", "--field-manager=operator")
    assert "labels" not in without_strays(client, kind, predicted)["metadata"]
    absorb(client, kind, stale)
    put(body)
    assert live("configmap", "a")["metadata"]["labels"] == {"theirs": "1"}
    kube("delete", "configmap/a")
    absorb(client, kind, stale)
    assert live("configmap", "a") is None


def test_a_stray_field_that_cannot_go_is_foreseen(client, space, kube):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    claim = resource("v1", "PersistentVolumeClaim", "a", space, spec=spec)
    kube("create", body={**claim, "spec": {**spec, "volumeName": "restored"}})
    kind = client.discovery.find("v1", "PersistentVolumeClaim")
    with pytest.raises(ApiError, match="immutable"):
        without_strays(client, kind, client.predict(kind, space, "a", encode(claim)))
