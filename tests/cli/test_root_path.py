"""Finding the root path, and the source that stands for the checkout."""

import pytest

from tests.support.files import write_tree
from tests.support.flux import config_map, git_repository, objects_in, resource, unit

WORKFLOW = {".ci/lint.yaml": "on: push\n"}
ONE_CLUSTER = WORKFLOW | {
    "k8s/cluster/units.yaml": unit("web", "./k8s/apps/web/app", namespace="shop"),
    "k8s/apps/web/app/x.yaml": config_map("x", "n", a="1"),
    "k8s/apps/idle/ks.yaml": unit("idle", "./k8s/apps/idle/app"),
    "k8s/apps/idle/app/y.yaml": config_map("y", "n"),
}
ARTIFACT = {"kind": "OCIRepository", "name": "flux-system"}
PUBLISHED = WORKFLOW | {
    "k8s/cluster/units.yaml": unit("web", "./apps/web", sourceRef=ARTIFACT),
    "k8s/apps/web/x.yaml": config_map("x", "n", a="1"),
}


@pytest.fixture
def run_in(git_repo, gitops):
    def run(files, *args, edits=None, status=0):
        git_repo.commit(files)
        write_tree(git_repo.path, edits or {})
        result = gitops(*args, cwd=git_repo.path)
        assert result.returncode == status, result.stderr
        return result

    return run


@pytest.mark.parametrize("files", [ONE_CLUSTER, PUBLISHED])
def test_the_only_cluster_needs_no_path(run_in, files):
    result = run_in(files, "build", "all")
    assert list(objects_in(result.stdout)) == ["Kustomization/web", "ConfigMap/x"]
    assert result.stderr == "root path: k8s/cluster\n"


@pytest.mark.parametrize("command", [("diff", "all", "--base", "HEAD"), ("check", "--labels", "team")])
def test_diff_and_check_search_too(run_in, command):
    assert run_in(ONE_CLUSTER, *command).stderr.startswith("root path: k8s/cluster\n")


def test_one_of_several_clusters_is_not_guessed(run_in):
    files = ONE_CLUSTER | {"k8s/staging/units.yaml": unit("web", "./k8s/apps/web/app")}
    assert "several root paths: k8s/cluster, k8s/staging\n" in run_in(files, "build", "all", status=2).stderr


def test_a_folder_too_far_up_gets_a_hint(run_in):
    assert run_in(ONE_CLUSTER, "images", "list", ".", status=2).stderr.endswith("further down: k8s/cluster\n")


@pytest.mark.parametrize(("name", "hint"), [("web", "give -n shop"), ("webb", "did you mean 'web'?")])
def test_a_unit_that_is_nearly_named_is_suggested(run_in, name, hint):
    assert hint in run_in(ONE_CLUSTER, "build", "ks", name, "--dry-run", status=2).stderr


@pytest.mark.parametrize("args", [(), ("--local-sources", "OCIRepository/flux-system/flux-system=k8s")])
def test_a_folder_published_as_an_artifact_is_compared_with_the_commit(run_in, args):
    edits = {"k8s/apps/web/x.yaml": config_map("x", "n", a="2")}
    result = run_in(PUBLISHED, "diff", "all", "k8s/cluster", "--base", "HEAD", *args, edits=edits, status=1)
    assert "~ ConfigMap/n/x changed" in result.stdout


def test_an_untracked_local_source_is_the_same_on_both_sides(run_in):
    edits = {"unpacked/apps/web/z.yaml": config_map("z", "n")}
    source = ("--local-sources", "OCIRepository/flux-system/flux-system=unpacked")
    result = run_in(PUBLISHED, "diff", "all", "k8s/cluster", "--base", "HEAD", *source, edits=edits)
    assert result.stderr == "no differences\n"


@pytest.mark.parametrize(("path", "declared"), [("./", False), ("./absent", False), ("./apps", True)])
def test_another_project_s_artifact_is_not_taken_for_the_checkout(run_in, path, declared):
    source = resource("source.toolkit.fluxcd.io/v1", "OCIRepository", "other", "flux-system", spec={})
    units = unit("web", path, sourceRef=ARTIFACT | {"name": "other"}) + (source if declared else "")
    files = {"cluster/units.yaml": units, "apps/x.yaml": config_map("x", "n")}
    assert "is not this repository" in run_in(files, "build", "all", "cluster", status=2).stderr


def test_check_says_that_releases_were_not_looked_into(run_in):
    files = {"app/release.yaml": resource("helm.toolkit.fluxcd.io/v2", "HelmRelease", "web", "n", spec={})}
    assert "1 HelmRelease are not checked" in run_in(files, "check", "app", "--labels", "team").stderr


def test_a_chart_of_a_root_path_says_what_it_lacks(run_in):
    assert "without what they deploy" in run_in(ONE_CLUSTER, "chart", "k8s/cluster", "out").stderr


def test_a_chart_says_that_variables_are_left(run_in):
    files = {"a/x.yaml": config_map("x", host="${HOST}"), "b/x.yaml": config_map("x", run="echo ${HOME}")}
    assert "ConfigMap/x holds `${...}`" in run_in(files, "chart", "a", "one").stderr
    assert "warning" not in run_in(WORKFLOW, "chart", "b", "two").stderr


def overlay(name):
    """A cluster whose folder holds no Kustomization: it patches one that all clusters share."""
    return {
        f"clusters/{name}/kustomization.yaml": "resources: [../../flux/base, ../../web/ks.yaml]\n"
        f"patches: [{{path: ../../flux/{name}/root.yaml}}]\n",
        f"flux/{name}/root.yaml": unit("flux-system", f"./clusters/{name}"),
        "flux/base/kustomization.yaml": "resources: [root.yaml]\n",
        "flux/base/root.yaml": unit("flux-system", "./unset"),
        "web/ks.yaml": unit("web", "./web/app"),
        "web/app/x.yaml": config_map("x", "n"),
    }


def test_an_overlay_is_the_root_and_its_parts_are_not(run_in):
    assert run_in(overlay("prod"), "build", "all").stderr == "root path: clusters/prod\n"
    several = run_in(overlay("test"), "build", "all", status=2)
    assert "several root paths: clusters/prod, clusters/test\n" in several.stderr


def test_an_object_of_the_kind_asked_for_is_suggested(run_in):
    files = {"app/all.yaml": config_map("shop", "n") + resource("v1", "Pod", "shop", "n")}
    assert "did you mean 'cm/shop'?" in run_in(files, "explain", "cm/shopp", "--from", "app", status=2).stderr


def test_the_sandbox_takes_a_feature_branch_for_the_repository(run_in, git_repo):
    url = git_repo.git("remote", "get-url", "origin").strip()
    files = {
        "cluster/all.yaml": resource("v1", "Namespace", "flux-system")
        + git_repository("fleet", url, ref={"branch": "another"})
        + unit("web", source="fleet"),
        "web/x.yaml": config_map("x", "default"),
    }
    assert "ConfigMap/default/x created" in run_in(files, "sync", "--sandbox", "cluster").stdout
