import subprocess

import pytest

from tests.support.flux import config_map, objects_in, resource, secret, unit

PATCH = {"target": {"kind": "Kustomization"}, "patch": "- {op: add, path: /spec/namePrefix, value: patched-}"}
NESTED = {
    "clusters/prod/apps.yaml": unit("apps", patches=[PATCH]),
    "apps/kustomization.yaml": "resources: [../shared/web.yaml, db.yaml]",
    "shared/web.yaml": unit("web", postBuild={"substitute": {"COUNT": "3"}}),
    "apps/db.yaml": unit("db", namespace=None),
    "web/page.yaml": config_map("page", count="n${COUNT}") + unit("inner"),
    "web/draft.yaml": config_map("draft"),
    "db/table.yaml": config_map("table"),
    "inner/deep.yaml": config_map("deep"),
}


@pytest.fixture
def build(write_files, gitops):
    def run(files, *args, status=0, **options):
        result = gitops("build", "ks", *args, cwd=write_files(files), **options)
        assert result.returncode == status, result.stderr
        return result

    return run


@pytest.mark.parametrize(
    "flags",
    [
        "web --path web --kustomization-file shared/web.yaml",
        "web --path db --kustomization-file shared/web.yaml",
        "web --path web --kustomization-file shared/web.yaml --ignore-paths none.yaml,/draft.yaml",
        "db --path db --kustomization-file apps/db.yaml -n elsewhere",
        "apps --path apps --kustomization-file clusters/prod/apps.yaml -r --timeout 1m --strict-substitute"
        " --local-sources GitRepository/flux-system/flux-system=.",
    ],
)
def test_the_same_flags_give_the_bytes_of_flux(flags, build, tool, tmp_path):
    arguments = [*flags.split(), "--dry-run"]
    ours = build(NESTED, *arguments).stdout
    flux = subprocess.run(
        [tool("flux"), "build", "ks", *arguments], cwd=tmp_path, capture_output=True, text=True
    )
    assert (flux.returncode, ours) == (0, flux.stdout)


def test_the_name_alone_finds_the_unit_with_its_parents_patches(build):
    assert list(objects_in(build(NESTED, "web").stdout)) == [
        "ConfigMap/patched-draft",
        "ConfigMap/patched-page",
        "Kustomization/patched-inner",
    ]
    assert "ConfigMap/deep" in objects_in(build(NESTED, "web", "-r").stdout)


def test_two_clusters_that_declare_the_name_need_a_choice(build):
    files = {
        "clusters/a/u.yaml": unit("app", "./one"),
        "clusters/b/u.yaml": unit("app", "./two"),
        "one/x.yaml": config_map("one"),
        "two/x.yaml": config_map("two"),
    }
    assert "clusters/a, clusters/b\n  choose one with --from" in build(files, "app", status=2).stderr
    assert list(objects_in(build(files, "app", "--from", "clusters/b").stdout)) == ["ConfigMap/two"]
    assert list(objects_in(build(files, "app", "--path", "one").stdout)) == ["ConfigMap/one"]


def test_variables_come_from_the_repository_even_with_a_file(build):
    files = {
        "root/app.yaml": unit("app", postBuild={"substituteFrom": [{"kind": "ConfigMap", "name": "vars"}]}),
        "root/settings.yaml": unit("settings"),
        "settings/vars.yaml": config_map("vars", "flux-system", A="found"),
        "app/x.yaml": config_map("x", a="${A}"),
    }
    for flags in ([], ["--kustomization-file", "root/app.yaml", "--dry-run"]):
        assert objects_in(build(files, "app", *flags).stdout)["ConfigMap/x"]["data"] == {"a": "found"}


def test_an_unknown_name_and_a_timeout_are_errors(build):
    assert "no Kustomization flux-system/nope in ." in build(NESTED, "nope", status=2).stderr
    assert "timed out after 1ms" in build(NESTED, "web", "--timeout", "1ms", status=2).stderr


def test_the_cluster_supplies_what_the_repository_lacks(build, kubectl_for):
    from gitops.sandbox.cluster import Sandbox

    version = {"name": "v1", "served": True, "storage": True}
    version["schema"] = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    names = {"kind": "Kustomization", "plural": "kustomizations"}
    spec = {
        "group": "kustomize.toolkit.fluxcd.io",
        "names": names,
        "scope": "Namespaced",
        "versions": [version],
    }
    definition = "kustomizations.kustomize.toolkit.fluxcd.io"
    sources = {"substituteFrom": [{"kind": "ConfigMap", "name": "vars"}, {"kind": "Secret", "name": "keys"}]}
    files = {"app/x.yaml": config_map("x", a="${A}", b="${B}")}
    with Sandbox() as sandbox:
        kubectl = kubectl_for(sandbox.kubeconfig)
        kubectl(
            "create",
            "-f-",
            input=resource("apiextensions.k8s.io/v1", "CustomResourceDefinition", definition, spec=spec),
        )
        kubectl("wait", "--for=condition=Established", f"crd/{definition}")
        live = (
            unit("app", namespace="default", postBuild=sources)
            + config_map("vars", A="live")
            + secret("keys", B="canary")
        )
        kubectl("create", "-n", "default", "-f-", input=live)
        env = {"KUBECONFIG": sandbox.kubeconfig}
        result = build(files, "app", "-n", "default", env=env)
        assert objects_in(result.stdout)["ConfigMap/x"]["data"] == {"a": "live", "b": "**SOPS**"}
        assert (
            "no Kustomization" in build(files, "app", "-n", "default", "--dry-run", env=env, status=2).stderr
        )


def test_a_unit_that_is_not_found_names_the_parent_that_does_not_build(write_files, gitops):
    files = {"root/u.yaml": unit("middle"), "middle/u.yaml": unit("app"), "middle/bad.yaml": "a: [\n"}
    result = gitops("build", "ks", "app", "--dry-run", cwd=write_files(files))
    assert result.returncode == 2
    assert "flux-system/middle may declare it, but does not build: middle/bad.yaml:1" in result.stderr
