import pytest

from gitops.kustomize import Declared, build, read_kustomization
from gitops.manifest.errors import Location
from gitops.source.folder import FolderTree
from tests.kustomize.samples import deployment, names, obj, plugin, stream

MIXED = {
    "r.yaml": stream(
        obj("ValidatingWebhookConfiguration", "hook", api="admissionregistration.k8s.io/v1"),
        obj("Widget", "widget", api="x/v1"),
        obj("Service", "nowhere"),
        obj("Service", "somewhere", namespace="a"),
        obj("Namespace", "namesake", api="x/v1"),
        obj("Namespace", "space"),
    )
}
AS_WRITTEN = ["hook", "widget", "nowhere", "somewhere", "namesake", "space"]


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ("", ["space", "namesake", "somewhere", "nowhere", "widget", "hook"]),
        ("sortOptions: {order: fifo}", AS_WRITTEN),
        (
            "sortOptions: {order: legacy, legacySortOptions: {orderFirst: [Widget], orderLast: [Namespace]}}",
            ["widget", "hook", "somewhere", "nowhere", "space", "namesake"],
        ),
    ],
)
def test_order(agreed, setting, expected):
    assert names(agreed(f"resources: [r.yaml]\n{setting}", MIXED)) == expected


def test_the_callers_order_yields_to_sort_options(built):
    assert [one.id.name for one in built("resources: [r.yaml]", MIXED, order="fifo")] == AS_WRITTEN
    assert (
        built("resources: [r.yaml]\nsortOptions: {order: legacy}", MIXED, order="fifo")[0].id.name == "space"
    )


def test_lists_are_unpacked(agreed):
    inner = {"apiVersion": "v1", "kind": "ServiceList", "items": [obj("Service", "c")]}
    outer = {"apiVersion": "v1", "kind": "List", "items": [inner, obj("Service", "b")]}
    files = {
        "r.yaml": stream(outer, obj("Service", "a"), {"kind": "List", "items": None}, obj("AllowList", "d"))
    }
    assert names(agreed("resources: [r.yaml]\nsortOptions: {order: fifo}", files)) == ["a", "d", "b", "c"]


def test_local_config_is_left_out(agreed):
    def marked(value):
        return obj(
            "ConfigMap", f"is-{value}", metadata={"annotations": {"config.kubernetes.io/local-config": value}}
        )

    assert names(agreed("resources: [r.yaml]", {"r.yaml": stream(marked("true"), marked("false"))})) == [
        "is-false"
    ]


def test_annotations_keep_their_spelling(agreed):
    files = {
        "r.yaml": "apiVersion: v1\nkind: Service\nmetadata:\n  name: s\n"
        "  annotations:\n    a: 1.10\n    b:\n    c: True\n"
    }
    assert agreed("resources: [r.yaml]", files)[0]["metadata"]["annotations"] == {
        "a": "1.10",
        "b": "",
        "c": "True",
    }


def test_a_component_works_on_all_that_came_before_it(agreed):
    files = {
        "r.yaml": stream(obj("Service", "own")),
        "part/kustomization.yaml": "kind: Component\nresources: [r.yaml]\nnamePrefix: c-",
        "part/r.yaml": stream(obj("Service", "added")),
    }
    assert names(agreed("bases: [r.yaml]\ncomponents: [part]\nNAMEPREFIX: k-", files)) == [
        "k-c-added",
        "k-c-own",
    ]


def test_build_metadata(agreed):
    files = {
        "base/kustomization.yml": "resources: [./r.yaml]\nlabels: [{pairs: {a: b}}]\n"
        "secretGenerator: [{name: s}, {name: t}]",
        "base/r.yaml": stream(deployment()),
        "t.yaml": stream(plugin("AnnotationsTransformer", namespace="ns", annotations={"a": "b"})),
    }
    kustomization = """
        resources: [base]
        secretGenerator: [{name: s, behavior: merge}, {name: t, behavior: replace}]
        transformers: [t.yaml]
        buildMetadata: [originAnnotations, transformerAnnotations, managedByLabel]
    """
    metadata = agreed(kustomization, files)[-1]["metadata"]
    assert metadata["annotations"]["config.kubernetes.io/origin"] == "path: base/r.yaml\n"
    assert metadata["labels"]["app.kubernetes.io/managed-by"] == "kustomize-v5.8.1"


def test_a_shared_base_is_read_once_and_its_copies_are_independent(overlay):
    class Counting(FolderTree):
        def read(self, path):
            reads.append(path)
            return super().read(path)

    reads = []
    files = {f"{name}/kustomization.yaml": f"resources: [../base]\nnamespace: {name}" for name in "abc"}
    files |= {"base/kustomization.yaml": "resources: [r.yaml]", "base/r.yaml": stream(deployment())}
    manifests = build(Counting(overlay("resources: [a, b, c]", files)), ".")
    assert [manifest.id.namespace for manifest in manifests] == ["a", "b", "c"]
    assert len(reads) == len(set(reads))


def test_origins_name_the_document_or_the_generator(built):
    files = {"r.yaml": stream(obj("Service", "a"), obj("Service", "b"))}
    manifests = built("resources: [r.yaml]\nconfigMapGenerator:\n- name: c\n", files)
    assert [str(manifest.origin) for manifest in manifests] == [
        "kustomization.yaml:3",
        "r.yaml:1",
        "r.yaml:3",
    ]


def test_a_kustomization_in_memory_stands_in_for_the_file(overlay):
    tree = FolderTree(overlay("NameSuffix: -z", {"app/r.yaml": stream(obj("Service", "a"))}))
    assert read_kustomization(tree, ".").fields == {"nameSuffix": "-z"}
    assert read_kustomization(tree, "app") is None
    declared = Declared({"resources": ["r.yaml"]}, None, lambda _: Location("spec"))
    assert [manifest.id.name for manifest in build(tree, "app", kustomization=declared)] == ["a"]


def test_the_observer_follows_an_object_through_every_step(built):
    heard = []
    kustomization = """
        resources: [r.yaml]
        namePrefix: a-
        patches:
        - target: {name: web}
          patch: '[{"op": "add", "path": "/spec/replicas", "value": 2}]'
    """
    (web,) = built(
        kustomization, {"r.yaml": stream(deployment())}, observer=lambda *event: heard.append(event)
    )
    steps = [(description, location.line) for description, location, manifests in heard if web in manifests]
    assert steps == [("resource r.yaml", 1), ("patches[0]", 4), ("namePrefix", 2)]
