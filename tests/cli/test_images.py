import json

import pytest
import yaml

from tests.conftest import run
from tests.support.flux import secret, unit
from tests.support.registry import DOCKER_LIST

CONFIG = "---\napiVersion: kbld.k14s.io/v1alpha1\nkind: Config\n"


def pod(*images, name="web"):
    containers = "".join(f"  - image: {image}\n" for image in images)
    return f"---\napiVersion: v1\nkind: Pod\nmetadata: {{name: {name}}}\nspec:\n  containers:\n{containers}"


def images_of(result):
    assert result.returncode == 0, result.stderr
    pods = [body for body in yaml.safe_load_all(result.stdout) if body and body["kind"] == "Pod"]
    return [container["image"] for body in pods for container in body["spec"]["containers"]]


def test_digests_equal_cranes_with_one_request_each(gitops, registry, tool):
    registry.push_image("single:1")
    registry.push_index("index:1")
    registry.push_index("list:1", media_type=DOCKER_LIST)
    names = [f"{registry.host}/{name}:1" for name in ("single", "index", "list")]
    ours = images_of(gitops("images", "resolve", input=pod(*names, *names), env=registry.env))
    assert len({path for _, path in registry.asked()}) == 3
    digests = [run([tool("crane"), "digest", name], env=registry.env).stdout.strip() for name in names]
    assert ours == 2 * [f"{name}@{digest}" for name, digest in zip(names, digests, strict=True)]


def test_list_is_offline_and_says_where(gitops, registry, write_files):
    root = write_files({"app/pod.yaml": pod(f"{registry.host}/app:1")})
    (image,) = json.loads(gitops("images", "list", "app", "-o", "json", cwd=root).stdout)["images"]
    (use,) = image["uses"]
    assert (use["file"], use["line"], use["object"]) == ("app/pod.yaml", 7, "Pod/web")
    text = gitops("images", "list", "app/pod.yaml", cwd=root).stdout
    assert text == f"{image['image']}\n  app/pod.yaml:7  Pod/web  spec.containers[0].image\n"
    assert not registry.requests


def test_without_rules_nothing_happens(gitops, registry, write_files):
    root = write_files({"pod.yaml": pod(image := f"{registry.host}/app:1")})
    result = gitops("build", "all", root, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert images_of(result) == [image]
    assert "gitops.images" not in result.stderr
    assert "gitops.registry" not in result.stderr


def test_a_config_in_a_build_is_followed_and_removed(gitops, registry, write_files):
    for tag in ("1.0.0", "2.0.0", "1.3.0-rc.1"):
        registry.push_image(f"app:{tag}")
    _, platforms = registry.push_index("app:1.2.0")
    rules = f"""{CONFIG}overrides:
- image: app
  newImage: {registry.host}/app
  tagSelection: {{semver: {{constraints: "<2.0.0"}}}}
  platformSelection: {{os: linux, architecture: arm64}}
- imageRepo: next
  newImage: {registry.host}/app
  tagSelection: {{semver: {{constraints: "<2.0.0", prereleases: {{identifiers: [rc]}}}}}}
"""
    root = write_files({"kustomization.yaml": "resources: [a.yaml]", "a.yaml": pod("app", "next:0") + rules})
    built = gitops("build", "all", root, env=registry.env)
    first, second = images_of(built)
    assert first == f"{registry.host}/app:1.2.0@{platforms['linux/arm64']}"
    assert ":1.3.0-rc.1@" in second
    assert "kbld" not in built.stdout
    explained = gitops("explain", "Pod/web", "spec.containers[0].image", cwd=root, env=registry.env).stdout
    assert "a.yaml:13" in explained.splitlines()[-1]
    assert first in explained.splitlines()[-1]
    assert "has no metadata.name" in gitops("kustomize", root).stderr


@pytest.mark.parametrize("form", ["kbld", "imgpkg"])
def test_a_lock_holds_when_the_tag_moves(gitops, registry, write_files, form):
    image, digest = f"{registry.host}/app:1", registry.push_image("app:1")
    lock = gitops("images", "lock", "--format", form, input=pod(image), env=registry.env).stdout
    root = write_files({"lock.yaml": lock, "app/pod.yaml": pod(image)})
    registry.push_image("app:1")
    registry.requests.clear()
    assert images_of(gitops("build", "all", "app", "--lock", "lock.yaml", cwd=root)) == [f"{image}@{digest}"]
    assert images_of(gitops("images", "resolve", input=lock + pod(image))) == [f"{image}@{digest}"]
    assert not registry.requests


def test_a_lock_keeps_rules_and_their_aim(gitops):
    rules = f"""{CONFIG}searchRules: [keyMatcher: {{path: [spec, {{allKeys: true}}, side]}}]
overrides:
- {{image: a, newImage: "one:1", preresolved: true,
   resourceMatchers: [labelSelectorMatcher: {{selector: x}}]}}
- {{image: a, newImage: "two:1", preresolved: true}}
"""
    objects = pod("a") + pod("a", name="b, labels: {x: y}") + "  more: {side: a}\n"
    lock = gitops("images", "lock", input=rules + objects).stdout
    resolved = gitops("images", "resolve", input=lock + objects)
    assert images_of(resolved) == ["two:1", "one:1"]
    assert "side: one:1" in resolved.stdout


def test_kblds_form_and_annotation(gitops, registry, write_files):
    image, digest = f"{registry.host}/app:1", registry.push_image("app:1")
    root = write_files({"config.yaml": "images: {format: kbld, annotation: true}"})
    result = gitops("images", "resolve", "--config", root / "config.yaml", input=pod(image), env=registry.env)
    assert images_of(result) == [url := f"{registry.host}/app@{digest}"]
    note = next(yaml.safe_load_all(result.stdout))["metadata"]["annotations"]["kbld.k14s.io/images"]
    assert yaml.safe_load(note) == [{"url": url, "origins": [{"resolved": {"url": image, "tag": "1"}}]}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CONFIG + "sources: [{image: a, path: .}]", "stdin:4: kbld Config: sources: images are not built"),
        (CONFIG + "searchRules:\n- updateStrategy: {none: {}}", "stdin:5: searchRules[0]: needs keyMatcher"),
        (CONFIG + "searchRules:\n- valueMatcher: {regex: (}", "searchRules[0].valueMatcher: '(' is not a"),
        (CONFIG + "overrides:\n- image: a", "overrides[0]: needs newImage"),
        (
            CONFIG + "overrides: [{image: a, newImage: 'b #', preresolved: true}]\n" + pod("a"),
            "overrides[0] at",
        ),
        (CONFIG.replace("Config", "Confg"), "must be Config"),
        (CONFIG.replace("v1alpha1", "v2"), "apiVersion must be"),
        (pod("App:1"), "stdin:7: Pod/web: spec.containers[0].image: 'App:1' is not an image reference"),
        ("- a", "not a Kubernetes object"),
    ],
)
def test_bad_input_is_named(gitops, text, message):
    result = gitops("images", "resolve", input=text)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.parametrize(("tag", "env"), [("2", {}), ("1", {"DOCKER_CONFIG": None, "HOME": "/nonexistent"})])
