import json
import random

import jsonpatch
import pytest

from gitops.diff import formats
from gitops.diff.objects import Pair, differences
from gitops.diff.veil import Veil
from gitops.manifest.objects import ABSENT, clone, identify
from gitops.manifest.redaction import Redactor


def of_kind(kind, api_version="v1", name="one", **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}


def pod(*containers):
    return of_kind("Pod", spec={"containers": list(containers)})


def compare(before, after, secrets=(), **veil):
    return differences([Pair(identify(after), "unit", before, after, Veil(Redactor(secrets), **veil))])


def changes(before, after):
    return [tuple(change) for difference in compare(before, after) for change in difference.changes]


def every_format(found):
    lines = "\n".join(line.text for line in formats.as_lines(found))
    return lines + formats.as_markdown(found, []) + formats.as_json(found, [])


def test_list_items_are_matched_by_key():
    web, side = {"name": "web", "image": "web:1"}, {"name": "side", "image": "side:1"}
    assert changes(pod(web), pod(side, web | {"image": "web:2"})) == [
        ("spec.containers[name=web].image", "web:1", "web:2"),
        ("spec.containers[name=side]", ABSENT, side),
    ]
    assert changes(pod(web, side), pod(side, web)) == [
        ("spec.containers (order)", ["name=web", "name=side"], ["name=side", "name=web"])
    ]


def test_an_insertion_into_a_plain_list_is_one_change():
    before, after = pod({"name": "c", "args": ["a", "c"]}), pod({"name": "c", "args": ["a", "b", "c"]})
    assert changes(before, after) == [("spec.containers[name=c].args[1]", ABSENT, "b")]


def test_true_is_not_one():
    assert changes(of_kind("Kiln", spec={"a": 1}), of_kind("Kiln", spec={"a": True})) == [("spec.a", 1, True)]


def test_yaml_and_json_in_a_config_map_are_looked_into():
    before = of_kind(
        "ConfigMap", data={"app.yaml": "server:\n  port: 80\n", "raw": '{"a": [1]}', "n": "# a\nk: v\n"}
    )
    after = of_kind(
        "ConfigMap", data={"app.yaml": "server: {port: 81}\n", "raw": '{"a": [1, 2]}', "n": "# b\nk: v\n"}
    )
    assert changes(before, after) == [
        ('data["app.yaml"] > server.port', 80, 81),
        ("data.n", "# a\nk: v\n", "# b\nk: v\n"),
        ("data.raw > a[1]", ABSENT, 2),
    ]


def test_a_secret_shows_only_which_keys_changed():
    before = of_kind("Secret", data={"same": "c2FtZQ==", "word": "Y2FuYXJ5LTE=", "gone": "Y2FuYXJ5LTE="})
    before["metadata"]["annotations"] = {"kubectl.kubernetes.io/last-applied-configuration": "canary"}
    after = of_kind("Secret", stringData={"same": "same", "word": "canary-2", "new": "canary-3"})
    found = compare(before, after) + compare(None, after)
    assert [change.path for change in found[0].changes if "data" in change.path[:4]] == [
        "data.gone",
        "data.new",
        "data.word",
    ]
    assert "canary" not in every_format(found)
    assert "Y2FuYXJ5" not in every_format(found)


def test_a_secret_value_is_hidden_wherever_it_stands_and_so_is_what_it_replaces():
    before = of_kind("ConfigMap", name="canary-2", data={"url": "db://canary-1", "canary-2": "a"})
    after = of_kind(
        "ConfigMap", name="canary-2", data={"url": "db://canary-2", "canary-2": "b", "b64": "Y2FuYXJ5LTI="}
    )
    found = compare(before, after, ["canary-2"])
    assert len(found[0].changes) == 3
    assert "canary" not in every_format(found)
    assert "Y2FuYXJ5" not in every_format(found)


def test_old_values_that_may_be_secrets_are_hidden():
    found = compare(
        of_kind("ConfigMap", data={"a": "canary"}), of_kind("ConfigMap", data={"a": "b"}), hides_old=True
    )
    assert [tuple(change) for change in found[0].changes] == [("data.a", "***", "b")]


def test_old_keys_and_item_names_that_may_be_secrets_are_hidden():
    def version(host, **more):
        return of_kind("App", spec={"hosts": {host: 1}, "rules": [{"host": host}], **more})

    found = compare(version("canary.example", debug=True), version("b.example"), hides_old=True)
    assert "canary" not in every_format(found)
    assert "spec.debug" in every_format(found)


def test_users_text_cannot_break_out_of_markdown_or_steer_a_terminal():
    before = of_kind("ConfigMap", name="<img>", data={"a": "x\ny\n"})
    found = compare(before, of_kind("ConfigMap", name="<img>", data={"a": "x\n````\n\x1b[2J\n"}))
    markdown = formats.as_markdown(found, [])
    assert ("<img>" in markdown, "\n`````diff\n" in markdown) == (False, True)
    assert "\x1b" not in every_format(found)


def test_markdown_fits_in_a_comment():
    found = [
        one for n in range(2000) for one in compare(None, of_kind("ConfigMap", name=f"n{n}", data={"a": "b"}))
    ]
    markdown = formats.as_markdown(found, [])
    assert len(markdown) < 65_536
    assert "Not shown, for lack of room" in markdown


def random_value(rng, depth=0):
    shape = rng.random() * (1 if depth < 4 else 0.4)
    if shape < 0.4:
        return rng.choice(["a", "b", "", 0, 1, True, None, 2.5])
    if shape < 0.7:
        return [random_value(rng, depth + 1) for _ in range(rng.randrange(5))]
    return {
        key: random_value(rng, depth + 1) for key in rng.sample(["name", "a/b", "~c", "d"], rng.randrange(4))
    }


def mutated(rng, value):
    if rng.random() < 0.15:
        return random_value(rng, 2)
    if isinstance(value, list):
        items = [mutated(rng, item) for item in value if rng.random() < 0.85]
        return rng.sample(items, len(items)) if rng.random() < 0.2 else [*items, "new"][: rng.randrange(7)]
    return (
        {key: mutated(rng, item) for key, item in value.items() if rng.random() < 0.9}
        if isinstance(value, dict)
        else value
    )


@pytest.mark.parametrize("seed", range(4))
def test_the_json_patch_turns_one_version_into_the_other(seed):
    rng = random.Random(seed)
    for _ in range(500):
        before = of_kind("Kiln", spec=random_value(rng))
        after = of_kind("Kiln", spec=mutated(rng, clone(before["spec"])))
        found = compare(before, after)
        patched = jsonpatch.apply_patch(before, found[0].patch if found else [])
        assert json.dumps(patched, sort_keys=True) == json.dumps(after, sort_keys=True)
        assert every_format(found)
