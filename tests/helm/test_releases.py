"""HelmReleases through the real command, with the real helm."""

import json

import pytest

from tests.support.releases import (
    DEPLOYMENT,
    ECHO,
    chart_files,
    config_map,
    document,
    expanded,
    publish,
    release,
    source,
    under,
)

HOOK = "apiVersion: v1\nkind: Pod\nmetadata: {name: %s, annotations: {helm.sh/hook: %s}}\n"
CRDS = """\
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: echoes.example.test}
spec: {group: example.test, scope: Cluster, names: {kind: Echo}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: others.example.test}
"""


@pytest.mark.parametrize("api", ["v2", "v2beta2", "v2beta1"])
def test_a_release_gets_the_highest_version_its_name_its_namespace_and_labels(project, server, api):
    publish(server, *map(chart_files, ["1.0.0", "1.10.0", "1.11.0-rc.1", "2.0.0"]), chart_files(name="other"))
    objects = project.objects(source(server.url), release(version="1.x", api=api, targetNamespace="shop"))
    assert objects["Deployment/shop-web"]["metadata"] == {
        "name": "shop-web",
        "namespace": "shop",
        "labels": {
            "chart": "app-1.10.0",
            "helm.toolkit.fluxcd.io/name": "web",
            "helm.toolkit.fluxcd.io/namespace": "apps",
        },
    }


def test_a_long_name_is_shortened_as_helm_controller_does(project, server):
    publish(server, chart_files())
    long = release("with-a-nice-long-name", targetNamespace="a-very-lengthy-target-namespace-of-ours")
    [name] = project.objects(source(server.url), long)
    assert name.startswith("Deployment/a-very-lengthy-target-namespace-of-ours--")
    assert len(name.partition("/")[2]) == 53


def test_values_merge_in_fluxs_order(project, server):
    publish(server, chart_files(echo=ECHO))
    refs = [
        {"kind": "ConfigMap", "name": "first"},
        {"kind": "ConfigMap", "name": "second", "valuesKey": "more"},
        {"kind": "Secret", "name": "absent", "optional": True},
        {"kind": "ConfigMap", "name": "second", "valuesKey": "port", "targetPath": r"deep.a\.b[1]"},
        {"kind": "ConfigMap", "name": "second", "valuesKey": "port", "targetPath": "deep.port"},
    ]
    objects = project.objects(
        source(server.url),
        config_map("first", **{"values.yaml": "a: 1\nb: 1\nc: 1\nflag: yes"}),
        config_map("second", more="b: 2\nc: 2", port="8080"),
        release(valuesFrom=refs, values={"c": "é\u2028", "deep": {"port": 1, "kept": "on"}}),
    )
    assert objects["Echo/web"]["spec"] == {
        "replicas": 1,
        "a": 1,
        "b": 2,
        "c": "é\u2028",
        "flag": True,
        "deep": {"port": 8080, "kept": "on", "a.b": [None, 8080]},
    }


def test_crds_hooks_and_tests_follow_the_spec(project, server):
    files = chart_files(echo=ECHO, hook=HOOK % ("hook", "pre-install"), test=HOOK % ("test", "test"))
    publish(server, files | {"crds/all.yaml": CRDS})
    usual = project.objects(source(server.url), release(commonMetadata={"labels": {"team": "a"}}))
    crds = {f"CustomResourceDefinition/{name}.example.test" for name in ("echoes", "others")}
    assert usual.keys() == {"Echo/web", "Pod/hook", *crds}
    assert "namespace" not in usual["Echo/web"]["metadata"]
    assert {name for name, body in usual.items() if "team" not in body["metadata"]["labels"]} == crds
    tested = release(install={"crds": "Skip"}, test={"enable": True})
    assert project.objects(source(server.url), tested).keys() == {"Echo/web", "Pod/hook", "Pod/test"}
    bare = release(install={"crds": "Skip", "disableHooks": True})
    assert project.objects(source(server.url), bare).keys() == {"Echo/web"}


