"""An error leads to the line to change, and says what was probably meant."""

from gitops.manifest.yaml import exact
from tests.kustomize.overlays_cases import table

SERVICE = "apiVersion: v1\nkind: Service\nmetadata:\n  name: web\n"
TOP = "resources: [r.yaml]\n"
OPERATIONS = "- {op: add, path: /a, value: 1}\n- {op: remove, path: /b}\n"
BASE = "resources: [../base]"


@table(
    operation_in_a_file=(
        TOP + "patches: [{path: p.yaml, target: {name: web}}]",
        {"p.yaml": OPERATIONS},
        ["p.yaml:2: Service/web: operation 2", "while applying patches[0] at kustomization.yaml:2"],
    ),
    inline_operation=(
        TOP + "patches:\n- target: {name: web}\n  patch: |\n\n    - {op: remove, path: /b}\n",
        {},
        ["kustomization.yaml:6: Service/web: operation 1"],
    ),
    inline_yaml=(
        TOP + "patches:\n- patch: |\n    a: 1\n    b: [\n",
        {},
        ["kustomization.yaml:5: invalid YAML"],
    ),
    field_of_a_merge=(
        TOP + "patches: [{path: p.yaml}]",
        {"p.yaml": SERVICE + "  $patch: delte\n"},
        ["p.yaml:3: Service/web: cannot merge", "did you mean 'delete'?"],
    ),
    bare_patch_path=(TOP + "patches: [p.yaml]", {}, ["write `- path: FILE`"]),
    diamond=(
        "resources:\n- a\n- b",
        {
            "a/kustomization.yaml": BASE,
            "b/kustomization.yaml": BASE,
            "base/kustomization.yaml": "configMapGenerator: [{name: c}]",
        },
        [
            "first through kustomization.yaml:2 > a/kustomization.yaml:1",
            "again through kustomization.yaml:3 > b/kustomization.yaml:1",
        ],
    ),
    var=(
        TOP + "vars: [{name: V, objref: {apiVersion: v1, kind: Service, name: wbe}}]",
        {},
        ["did you mean 'web'?"],
    ),
    source_field=(
        TOP + "replacements: [{source: {name: web, fieldPath: metadata.nmae}, targets: [{select: {}}]}]",
        {},
        ["did you mean 'name'?"],
    ),
    misspelt_file=("resources: [a]", {"a/kustomisation.yaml": BASE}, ["there is kustomisation.yaml"]),
    env_key=("secretGenerator: [{name: s, envs: [e]}]", {"e": "A=1\nA=2"}, ["e:2: the key 'A'"]),
    deep_field_spec=(
        TOP + f"labels: [{{pairs: {{a: b}}, fields: [{{create: true, path: {'a/' * 2000}a}}]}}]",
        {},
        ["kustomization.yaml:2: a field spec has more than 128 steps"],
    ),
)
def test_message(refusal, case):
    kustomization, files, parts = case
    message = refusal(kustomization, {"r.yaml": SERVICE} | files)
    assert all(part in message for part in parts), message


def test_a_symlink_out_of_the_folder_is_called_one(refusal, tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a/r.yaml").symlink_to("../r.yaml")
    message = refusal("resources: [a]", {"a/kustomization.yaml": TOP, "r.yaml": SERVICE})
    assert "r.yaml is a symlink to r.yaml, which is not in or below" in message


def test_lists_of_one_document_are_bounded(refusal, monkeypatch):
    monkeypatch.setattr(exact, "MAX_LIST_ITEMS", 3)
    message = refusal(TOP, {"r.yaml": SERVICE + "a: [1, 2,\n  3, 4]\n"})
    assert message.startswith("r.yaml:6: the lists of a document have more than 3 items")
