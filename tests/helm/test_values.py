"""`targetPath` beside the real `helm --set`, and the index."""

import pytest
import yaml

from gitops.helm.index import choose, listings
from gitops.helm.values import assignments, with_value
from gitops.manifest.errors import GitopsError
from tests.conftest import run
from tests.support.releases import ECHO, chart_files


@pytest.mark.parametrize(
    ("path", "text"),
    [
        *(
            ("a.b", text)
            for text in ["1", "007", "-3", "1.5", "TRUE", "", "x=y", r"x\,y", "x,c=2", "{x,2}", "l1\nl2\n"]
        ),
        (r"a\.b[1].c", "x"),
        ("a[0][1]", "x"),
        ("a", "x,y"),
        ("a", "{x"),
    ],
)
def test_a_target_path_is_set_as_helm_sets_it(tool, write_files, path, text):
    chart = write_files(chart_files(echo=ECHO) | {"values.yaml": ""})
    real = run([tool("helm"), "template", chart, f"--set={path}={text}"])
    if real.returncode:
        with pytest.raises(GitopsError):
            list(assignments(path, text, literal=False))
        return
    values = {}
    for steps, value in assignments(path, text, literal=False):
        values = with_value(values, steps, value)
    assert values == yaml.safe_load(real.stdout)["spec"]


def test_quotes_and_literal_keep_text():
    assert list(assignments("a", "'1'", literal=False)) == [(["a"], "1")]
    assert list(assignments("a", "{x,y", literal=True)) == [(["a"], "{x,y")]


@pytest.mark.parametrize("style", [{}, {"indent": 4}, {"default_flow_style": True}, {"line_break": "\r\n"}])
def test_an_index_is_read_in_any_layout(style):
    entries = {name: [{"version": "1.0.0", "urls": [f"{name}.tgz"]}] for name in ("a", "app", "app-b")}
    index = yaml.safe_dump({"entries": entries, "generated": "now"}, **style).encode()
    assert [listings(index, name)["1.0.0"].url for name in entries] == ["a.tgz", "app.tgz", "app-b.tgz"]


def test_of_versions_that_differ_in_their_build_the_newest_is_chosen():
    times = {
        "1.0.0+9": "2020-01-01T02:00:00+03:00",
        "1.0.0+10": "2020-01-01T00:00:00.123456789Z",
        "1.0.0+a": "",
    }
    entries = [{"version": one, "urls": [one], "created": time} for one, time in times.items()]
    index = yaml.safe_dump({"entries": {"app": entries}}).encode()
    assert choose(listings(index, "app"), "1.x", "app").url == "1.0.0+10"
