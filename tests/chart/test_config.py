"""Files in a ConfigMap: what is not set stays as it was written."""

import json

import pytest
import yaml

from tests.support.bodies import resource

FILES = {
    "block.yaml": "# top\na:\n  b: 1  # one\n  ratio: 1.0\n  text: |\n    x\n\n  mode: 0644\n"
    "on: yes\nnone:\nl:\n- 1\n",
    "flow.yaml": "a: {b: 1.10, c: [x], d: 99999999999999999999}\n",
    "list.yaml": "- name: a\n  v: 1.0\n- name: b\n",
    "docs.yaml": "---\na: 1\n---\nb: 2\n",
    "crlf.yaml": "\ufeffé: ü\r\nb:\r\n  c: 1\r\n",
    "alias.yaml": "base: &base {x: 1, y: 1.0}\ncopy:\n  <<: *base\n  z: 2\n",
    "tabs.json": '{\n\t"a": {"b": 1.0, "c": null},\n\t"d": "\\ud83d\\ude00"\n}',
    "app.properties": "# note\na = 1\na.b: two \\\n  lines\nbare\n",
    "sniffed": "a: 1\nb: 2\n",
    "broken.yaml": "a: {{ .b }}\n",
    "twice.yaml": "a: 1\na: 2\n",
    "run.sh": "a: b\nc: d\n",
}


@pytest.fixture(scope="module")
def chart(export):
    return export([resource("v1", "ConfigMap", "c", "x", data=FILES)])


def test_defaults_give_the_same_bytes(chart):
    assert chart.one("ConfigMap")["data"] == FILES


def test_only_what_parses_is_nested(chart):
    values = chart.values["c"]
    assert {key for key, value in values.items() if isinstance(value, str)} == {
        "brokenYaml",
        "twiceYaml",
        "runSh",
    }
    assert values["appProperties"] == {"a": "1", "a.b": "two lines", "bare": ""}


@pytest.mark.parametrize(
    ("setting", "file", "old", "new"),
    [
        ("blockYaml.a.b=1000000", "block.yaml", "b: 1 ", "b: 1000000 "),
        ("blockYaml.a.text=no", "block.yaml", "|\n    x\n\n", '"no"\n'),
        ("blockYaml.a.ratio=null", "block.yaml", "  ratio: 1.0\n", ""),
        ("blockYaml.a.new.deep=5m", "block.yaml", "0644\n", '0644\n  new: {"deep":"5m"}\n'),
        ("blockYaml.a.ratio=0.5", "block.yaml", "ratio: 1.0", "ratio: 0.5"),
        ("blockYaml.none=1.10", "block.yaml", "none:", 'none: "1.10"'),
        ("tabsJson.a.b=-2.50", "tabs.json", "1.0", "-2.50"),
        ("appProperties.a.b=x", "app.properties", "two \\\n  lines", "x"),
        ("appProperties.x.y.z=1", "app.properties", "bare\n", "bare\nx.y.z=1\n"),
        ("blockYaml.on=false", "block.yaml", "on: yes", "on: false"),
        ("blockYaml.none=5m", "block.yaml", "none:", "none: 5m"),
        ("blockYaml.l={a,b}", "block.yaml", "\n- 1", ' ["a","b"]'),
        ("flowYaml.a.c=null", "flow.yaml", " c: [x],", ""),
        ("listYaml.0.name=c", "list.yaml", "name: a", "name: c"),
        ("listYaml.1.v=2", "list.yaml", "name: b\n", "name: b\n  v: 2\n"),
        ("docsYaml.1.b=3", "docs.yaml", "b: 2", "b: 3"),
        ("crlfYaml.b.d=2", "crlf.yaml", "c: 1\r\n", "c: 1\r\n  d: 2\r\n"),
        ("crlfYaml.b.c=null", "crlf.yaml", "\r\n  c: 1", " {}"),
        ("tabsJson.a.c=<no value>", "tabs.json", "null", '"<no value>"'),
        ("appProperties.a\\.b= x", "app.properties", "two \\\n  lines", "\\ x"),
        ("appProperties.bare=1", "app.properties", "bare", "bare=1"),
        ("appProperties.k k=1", "app.properties", "bare\n", "bare\nk\\ k=1\n"),
        ("sniffed=whole", "sniffed", FILES["sniffed"], "whole"),
    ],
)
def test_setting_a_key_changes_its_text_alone(chart, setting, file, old, new):
    assert old in FILES[file]
    assert chart.one("ConfigMap", "--set", f"c.{setting}")["data"] == FILES | {
        file: FILES[file].replace(old, new)
    }


def test_a_change_under_an_anchor_does_not_reach_its_aliases(chart):
    text = chart.one("ConfigMap", "--set", "c.aliasYaml.base.x=5")["data"]["alias.yaml"]
    assert (
        json.dumps(yaml.safe_load(text)) == '{"base": {"x": 5, "y": 1.0}, "copy": {"x": 1, "y": 1.0, "z": 2}}'
    )


def test_a_file_past_the_limits_stays_a_string(export):
    laughs = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(25))
    data = {"laughs.yaml": laughs, "deep.yaml": "[" * 5000 + "]" * 5000, "deep.json": "[" * 5000 + "]" * 5000}
    assert sorted(export([resource("v1", "ConfigMap", "c", "x", data=data)]).values["c"].values()) == sorted(
        data.values()
    )
