import pytest

from gitops.config.image_rules import Images
from gitops.images.names import Name
from gitops.images.rulebook import Rulebook, RuleSource
from gitops.images.search import find_images
from gitops.images.uses import rewritten
from gitops.manifest.errors import Location
from gitops.manifest.objects import Manifest, clone
from gitops.manifest.typed import decode
from gitops.manifest.yaml import read_documents, read_settings

HERE = Location("test")


def search(text, rules="{}"):
    images = decode(read_settings(rules, ""), Images, lambda _: HERE)
    objects = [Manifest(body, HERE) for body, _ in read_documents(text, "")]
    return find_images(objects, Rulebook([RuleSource(images)], images))


def found(text, rules="{}"):
    return [use.image for use in search(text, rules)]


def pinned(text, rules, new=lambda image: f"{image}@sha256:1"):
    uses = search(text, rules)
    body = uses[0].manifest.body
    before = clone(body)
    after = rewritten(body, (write for use in uses for write in use.writes(new(use.image))))
    assert body == before
    return after


def config_map(name, data):
    return f"---\n{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}, data: {data}}}\n"


@pytest.mark.parametrize(
    ("kind", "spec", "expected"),
    [
        (
            "v1 Pod",
            "{initContainers: [image: busybox], containers: [image: 'Bad Ref']}",
            ["busybox", "Bad Ref"],
        ),
        ("v1 Pod", "{containers: [image: auto, image: ' '], volumes: [image: {reference: 'a:1'}]}", ["a:1"]),
        ("monitoring.coreos.com/v1 Prometheus", "{image: quay.io/prom/server}", ["quay.io/prom/server"]),
        ("monitoring.coreos.com/v1 Prometheus", "{image: quay.io/prom/server, version: v2}", []),
        ("example.com/v1 Machine", "{a: {image: ubuntu-22.04}, b: {image: img/logo.png}}", []),
        ("example.com/v1 Check", "{containers: [image: '*:latest'], selector: {image: 'a:1'}}", []),
        ("kyverno.io/v1 ClusterPolicy", "{pattern: {containers: [image: 'nginx:latest']}}", []),
        ("apiextensions.k8s.io/v1 CustomResourceDefinition", "{default: {image: 'a:1'}}", []),
        ("image.toolkit.fluxcd.io/v1 ImageRepository", "{image: ghcr.io/team/app}", []),
        ("helm.toolkit.fluxcd.io/v2 HelmRelease", "{values: {image: team/app, b: {image: 'a:1'}}}", ["a:1"]),
        ("v1 Secret", "{image: 'a:1'}", []),
    ],
)
def test_the_default_rule_takes_only_images(kind, spec, expected):
    api_version, kind = kind.split()
    assert found(f"{{apiVersion: {api_version}, kind: {kind}, spec: {spec}}}") == expected


def test_a_field_of_one_config_map_and_no_other():
    text = config_map("wanted", "{image: 'a:1'}") + config_map("other", "{image: 'b:1'}")
    rules = """searchRules:
    - keyMatcher: {path: [data, image]}
      resourceMatchers: [kindNamespaceNameMatcher: {kind: ConfigMap, name: wanted}]"""
    assert found(text, rules) == ["a:1"]
    assert found(text) == ["a:1", "b:1"]


def test_files_in_a_config_map_need_no_rule_for_their_key():
    text = config_map("plugins", r'{plugin-0.yaml: "spec:\n  image: a:1 # c\n  sidecar: b\n", x: "image: ["}')
    assert [use.field for use in search(text)] == ["data.plugin-0.yaml > spec.image"]
    rules = "searchRules: [keyMatcher: {path: [spec, sidecar]}]"
    expected = "spec:\n  image: a:1@sha256:1 # c\n  sidecar: b@sha256:1\n"
    assert pinned(text, rules)["data"]["plugin-0.yaml"] == expected


def test_kblds_strategies():
    text = """spec: {text: '{"inner": "a:1", "image": "no:1"}', image: 'skipped:1',
    any: ['b:2', 'c:3'], e: [d]}"""
    rules = """searchRules:
    - {keyMatcher: {name: text}, updateStrategy: {json: {searchRules: [keyMatcher: {name: inner}]}}}
    - {keyMatcher: {path: [spec, image]}, updateStrategy: {none: {}}}
    - valueMatcher: {imageRepo: b}
    - keyMatcher: {path: [spec, e, {allIndexes: true}]}"""
    assert found(text, rules) == ["a:1", "b:2", "d"]


def test_arguments_and_environment():
    text = """
    args: ['é --image=a:1 --image=b:1', --verbose]
    env: [{name: RELATED_IMAGE_DB, value: 'db:1'}, {name: HOST, value: 'db:5432'}]"""
    rules = r"""searchRules:
    - {keyMatcher: {name: args}, valueMatcher: {regex: '--image=(\S+)'}}
    - keyMatcher: {env: RELATED_IMAGE_*}"""
    body = pinned(text, rules)
    assert body["args"] == ["é --image=a:1@sha256:1 --image=b:1@sha256:1", "--verbose"]
    assert [one["value"] for one in body["env"]] == ["db:1@sha256:1", "db:5432"]


def test_split_images():
    text = "{a: {image: {registry: r.io, repository: app, tag: 2}}, b: {image: {repository: untagged}}}"
    rules = "searchRules: [{keyMatcher: {name: image}, updateStrategy: {split: {%s}}}]"
    assert found(text, rules % "") == ["r.io/app:2"]
    assert pinned(text, rules % "")["a"]["image"]["tag"] == "2@sha256:1"
    moved = pinned(text, rules % "digest: sha", lambda _: "other.io/x/app:3@sha256:1")["a"]["image"]
    assert moved == {"registry": "other.io", "repository": "x/app", "tag": "3", "sha": "sha256:1"}
    values = config_map("values", r'{values.yaml: "image:\n  repository: app\n  tag: 1.10 # c\n"}')
    assert pinned(values, rules % "")["data"]["values.yaml"].endswith('tag: "1.10@sha256:1" # c\n')


def test_exclusions():
    text = "".join(config_map(name, f"{{image: '{name}/app:1'}}") for name in "abcde")
    rules = """exclusions:
    [image: 'a/app:1', imageRepo: b/app, glob: 'c/*', resourceMatchers: [nameMatcher: {name: d}]]"""
    assert found(text, rules.replace("\n", " ")) == ["e/app:1"]


@pytest.mark.parametrize(
    ("text", "full"),
    [("nginx:1", "index.docker.io/library/nginx"), ("localhost:5000/a", "localhost:5000/a")],
)
def test_names(text, full):
    assert (str(Name.of(text)), Name.of(text).in_full) == (text, full)


def test_a_regex_that_starts_with_a_wildcard_crosses_a_long_line():
    text = f"{{apiVersion: v1, kind: Pod, spec: {{script: {'x' * 2_000_000}, other: 'sidecar:v1'}}}}"
    assert found(text, "searchRules: [valueMatcher: {regex: '.*sidecar:v1'}]") == ["sidecar:v1"]
