import pytest

from gitops.render.cache import RenderCache
from gitops.render.repository import Repository
from gitops.render.supply.inputs import Inputs
from gitops.render.walk import render_all
from gitops.source.folder import FolderTree
from tests.support.artifacts import flux_push, generator, oci_repository, registry_secrets, unit_from
from tests.support.files import write_tree
from tests.support.flux import config_map, objects_in, resource, unit
from tests.support.registry import LAYER, archive
from tests.support.tenants import tenant_root

NS = "flux-system"
COPIES = {"@repo/apps/base/**": "@artifact/base/", "@repo/apps/staging/**": "@artifact/staging/"}
MONOREPO = {
    "clusters/staging/all.yaml": unit_from("ExternalArtifact", "apps", NS, "./staging")
    + generator(NS, {"apps": COPIES}),
    "apps/base/kustomization.yaml": "resources: [map.yaml]",
    "apps/base/map.yaml": config_map("app", "shop", size="small"),
    "apps/staging/kustomization.yaml": "resources: [../base]",
}
LOGIN = {"secretRef": {"name": "pull"}, "certSecretRef": {"name": "trust"}}


@pytest.fixture
def build(gitops, write_files):
    def run(files, *flags, **options):
        return gitops("build", "all", "clusters/staging", *flags, cwd=write_files(files), **options)

    return run


@pytest.fixture
def build_oci(build, registry):
    def run(*others, env=None, **spec):
        root = oci_repository("app", NS, registry, **spec) + unit_from("OCIRepository", "app", NS)
        files = {"clusters/staging/all.yaml": root + registry_secrets(registry, NS) + "".join(others)}
        return build(files, "--fetch-sources", env=env)

    return run


def maps_in(done):
    assert done.returncode == 0, done.stderr
    return sorted(key.partition("/")[2] for key in objects_in(done.stdout) if key.startswith("ConfigMap/"))


def test_a_generated_artifact_needs_no_flag(build, gitops, tmp_path):
    assert maps_in(build(MONOREPO)) == ["app"]
    assert maps_in(gitops("build", "all", tmp_path / "clusters/staging")) == ["app"]


def test_diff_and_explain_see_through_it(gitops, tmp_path, git_repo):
    git_repo.commit(MONOREPO)
    work = write_tree(git_repo.path, {"apps/base/map.yaml": config_map("app", "shop", size="large")})
    diff = gitops("diff", "all", "clusters/staging", "--base", "HEAD", cwd=work)
    assert diff.returncode == 1 and "small" in diff.stdout and "large" in diff.stdout, diff.stderr
    explained = gitops("explain", "ConfigMap/app", "data.size", cwd=work)
    assert "apps/base/map.yaml:8" in explained.stdout, explained.stderr


def test_a_render_is_kept_until_a_copied_file_changes(write_files):
    cache = RenderCache()

    def objects(files):
        repository = Repository(FolderTree(write_files(files)), "clusters/staging", Inputs(), cache=cache)
        return render_all(repository)[-1].objects

    first = objects(MONOREPO)
    assert objects({"apps/other.yaml": "a: b"}) is first
    assert objects({"apps/base/map.yaml": config_map("renamed")})[0].id.name == "renamed"


def test_a_path_pattern_and_a_generator_that_a_later_unit_brings(build):
    copies = {"{app}-{env}": {"@repo/apps/{app}/{env}/**": "@artifact/"}}
    units = "".join(unit_from("ExternalArtifact", name, NS) for name in ("my-shop-eu", "blog-us"))
    files = {
        "clusters/staging/all.yaml": units + unit("sources"),
        "sources/all.yaml": generator(NS, copies, pathPattern="@repo/apps/{app}/{env}"),
        "apps/My-Shop/eu/a.yaml": config_map("shop"),
        "apps/blog/us/a.yaml": config_map("blog"),
        "apps/blog/us/draft.yaml": config_map("draft"),
        ".sourceignore": "draft.yaml",
    }
    assert maps_in(build(files)) == ["blog", "shop"]
    missing = build({"clusters/staging/more.yaml": unit_from("ExternalArtifact", "blog-eu", NS)})
    assert missing.returncode == 2 and "no folder matches" in missing.stderr


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ("", "no ArtifactGenerator in the repository makes"),
        (generator(NS, {"apps": {"@repo/gone/**": "@artifact/"}}), "no file matches"),
        (generator(NS, {"apps": {"@other/**": "@artifact/"}}), "no alias 'other'"),
        ("".join(generator(NS, {"apps": COPIES}, name=name) for name in "ab"), "named apps too"),
        (generator(NS, {"apps": {"apps": "@artifact/"}}), "spec.artifacts[0].copy[0].from"),
        (
            generator(
                NS, {"apps": COPIES}, sources=[{"alias": "repo", "kind": "ExternalArtifact", "name": "apps"}]
            ),
            "cycle",
        ),
    ],
    ids=["absent", "empty", "alias", "twice", "shape", "cycle"],
)
def test_a_bad_generator_fails_its_unit(build, declared, message):
    done = build({"clusters/staging/all.yaml": unit_from("ExternalArtifact", "apps", NS) + declared})
    assert done.returncode == 2 and message in done.stderr and "all.yaml:" in done.stderr, done.stderr


