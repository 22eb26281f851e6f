"""Where charts come from."""

import json
import ssl

import pytest
import trustme

from tests.support.git_repo import GitRepo
from tests.support.registry import archive
from tests.support.releases import (
    ECHO,
    chart_files,
    document,
    packaged,
    publish,
    release,
    secret,
    source,
    under,
)
from tests.support.web_server import WebServer

CHART_LAYER = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
OWN = {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}


def label_of(objects):
    return objects["Deployment/web"]["metadata"]["labels"]["chart"]


def push(registry, version):
    layers = {CHART_LAYER: packaged(chart_files(version))}
    return registry.push_image(f"team/app:{version.replace('+', '_')}", layers=layers)


def test_a_repository_with_a_login_and_its_own_authority(project, tmp_path):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    with WebServer(tmp_path, tls=tls) as server:
        publish(server, chart_files())
        server.login = "robot:p@ss/word"
        charts = source(server.url, secretRef={"name": "login"}, certSecretRef={"name": "ca"})
        rest = [charts, release(), secret("ca", **{"ca.crt": authority.cert_pem.bytes().decode()})]
        assert (
            label_of(project.objects(*rest, secret("login", username="robot", password="p@ss/word")))
            == "app-1.0.0"
        )
        refused = project.build(*rest, secret("login", username="robot", password="wrong-canary"))
    assert "status 401" in refused.stderr
    assert "wrong-canary" not in refused.stderr


@pytest.mark.parametrize("passed", [False, True])
def test_a_login_goes_to_another_host_only_when_asked(project, server, tmp_path, passed):
    publish(server, chart_files())
    with WebServer(tmp_path) as other:
        other.routes = dict(server.routes)
        server.routes["/index.yaml"] = other.routes["/index.yaml"].replace(
            b"- app-", f"- {other.url}/app-".encode()
        )
        charts = source(server.url, secretRef={"name": "login"}, passCredentials=passed)
        project.objects(charts, release(), secret("login", username="a", password="b"))
    assert [("Authorization" in headers) for _, headers in other.requests] == [passed]


def test_a_chart_that_lacks_its_digest_is_refused(project, server):
    publish(server, chart_files())
    server.routes["/app-1.0.0.tgz"] = packaged(chart_files("6.6.6"))
    assert "and its repository says" in project.build(source(server.url), release()).stderr
    assert project.starts == []


def test_an_archive_cannot_write_outside_its_folder(project):
    hostile = archive(under("chart", chart_files()) | {"chart/../../escaped": "x"})
    done = project.build(release(chart={"chart": "app.tgz", "sourceRef": OWN}), files={"app.tgz": hostile})
    assert "escaped" in done.stderr and done.returncode == 2


def test_a_registry_as_a_helm_repository_shows_a_bump(project, registry):
    for version in ("1.0.0", "1.1.0+build", "2.0.0"):
        push(registry, version)
    login = secret("login", **{key: value.decode() for key, value in registry.pull_secret().items()})
    access = {"secretRef": {"name": "login"}, "certSecretRef": {"name": "ca"}}
    rest = [
        source(f"oci://{registry.host}/team", type="oci", **access),
        login,
        secret("ca", **{"ca.crt": registry.ca}),
    ]
    project.commit(*rest, release(version="1.0.0"))
    done = project.diff(*rest, release(version="1.x"))
    assert done.returncode == 1, done.stderr
    assert "registry.example/app:v1.0.0" in done.stdout
    assert "registry.example/app:v1.1.0+build" in done.stdout


@pytest.mark.parametrize("version", ["1.0.0", "v1.0.0"])
def test_an_exact_version_is_a_tag_as_it_is_written(project, registry, version):
    for one in ("1.0.0", "v1.0.0"):
        push(registry, one)
    project.env |= registry.env
    objects = project.objects(source(f"oci://{registry.host}/team", type="oci"), release(version=version))
    assert label_of(objects) == f"app-{version}"
    assert not registry.asked("/tags/list")


@pytest.mark.parametrize("by", ["tag", "semver", "digest"])
def test_an_oci_repository_stamps_the_version_with_its_digest(project, registry, by):
    digest = push(registry, "1.2.0")
    push(registry, "2.0.0")
    project.env |= registry.env
    ref = {by: {"tag": "1.2.0", "semver": "1.x", "digest": digest}[by]}
    charts = source(f"oci://{registry.host}/team/app", "OCIRepository", ref=ref)
    objects = project.objects(charts, release(chartRef={"kind": "OCIRepository", "name": "charts"}))
    assert label_of(objects) == f"app-1.2.0_{digest[7:19]}"


