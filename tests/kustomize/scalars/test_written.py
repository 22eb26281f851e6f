"""Quotes and brackets are found for the right object, and at the cost of one more reading."""

from textwrap import indent

from gitops.kustomize.scalars import written
from tests.kustomize.overlays_cases import assert_agrees, table


def config(name, fields):
    return f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n{fields}\n"


def listed(kind, *items):
    return f"apiVersion: v1\nkind: {kind}\nitems:\n" + "".join("- " + indent(one, "  ")[2:] for one in items)


QUOTED, PLAIN = config("a", 'data:\n  k: "x"'), config("b", "data:\n  k: x")
SOURCES = table(
    items=listed("List", QUOTED, PLAIN),
    items_in_brackets=listed("List", config("a", "data: {k: x}"), PLAIN),
    typed_list=listed("ConfigMapList", PLAIN, QUOTED),
    nested_list=listed("List", listed("List", PLAIN, QUOTED)),
    list_among_documents=listed("List", PLAIN) + "---\n" + QUOTED,
    alias_of_a_scalar=config("a", 'other: &q "x"\ndata:\n  k: *q'),
    alias_of_a_map=config("a", 'more:\n  k: x\nother: &m\n  k: "x"\ndata: *m'),
    merge_key=config("a", 'more:\n  k: x\nother: &m\n  k: "x"\ndata:\n  <<: [*m]'),
    overridden_merge_key=config("a", 'other: &m\n  k: "x"\ndata:\n  k: x\n  <<: *m'),
)


@SOURCES
def test_a_number_takes_the_quotes_of_its_field(tool, case):
    patch = {"target": {"kind": "ConfigMap"}, "patch": config("any", "data:\n  k: 1")}
    assert_agrees(tool, case, {"patches": [patch]})


@SOURCES
def test_a_new_empty_field_is_text_only_in_brackets(tool, case):
    target = {"select": {"kind": "ConfigMap"}, "fieldPaths": ["data.new"], "options": {"create": True}}
    assert_agrees(tool, case, {"replacements": [{"sourceValue": "", "targets": [target]}]})


def test_each_file_is_outlined_once_in_whatever_order_patches_come(built, monkeypatch):
    outlined, outline_file = [], written.outline_file
    monkeypatch.setattr(written, "outline_file", lambda text: outlined.append(text) or outline_file(text))
    files = {
        f"{file}.yaml": "---\n".join(config(f"{name}{file}", 'data: {k: "x"}') for name in "ab")
        for file in range(8)
    }
    patches = "---\n".join(config(f"{name}{file}", "data: {k: 1}") for name in "ab" for file in range(8))
    found = built(f"resources: {list(files)}\npatches: [{{path: p.yaml}}]", files | {"p.yaml": patches})
    assert [manifest.body["data"] for manifest in found] == [{"k": "1"}] * 16
    assert len(outlined) == 8


def copying(source, target):
    aim = {"select": {"name": "a"}, "fieldPaths": [target], "options": {"create": True}}
    return {"source": {"name": "a", "fieldPath": source}, "targets": [aim]}


SPEC = """spec:
  blank: ""
  empty: {}
  none: []
  flow: {k: 1}
  block:
    k: 1
  items:
  - {name: flow}
  - name: block
"""
JSON_PATCH = {"target": {"name": "a"}, "patch": "- {op: add, path: /z, value: 1}"}
MERGE_PATCH = {"patch": config("a", "spec:\n  empty:\n    k: 1\n  added: {k: 1}\n  block: {j: 1}")}


@table(
    as_written={},
    after_a_json_patch={"patches": [JSON_PATCH]},
    after_a_merge={"patches": [MERGE_PATCH]},
    after_both={"patches": [JSON_PATCH, MERGE_PATCH]},
    after_a_block_copy={"replacements": [copying("spec.block", "spec.empty")]},
    after_a_bracketed_copy={"replacements": [copying("spec.flow", "spec.block")]},
    after_a_copy_into_itself={"replacements": [copying("spec", "spec.added")]},
)
def test_brackets_stay_with_their_collection(tool, case):
    holders = ("empty.new", "none.0", "flow", "block", "added", "items.[name=flow]", "items.*.new")
    blanks = [copying("spec.blank", f"spec.{holder}.e") for holder in holders]
    assert_agrees(tool, config("a", SPEC), case | {"replacements": case.get("replacements", []) + blanks})
