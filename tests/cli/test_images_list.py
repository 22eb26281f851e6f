import json

from tests.cli.test_images import CONFIG, images_of, pod

RELEASE = """\
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: web}
spec:
  values:
    image: {registry: example.test, repository: web, tag: "1"}
    untagged: {image: {repository: example.test/other}}
"""


def listed(result, field):
    assert result.returncode == 0, result.stderr
    return {one["image"]: [use[field] for use in one["uses"]] for one in json.loads(result.stdout)["images"]}


def test_an_embedded_image_has_its_own_line(gitops):
    text = "apiVersion: v1\nkind: ConfigMap\ndata:\n  a: |\n\n    x: 1\n    image: a:1\n"
    text += '  b: "x: 1\\nimage: b:1"\n'
    assert listed(gitops("images", "list", "-o", "json", input=text), "line") == {"a:1": [7], "b:1": [8]}


def test_lines_follow_containers_that_a_patch_moved(gitops, write_files):
    head = "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec:\n  containers:\n"
    files = {
        "pod.yaml": head + "  - name: main\n    image: main:1\n",
        "patch.yaml": head + "  - {name: added, image: 'added:1'}\n",
        "kustomization.yaml": "resources: [pod.yaml]\npatches: [path: patch.yaml]\n",
    }
    result = gitops("images", "list", write_files(files), "-o", "json")
    assert listed(result, "line") == {"main:1": [7], "added:1": [5]}


def test_an_image_in_parts_is_listed_but_pinned_only_by_a_rule(gitops):
    def rules(text):
        return listed(gitops("images", "list", "-o", "json", input=text), "rule")

    assert rules(RELEASE) == {"example.test/web:1": ["none"]}
    twice = gitops("images", "list", input=f"{RELEASE}\n---\n{RELEASE.replace('name: ', 'name: x', 1)}")
    assert (twice.stdout.count("(split)"), twice.stderr.count("note:")) == (2, 1)
    assert "sha256" not in gitops("images", "resolve", input=RELEASE).stdout
    rule = CONFIG + "searchRules: [{keyMatcher: {name: image}, updateStrategy: {STRATEGY: {}}}]"
    assert rules(RELEASE + rule.replace("STRATEGY", "split")) == {
        "example.test/web:1": ["searchRules[0] at stdin:11"]
    }
    assert rules(RELEASE + rule.replace("STRATEGY", "none")) == {}


def test_a_login_in_a_reference_is_not_quoted(gitops):
    result = gitops("images", "list", input=pod("https://robot:can/a@ry@example.test/app:1"))
    assert result.returncode == 2
    assert "'https://***@example.test/app:1' is not an image reference" in result.stderr


def test_a_lock_of_an_older_kbld_is_read(gitops):
    lock = "overrides: [{image: a, newImage: 'b:1', preresolved: true, metas: [{Type: resolved, URL: a}]}]"
    assert images_of(gitops("images", "resolve", input=pod("a") + CONFIG + lock)) == ["b:1"]