def test_a_chart_with_the_legacy_media_type(project, registry):
    registry.push_image("team/app:1.0.0", layers={"application/tar+gzip": packaged(chart_files())})
    project.env |= registry.env
    objects = project.objects(source(f"oci://{registry.host}/team", type="oci"), release())
    assert label_of(objects) == "app-1.0.0"


@pytest.mark.parametrize("suffix", ["", ":1.0.0_b", "@{}", ":1.0.0_b@{}"])
def test_an_index_that_points_into_a_registry(project, server, registry, suffix):
    url = f"oci://{registry.host}/team/app{suffix.format(push(registry, '1.0.0+b'))}"
    push(registry, "2.0.0")
    entries = {"app": [{"name": "app", "version": "1.0.0+b", "urls": [url]}]}
    server.routes["/index.yaml"] = json.dumps({"apiVersion": "v1", "entries": entries}).encode()
    project.env |= registry.env
    assert label_of(project.objects(source(server.url), release())) == "app-1.0.0_b"


def test_an_archive_is_asked_for_as_helm_does(project, server):
    publish(server, chart_files())
    server.routes["/index.yaml"] = server.routes["/index.yaml"].replace(b".tgz", b".tgz?own=1")
    project.objects(source(f"{server.url}?signature=a"), release())
    path, headers = server.requests[-1]
    assert (path, headers["Accept"]) == (
        "/app-1.0.0.tgz?signature=a",
        "application/gzip,application/octet-stream",
    )


def test_a_helm_chart_with_values_files(project, server):
    publish(server, chart_files(echo=ECHO) | {"big.yaml": "size: big"})
    spec = {
        "chart": "app",
        "valuesFiles": ["big.yaml"],
        "sourceRef": {"kind": "HelmRepository", "name": "charts"},
    }
    chart = document("source.toolkit.fluxcd.io/v1", "HelmChart", "app", spec=spec)
    objects = project.objects(
        source(server.url), chart, release(chartRef={"kind": "HelmChart", "name": "app"})
    )
    assert objects["Echo/web"]["spec"] == {"size": "big"}


def test_a_chart_in_git_gets_its_dependencies_and_values_files(project, server):
    named = ECHO.replace(".Release.Name", ".Chart.Name")
    publish(
        server,
        *(
            chart_files(version, "far", echo=named.replace(".Values", ".Chart.Version"))
            for version in ("1.0.0", "1.5.0")
        ),
    )
    needs = [
        {"name": "near", "version": "1.0.0", "repository": "file://../near"},
        {"name": "far", "version": "1.x", "repository": server.url},
    ]
    files = under("charts/app", chart_files(metadata=f"dependencies: {json.dumps(needs)}"))
    files |= under("charts/near", chart_files(name="near", echo=named)) | {"prod.yaml": "replicas: 5"}
    chart = {
        "chart": "./charts/app",
        "sourceRef": OWN,
        "valuesFiles": ["charts/app/values.yaml", "./prod.yaml"],
    }
    objects = project.objects(release(chart=chart), files=files)
    assert objects["Deployment/web"]["spec"]["replicas"] == 5
    assert (objects["Echo/near"]["spec"]["replicas"], objects["Echo/far"]["spec"]) == (1, "1.5.0")
    lock = {
        "charts/app/Chart.lock": json.dumps({"dependencies": [needs[0], needs[1] | {"version": "1.0.0"}]})
    }
    assert project.objects(release(chart=chart), files=lock)["Echo/far"]["spec"] == "1.0.0"
    assert not (project.repo.path / "charts/app/charts").exists()


def test_a_cycle_of_dependencies_is_an_error(project):
    files = under("app", chart_files(metadata="dependencies: [{name: app, repository: 'file://.'}]"))
    assert "form a cycle" in project.build(release(chart={"sourceRef": OWN}), files=files).stderr


def test_a_chart_in_another_git_repository(project, tmp_path_factory):
    other = GitRepo(tmp_path_factory.mktemp("other"))
    other.commit(under("app", chart_files("3.0.0")))
    other.git("tag", "v3")
    other.git("push", "origin", "v3")
    charts = source(other.url, "GitRepository", ref={"tag": "v3"})
    chart = {"sourceRef": {"kind": "GitRepository", "name": "charts"}}
    assert label_of(project.objects(charts, release(chart=chart))) == "app-3.0.0"
