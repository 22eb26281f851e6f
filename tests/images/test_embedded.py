import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from gitops.images.embedded import Edit, edited, read_embedded

NEW = "app:1@sha256:abc"


def with_new_image(text):
    scalar = read_embedded(text)[-1]["image"]
    return edited(text, [Edit((scalar,), 0, len("app:1"), NEW)])


@pytest.mark.parametrize(
    "template",
    [
        "# app:1\nimage:   IMAGE  # not app:1\nother: app:1\n",
        "\ufeffnote: é 日本 😀\r\nimage: 'IMAGE'\r\n",
        'a: 1\n---\nimage: !!str &app:1 "IMAGE"\n'.replace("&app:1", "&app"),
        "image: >- # app:1\n  IMAGE\n\nnext: 1",
        "usual: &it IMAGE\nimage: *it\n",
        '{\n\t"face": "\\ud83d\\ude00",\n\t"image":"IMAGE", "n": 1.50\n}',
        "{image: IMAGE, b: [c]}",
    ],
)
def test_every_other_byte_stays(template):
    assert with_new_image(template.replace("IMAGE", "app:1")) == template.replace("IMAGE", NEW)


def test_a_value_behind_escapes_is_written_anew():
    assert with_new_image('{"image": "\\u0061pp:1", "a":  1}') == f'{{"image": "{NEW}", "a":  1}}'


@pytest.mark.parametrize(
    "text", ["a: [", "{{ .Values.image }}: }", "[" * 100_000, "a: \0", "a: \ud800"], ids=len
)
def test_what_is_not_yaml_has_no_documents(text):
    assert read_embedded(text) == []


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text(), st.sampled_from([None, '"', "'", "|"]), st.booleans(), st.booleans())
def test_an_edit_two_documents_deep_changes_one_value(noise, style, flow, as_json):
    inner = {"before": noise, "image": "app:1", "next": "app:1"}
    inner_text = json.dumps(inner) if as_json else yaml.safe_dump(inner)
    text = yaml.safe_dump({"a": noise, "file": inner_text}, default_style=style, default_flow_style=flow)
    file = read_embedded(text)[0]["file"]
    result = yaml.safe_load(edited(text, [Edit((file, read_embedded(str(file))[0]["image"]), 0, 5, NEW)]))
    assert (json.loads if as_json else yaml.safe_load)(result["file"]) == inner | {"image": NEW}
    assert result["a"] == yaml.safe_load(text)["a"]