def test_post_renderers_run_in_turn(project, server):
    publish(server, chart_files())
    patch = {"target": {"kind": "Deployment"}, "patch": "- {op: replace, path: /spec/replicas, value: 7}"}
    renderers = [
        {"kustomize": {"patches": [patch], "images": [{"name": "registry.example/app", "newName": "a/b"}]}},
        {"kustomize": {"images": [{"name": "a/b", "newTag": "9"}]}},
    ]
    spec = project.objects(source(server.url), release(postRenderers=renderers))["Deployment/web"]["spec"]
    assert (spec["replicas"], spec["template"]["spec"]["containers"][0]["image"]) == (7, "a/b:9")


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        (release("bad", "9.x"), "has no version 9.x"),
        (release("bad", "no range"), "is not a semver range"),
        (release("bad", chart={"chart": "ap"}), "did you mean 'app'"),
        (release("bad", chart={"sourceRef": {"kind": "HelmRepository", "name": "x"}}), "does not exist"),
        (release("bad", chart={"valuesFiles": ["absent.yaml"]}), "no such file: absent.yaml"),
        (release("bad", values=["a"]), "values: expected a mapping"),
        (release("bad", values={"replicas": "a: b: c"}), "helm: YAML parse error"),
        (release("bad", values={"replicas": 2_000_000_000}, chart={"chart": "greedy"}), "limit of 2 GiB"),
        (release("bad", releaseName="--post-renderer=x"), "release name"),
        (release("bad", postRenderers=[{"kustomize": {"patches": [{"patch": "a"}]}}]), "postRenderers[0]"),
    ],
    ids=lambda value: "" if "{" in value else value,
)
def test_a_broken_release_is_reported_and_the_rest_is_printed(project, server, broken, cause):
    publish(
        server, chart_files(), chart_files(name="greedy", big='{{ repeat (int .Values.replicas) "abcd" }}')
    )
    done = project.build(source(server.url), broken, release())
    assert done.returncode == 2
    assert done.stderr.startswith("error: apps/HelmRelease.bad: cluster/all.yaml:4: ")
    assert cause in done.stderr
    assert list(expanded(done.stdout)) == ["Deployment/web"]


def test_without_helm_the_error_says_so(project, server):
    publish(server, chart_files())
    project.write(source(server.url), release())
    done = project.run("build", "all", "cluster", "--helm-command", "no-such-helm")
    assert done.returncode == 2
    assert "no-such-helm, which was not found" in done.stderr


def test_a_chart_sees_only_the_cluster_that_it_is_told_of(project, server):
    facts = """{{ dict "v" .Capabilities.KubeVersion.Version "has" (.Capabilities.APIVersions.Has "a.test/v1")
        "found" (lookup "v1" "Secret" "" "") "host" (getHostByName "localhost") | toJson }}"""
    publish(server, chart_files(echo=ECHO.replace("{{ toJson .Values }}", facts)))
    project.write(source(server.url), release())
    flags = ["--helm-kube-version", "1.31.2", "--helm-api-versions", "a.test/v1"]
    spec = expanded(project.run("build", "all", "cluster", *flags).stdout)["Echo/web"]["spec"]
    assert spec == {"v": "v1.31.2", "has": True, "found": {}, "host": ""}


def test_one_unit_finds_the_source_that_another_declares(project, server):
    publish(server, chart_files())
    own = {"kind": "GitRepository", "name": "flux-system"}
    units = [
        document(
            "kustomize.toolkit.fluxcd.io/v1",
            "Kustomization",
            name,
            "flux-system",
            spec={"path": name, "sourceRef": own},
        )
        for name in ("apps", "sources")
    ]
    project.write(*units, files={"apps/a.yaml": release(), "sources/a.yaml": source(server.url)})
    done = project.run("build", "ks", "apps", "--dry-run")
    assert list(expanded(done.stdout)) == ["Deployment/web"], done.stderr


def test_check_and_images_see_the_charts_objects(project, server):
    publish(server, chart_files())
    project.write(source(server.url), release())
    listed = project.run("images", "list", "cluster", "-o", "json")
    assert [one["image"] for one in json.loads(listed.stdout)["images"]] == ["registry.example/app:v1.0.0"]
    checked = project.run("check", "cluster", "--labels", "team")
    assert checked.returncode == 1, checked.stderr
    assert "cluster/all.yaml:4" in checked.stdout
    assert "Deployment/apps/web" in checked.stdout