def test_a_tenants_generator_stays_in_its_namespace(build):
    taking = generator("shop", {"all": {"@repo/private/**": "@artifact/"}})
    files = {
        "clusters/staging/all.yaml": tenant_root("shop"),
        "team/all.yaml": taking + unit_from("ExternalArtifact", "all", "shop"),
        "private/a.yaml": config_map("classified", "shop"),
    }
    done = build(files)
    assert "of another namespace" in done.stderr and "classified" not in done.stdout


def test_each_kind_of_ref(build_oci, registry, tmp_path_factory):
    digests = {
        tag: flux_push(
            registry, f"app:{tag}", tmp_path_factory.mktemp("app"), {"a.yaml": config_map(f"v{tag}")}
        )
        for tag in ("latest", "1.0.0", "1.1.0-rc.1", "1.2.0")
    }
    for ref, tag in [
        ({}, "latest"),
        ({"tag": "1.0.0"}, "1.0.0"),
        ({"tag": "1.0.0", "semver": "1.x"}, "1.2.0"),
        ({"semver": ">=1.0.0-0", "semverFilter": "-rc"}, "1.1.0-rc.1"),
        ({"semver": "1.x", "digest": digests["1.0.0"]}, "1.0.0"),
    ]:
        assert maps_in(build_oci(ref=ref, **LOGIN)) == [f"v{tag}"]


def test_layer_selector_ignore_and_an_accounts_pull_secrets(build_oci, registry):
    wanted = archive({"a.yaml": config_map("kept"), "b.yaml": config_map("ignored")})
    registry.push_image("app:latest", layers={"text/plain": b"notes", LAYER: wanted})
    account = resource("v1", "ServiceAccount", "puller", NS, imagePullSecrets=[{"name": "pull"}])
    spec = {"layerSelector": {"mediaType": LAYER}, "ignore": "b.yaml", "certSecretRef": {"name": "trust"}}
    assert maps_in(build_oci(account, serviceAccountName="puller", **spec)) == ["kept"]
    assert "not a tar.gz" in build_oci(env=registry.env).stderr


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"verify": {"provider": "cosign"}}, "spec.verify is not supported"),
        ({"provider": "aws"}, "spec.provider aws is not supported"),
        ({"ref": {"tag": "9"}}, "has no tag 9"),
        ({"secretRef": {"name": "trust"}}, "not a pull secret"),
        ({"url": "app"}, "oci://"),
    ],
    ids=str,
)
def test_a_bad_oci_repository_is_named(build_oci, spec, message):
    done = build_oci(**LOGIN | spec)
    assert done.returncode == 2 and message in done.stderr and "OCIRepository/flux-system/app" in done.stderr


def test_a_tenant_does_not_get_the_machines_login(build, registry):
    registry.push_image("app:latest", layers={LAYER: archive({"a.yaml": config_map("classified")})})
    own = oci_repository("app", "shop", registry) + unit_from("OCIRepository", "app", "shop")
    files = {"clusters/staging/all.yaml": tenant_root("shop"), "team/all.yaml": own}
    done = build(files, "--fetch-sources", env=registry.env)
    assert "wants a login" in done.stderr and "classified" not in done.stdout


def test_a_path_pattern_cannot_make_artifacts_without_end(build):
    copies = {f"{{app}}-{number}": {"@repo/apps/{app}/**": "@artifact/"} for number in range(101)}
    declared = generator(NS, copies, pathPattern="@repo/apps/{app}") + unit_from(
        "ExternalArtifact", "a0-0", NS
    )
    done = build({"clusters/staging/all.yaml": declared, **{f"apps/a{n}/a.yaml": "" for n in range(100)}})
    assert done.returncode == 2 and "limit of 10000 artifacts" in done.stderr, done.stderr
