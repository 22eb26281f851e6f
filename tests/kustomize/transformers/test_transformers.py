import pytest

from tests.kustomize.samples import binding, deployment, names, obj, plugin, pod_of, stream

WORKLOADS = stream(
    deployment(topologySpreadConstraints=[{"labelSelector": {"matchLabels": {"a": "b"}}}]),
    obj("StatefulSet", "db", api="apps/v1", spec={"volumeClaimTemplates": [{"metadata": {"name": "d"}}]}),
    obj("StatefulSet", "bare", api="apps/v1", spec={"volumeClaimTemplates": None}),
    obj("CronJob", "nightly", api="batch/v1"),
    obj("Service", "web"),
    obj("NetworkPolicy", "web", api="networking.k8s.io/v1", spec={"podSelector": {"matchLabels": None}}),
    obj("Widget", "w", api="example.com/v1", spec={"pods": [{"labels": {}}]}),
)


@pytest.mark.parametrize(
    "setting",
    [
        "commonLabels: {team: a, count: '1'}",
        "labels: [{pairs: {team: a}}]",
        "labels: [{pairs: {team: a}, includeTemplates: true}]",
        "labels: [{pairs: {team: a}, includeSelectors: true}]",
        "labels: [{pairs: {team: a}, fields: [{kind: Widget, path: spec/pods/labels}]}]",
        "commonAnnotations: {team: a, empty: ''}",
    ],
)
def test_labels_and_annotations(agreed, setting):
    assert all(
        "'team': 'a'" in str(body)
        for body in agreed(f"resources: [r.yaml]\n{setting}", {"r.yaml": WORKLOADS})
    )


def test_namespace_spares_cluster_scoped_kinds_and_moves_default_subjects(agreed):
    resources = stream(
        obj("Namespace", "old"),
        obj("Widget", "w", api="example.com/v1", namespace="old"),
        obj("APIService", "v1.x", api="apiregistration.k8s.io/v1"),
        binding(
            "ClusterRoleBinding",
            "b",
            {"kind": "ServiceAccount", "name": "default"},
            {"kind": "User", "name": "u"},
        ),
    )
    space, bound, service, widget = agreed("resources: [r.yaml]\nnamespace: new", {"r.yaml": resources})
    assert (space["metadata"], widget["metadata"]["namespace"]) == ({"name": "new"}, "new")
    assert [subject.get("namespace") for subject in bound["subjects"]] == ["new", None]
    assert service["spec"]["service"]["namespace"] == "new"


def test_namespace_plugin_options(agreed):
    config = plugin(
        "NamespaceTransformer", namespace="new", unsetOnly=True, setRoleBindingSubjects="allServiceAccounts"
    )
    resources = stream(
        obj("Service", "a", namespace="old"),
        binding("RoleBinding", "b", {"kind": "ServiceAccount", "name": "x"}),
    )
    bound, service = agreed(
        "resources: [r.yaml]\ntransformers: [t.yaml]", {"r.yaml": resources, "t.yaml": stream(config)}
    )
    assert (service["metadata"]["namespace"], bound["subjects"][0]["namespace"]) == ("old", "new")


def test_prefix_and_suffix_spare_names_with_a_meaning(agreed):
    definition = obj("CustomResourceDefinition", "w.example.com", api="apiextensions.k8s.io/v1")
    resources = stream(obj("Namespace", "n"), definition, obj("Service", "web"))
    bodies = agreed("resources: [r.yaml]\nnamePrefix: a-\nnameSuffix: -z", {"r.yaml": resources})
    assert names(bodies) == ["n", "w.example.com", "a-web-z"]


@pytest.mark.parametrize(
    ("image", "rules", "expected"),
    [
        ("nginx", "{name: nginx, newTag: '2'}", "nginx:2"),
        ("nginx:1@sha256:ab", "{name: nginx, newName: mirror/nginx}", "mirror/nginx:1@sha256:ab"),
        ("nginx:1", "{name: nginx, digest: 'sha256:cd'}", "nginx@sha256:cd"),
        ("nginx:1", "{name: 'nginx:1', newTag: '2', digest: 'sha256:cd'}", "nginx:2@sha256:cd"),
        ("host:5000/app:1", "{name: 'host:5000/app', newTag: '2'}", "host:5000/app:2"),
        ("my-nginx:1", "{name: nginx, newTag: '2'}", "my-nginx:1"),
        ("a-b/app:1", "{name: a.b/app, newTag: '2'}", "a-b/app:2"),
        ("team/app:1", "{name: '.*/app', newTag: '2'}", "team/app:2"),
        ("nginx:1", "{name: nginx, tagSuffix: -x}", "nginx:1-x-x"),
        ("one:1", "{name: one, newName: two}, {name: two, newTag: '2'}", "two:2"),
    ],
)
def test_images(agreed, image, rules, expected):
    (body,) = agreed(f"resources: [r.yaml]\nimages: [{rules}]", {"r.yaml": stream(deployment(image=image))})
    assert pod_of(body)["containers"][0]["image"] == expected