def test_an_unknown_tag_or_a_refused_login_prints_nothing(gitops, registry, tag, env):
    registry.push_image("app:1")
    result = gitops("images", "resolve", input=pod(f"{registry.host}/app:{tag}"), env=registry.env | env)
    assert (result.returncode, result.stdout) == (2, "")
    assert "stdin:7: Pod/web: spec.containers[0].image: " in result.stderr


@pytest.mark.parametrize("flags", [(), ("--resolve-images",)])
def test_secret_images_never_show(gitops, registry, write_files, flags):
    post_build = {"substituteFrom": [{"kind": "Secret", "name": "vars"}]}
    root = write_files(
        {
            "root/all.yaml": secret("vars", "flux-system", NAME="hidden-name")
            + unit("app", "./app", postBuild=post_build),
            "app/pod.yaml": pod(registry.host + "/${NAME}:1"),
        }
    )
    command = ("build", "kustomization", "app", "--decrypt", *flags) if flags else ("images", "list", "root")
    result = gitops(*command, cwd=root, env=registry.env)
    assert "spec.containers[0].image" in result.stdout + result.stderr
    assert "hidden-name" not in result.stdout + result.stderr


def test_a_preview_leaves_an_override_whose_secret_it_lacks(gitops, write_files):
    post_build = {"substituteFrom": [{"kind": "Secret", "name": "vars"}]}
    root = write_files(
        {
            "root/all.yaml": secret("vars", "flux-system", HOST="hidden") + unit("app", postBuild=post_build),
            "app/pod.yaml": pod("app:1")
            + CONFIG
            + "overrides: [{imageRepo: app, newImage: '${HOST}/app:1'}]",
        }
    )
    result = gitops("build", "all", "root", cwd=root)
    assert images_of(result) == ["app:1"]
    assert "is not pinned" in result.stderr


def test_diff_compares_pinned_images(gitops, registry, git_repo):
    digest = registry.push_image("app:2")
    registry.push_image("app:1")
    git_repo.commit({"app/pod.yaml": pod(f"{registry.host}/app:1")})
    git_repo.commit({"app/pod.yaml": pod(f"{registry.host}/app:2")})
    result = gitops(
        "diff", "all", "app", "--base=HEAD~", "--resolve-images", cwd=git_repo.path, env=registry.env
    )
    assert result.returncode == 1, result.stderr
    assert f"app:2@{digest}" in result.stdout