def test_a_version_bump_shows_in_the_deployment_and_nothing_else_is_rendered(project, server):
    publish(server, chart_files("1.0.0"), chart_files("1.1.0"))
    others = [release(f"other-{number}", "1.0.0") for number in range(5)]
    project.commit(source(server.url), release(version="1.0.0"), *others)
    done = project.diff(source(server.url), release(version="1.1.0"), *others)
    assert done.returncode == 1, done.stderr
    assert "Deployment/apps/web" in done.stdout
    assert "registry.example/app:v1.0.0" in done.stdout
    assert "registry.example/app:v1.1.0" in done.stdout
    assert len(project.starts) == 2


def test_a_diff_follows_values_and_templates_and_shows_what_comes_and_goes(project, server):
    publish(server, chart_files())
    in_git = release(
        "own",
        chart={
            "chart": "chart",
            "sourceRef": {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"},
        },
    )
    same = [
        source(server.url),
        in_git,
        release(valuesFrom=[{"kind": "ConfigMap", "name": "v", "valuesKey": "k"}]),
    ]
    project.commit(
        *same, config_map("v", k="replicas: 2"), release("old"), files=under("chart", chart_files())
    )
    edited = {"chart/templates/app.yaml": DEPLOYMENT.replace("name: app", "name: main")}
    done = project.diff(*same, config_map("v", k="replicas: 3"), release("new"), files=edited)
    headings = [line for line in done.stdout.splitlines() if "Deployment/" in line]
    assert [(line[0], line.split()[1]) for line in headings] == [
        ("+", "Deployment/apps/new"),
        ("-", "Deployment/apps/old"),
        ("~", "Deployment/apps/own"),
        ("~", "Deployment/apps/web"),
    ]


def test_a_release_that_breaks_shows_no_deletions_and_one_that_was_broken_only_warns(project, server):
    publish(server, chart_files())
    lost = release("lost", chart={"sourceRef": {"kind": "HelmRepository", "name": "absent"}})
    project.commit(source(server.url), release(), lost)
    done = project.diff(source(server.url), release(version="9.0.0"), lost)
    assert done.returncode == 2
    assert "Deployment" not in done.stdout
    assert "warning: apps/HelmRelease.lost: not compared" in done.stderr


def test_a_second_build_starts_helm_only_for_what_changed(project, server):
    publish(server, chart_files())
    first = project.objects(source(server.url), release("a"), release("b"))
    second = project.objects(source(server.url), release("a"), release("b", values={"replicas": 4}))
    assert second["Deployment/a"] == first["Deployment/a"]
    assert second["Deployment/b"]["spec"]["replicas"] == 4
    assert len(project.starts) == 3
    assert [path for path, _ in server.requests].count("/app-1.0.0.tgz") == 1
    for file in project.cache.glob("helm-*/*"):
        file.write_bytes(file.read_bytes()[:-9])
    assert project.objects(source(server.url), release("a"), release("b")) == first


def test_releases_of_one_name_in_two_clusters_are_compared_apart(project, server):
    publish(server, chart_files())
    own = {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}
    files, units = {}, []
    for name in ("east", "west"):
        spec = {"path": name, "sourceRef": own, "kubeConfig": {"secretRef": {"name": name}}}
        units.append(document("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, spec=spec))
        files[f"{name}/all.yaml"] = source(server.url) + release()
    project.commit(*units, files=files)
    done = project.diff(*units, files={"east/all.yaml": source(server.url) + release(values={"replicas": 3})})
    assert "# apps/HelmRelease.web@apps.east\n~ Deployment/apps/web changed" in done.stdout
    assert done.stderr == "2 changed\n"


@pytest.mark.parametrize(
    ("naming", "name", "cause"),
    [("generateName: job-", "job-**GENERATED**", "no metadata.name"), ("name: a, name: b", "b", "twice")],
)
def test_what_bypasses_the_post_renderer_is_read_as_helm_reads_it(project, server, naming, name, cause):
    hook = HOOK.replace("name: %s", naming) % "pre-install"
    publish(server, chart_files(hook=hook) | {"crds/all.yaml": CRDS + "spec: {}\nspec: {group: last}\n"})
    output = project.build(source(server.url), release(postRenderStrategy="nohooks")).stdout
    assert f"\n  name: {name}\n" in output
    objects = expanded(output)
    assert objects["CustomResourceDefinition/others.example.test"]["spec"] == {"group": "last"}
    refused = project.build(source(server.url), release())
    assert refused.returncode == 2 and cause in refused.stderr