def test_images_are_found_in_container_lists_at_any_depth(agreed):
    widget = obj(
        "Widget", "w", api="x/v1", spec={"a": [{"initContainers": [{"image": "nginx"}]}], "image": "nginx"}
    )
    (body,) = agreed(
        "resources: [r.yaml]\nimageTags: [{name: nginx, newTag: v2}]", {"r.yaml": stream(widget)}
    )
    assert body["spec"] == {"a": [{"initContainers": [{"image": "nginx:v2"}]}], "image": "nginx"}


def test_replicas_find_a_former_name(agreed):
    kustomization = "resources: [r.yaml]\nnamePrefix: a-\nreplicas: [{name: web, count: 0}]"
    assert agreed(kustomization, {"r.yaml": stream(deployment())})[0]["spec"]["replicas"] == 0


def test_plugins_come_from_files_folders_and_inline(agreed):
    renamer = plugin("PrefixSuffixTransformer", prefix="a-", suffix=1, fieldSpecs=[{"path": "metadata/name"}])
    kustomization = """
        resources: [r.yaml]
        generators: [generator.yaml]
        transformers:
        - folder
        - |
          apiVersion: builtin
          kind: LabelTransformer
          metadata: {name: inline}
          labels: {team: a}
          fieldSpecs: [{path: metadata/labels, create: true}]
    """
    files = {
        "r.yaml": stream(obj("Service", "web")),
        "generator.yaml": stream(
            plugin("ConfigMapGenerator", literals=["a=b"], options={"disableNameSuffixHash": True})
        ),
        "folder/kustomization.yaml": "resources: [t.yaml]",
        "folder/t.yaml": stream(renamer),
    }
    bodies = agreed(kustomization, files)
    assert names(bodies) == ["a-plugin1", "a-web1"]
    assert bodies[1]["metadata"]["labels"] == {"team": "a"}


def test_value_add(agreed):
    targets = [
        {"fieldPath": "metadata/namespace"},
        {"fieldPath": "spec/path", "filePathPosition": 2},
        {"fieldPath": "spec/new"},
    ]
    files = {
        "r.yaml": stream(obj("Widget", "w", api="x/v1", spec={"path": "/a/b"})),
        "t.yaml": stream(plugin("ValueAddTransformer", value="prod", targets=targets)),
    }
    (body,) = agreed("resources: [r.yaml]\ntransformers: [t.yaml]", files)
    assert body["spec"] == {"path": "/a/prod/b", "new": "prod"}


def test_a_validator_must_change_nothing(agreed, refusal):
    def files(key):
        config = plugin(
            "LabelTransformer", labels={key: "x"}, fieldSpecs=[{"path": "metadata/labels", "create": True}]
        )
        return {"r.yaml": stream(obj("Service", "web")), "v.yaml": stream(config)}

    kustomization = "resources: [r.yaml]\nvalidators: [v.yaml]"
    assert agreed(kustomization, files("validated-by"))
    assert refusal(kustomization, files("other")) == "v.yaml:1: a validator must not change any object"


@pytest.mark.parametrize(
    "change",
    [
        "labels: [{pairs: {team: web}}]",
        "patches: [{path: p.yaml}]",
        "vars: [{name: A, objref: {apiVersion: v1, kind: Service, name: web}}]",
    ],
)
def test_a_common_label_stays_one_value_in_the_labels_and_the_selector(agreed, change):
    files = {
        "base/kustomization.yaml": "resources: [r.yaml]\ncommonLabels: {team: $(A)}",
        "base/r.yaml": stream(obj("Service", "web")),
        "p.yaml": stream(obj("Service", "web", metadata={"labels": {"team": "web"}})),
    }
    assert agreed(f"resources: [base]\n{change}", files)[0]["spec"]["selector"] == {"team": "web"}


@pytest.mark.parametrize("old", ["7", "'7'", "${N}", '"${N}"'])
def test_a_replica_count_keeps_the_quotes_of_the_field(agreed, old):
    text = f"apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: a\nspec:\n  replicas: {old}\n"
    [body] = agreed("resources: [r.yaml]\nreplicas: [{name: a, count: 2}]", {"r.yaml": text})
    assert str(body["spec"]["replicas"]) == "2"


def test_a_replica_count_does_not_take_the_quotes_of_a_patch(agreed):
    text = "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: a\nspec:\n  replicas: "
    kustomization = "resources: [r.yaml]\npatches: [{path: p.yaml}]\nreplicas: [{name: a, count: 2}]"
    [body] = agreed(kustomization, {"r.yaml": f"{text}1\n", "p.yaml": f"{text}'7'\n"})
    assert body["spec"]["replicas"] == 2


def test_a_prefix_for_one_kind_spares_an_object_that_has_left_it(agreed):
    kustomization = """
        resources: [a.yaml]
        patches:
        - {target: {name: a}, patch: "{kind: Gadget, metadata: {name: a}}", options: {allowKindChange: true}}
        transformers: [prefix.yaml]
    """
    files = {
        "a.yaml": "{apiVersion: v1, kind: Widget, metadata: {name: a}}",
        "prefix.yaml": """
            {apiVersion: builtin, kind: PrefixTransformer, metadata: {name: p}, prefix: x-,
             fieldSpecs: [{path: metadata/name, kind: Widget}]}
        """,
    }
    assert agreed(kustomization, files)[0]["metadata"]["name"] == "a"
