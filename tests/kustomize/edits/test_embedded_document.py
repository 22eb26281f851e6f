import json

from tests.kustomize.overlays_cases import assert_agrees, document, table

COMMENTED = """\
# About the file

# About a
a:
    # About b
    b: old   # Beside b
    list:
        # About the first
        - 1
        - name: "two # not a comment"

    flow: {x: 1,   y: [a,b]}
text: |
    # Not a comment either
    line
# The end
"""


@table(
    compact_json=('{"z": 1.0, "a": {"b": "old"}, "html": "<é>"}', "a.b", "new"),
    indented_json=('{\n  "a": {"b": 1, "list": [1], "empty": {}}\n}\n', "a.b", "2"),
    json_list=('[{"name": "x", "b": "old"}]', "[name=x].b", "8080"),
    json_of_another_type=('{"a": 1}', "a", "text"),
    json_created=('{"a": 1}', "b.c", "8080"),
    comments=(COMMENTED, "a.b", "new"),
    text_stays_text=(COMMENTED, "a.b", "true"),
    quotes_stay=(COMMENTED, "a.list.1.name", "new"),
    in_flow=(COMMENTED, "a.flow.y.1", "new"),
    block=(COMMENTED, "text", "one\ntwo\n"),
    scalar_for_map=("a: {b: 1}\nc: 2", "a", "new"),
    yaml_of_another_type=("a: 1", "a", "text"),
    yaml_created=("a:\n- 1\nempty:\nlong: " + "word " * 40, "b.[name=x].c", "8080"),
    anchors=("a: &x {b: 1}\nc: *x\nd: old", "d", "new"),
    second_document=("a: old\n---\nb: 1", "a", "new"),
)
def test_a_file_in_a_config_map_is_edited_as_by_kustomize(tool, case):
    text, path, value = case
    target = {"select": {"name": "a"}, "fieldPaths": [f"data.[app.conf].{path}"], "options": {"create": True}}
    config_map = document("ConfigMap", f"data: {{app.conf: {json.dumps(text)}}}")
    assert_agrees(tool, config_map, {"replacements": [{"sourceValue": value, "targets": [target]}]})
