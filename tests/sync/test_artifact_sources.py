import pytest

from tests.support.artifacts import flux_push, generator, oci_repository, registry_secrets, unit_from
from tests.support.cluster import namespace_object
from tests.support.flux import config_map
from tests.support.tenants import problems


@pytest.fixture
def maps(kubectl, namespace):
    query = ("-l", "kustomize.toolkit.fluxcd.io/name", "-o", "jsonpath={.items[*].metadata.name}")
    return lambda: kubectl("get", "configmaps", "-n", namespace, *query).stdout.split()


def test_an_artifact_is_followed_and_an_outage_prunes_nothing(
    sync, registry, namespace, kubectl, maps, tmp_path_factory
):
    def push(*names):
        files = {f"{name}.yaml": config_map(name, namespace) for name in names}
        return flux_push(registry, "app:latest", tmp_path_factory.mktemp("app"), files)

    kubectl("apply", "-f-", input=namespace_object(namespace) + registry_secrets(registry, namespace))
    patch = '{"imagePullSecrets": [{"name": "pull"}]}'
    kubectl("create", "serviceaccount", "puller", "-n", namespace)
    kubectl("patch", "serviceaccount", "puller", "-n", namespace, "-p", patch)
    login = {"serviceAccountName": "puller", "certSecretRef": {"name": "trust"}}
    source = oci_repository("app", namespace, registry, **login)
    files = {"root/all.yaml": source + unit_from("OCIRepository", "app", namespace)}
    digest, report = push("a", "b"), sync(files)
    assert maps() == ["a", "b"] and report.ok, problems(report)
    assert report.units[-1].revision == f"latest@{digest}"

    registry.requests.clear()
    assert sync(files).ok and not registry.asked("/blobs/")
    registry.down = True
    assert "is failing" in problems(sync(files)) and maps() == ["a", "b"]
    registry.down = False
    push("a", "c")
    assert sync(files).ok and maps() == ["a", "c"]


def test_a_generator_joins_sources_where_its_kind_is_not_served(
    sync, registry, namespace, maps, tmp_path_factory
):
    flux_push(registry, "app:latest", tmp_path_factory.mktemp("app"), {"a.yaml": config_map("a", namespace)})
    sources = [
        {"alias": "repo", "kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"},
        {"alias": "app", "kind": "OCIRepository", "name": "app"},
    ]

    def root(folder):
        copies = {"@app/**": "@artifact/", f"@repo/{folder}/**": "@artifact/"}
        return (
            namespace_object(namespace)
            + registry_secrets(registry, namespace)
            + oci_repository(
                "app", namespace, registry, secretRef={"name": "pull"}, certSecretRef={"name": "trust"}
            )
            + generator(namespace, {"joined": copies}, sources=sources)
            + unit_from("ExternalArtifact", "joined", namespace)
        )

    report = sync({"root/all.yaml": root("extra"), "extra/b.yaml": config_map("b", namespace)})
    assert report.ok and maps() == ["a", "b"], problems(report)
    assert "no file matches" in problems(sync({"root/all.yaml": root("misspelt")}))
    assert maps() == ["a", "b"]
