"""Sources, and the files in OUT_DIR."""

import json

import pytest

from tests.support.charts import contents, helm, render
from tests.support.files import write_tree


def config_map(name):
    return f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n  a.yaml: 'b: 1'\n"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def chart(gitops, out):
    return lambda *names: gitops("chart", "-", out, input="---\n".join(map(config_map, names)))


def test_every_kind_of_source_gives_the_same_chart(gitops, write_files):
    root = write_files(
        {
            "plain/a.yaml": "\ufeff" + config_map("a").replace("\n", "\r\n") + "---\r\n",
            "plain/more/b.yml": config_map("b"),
            "plain/README.md": "words",
            "built/kustomization.yaml": "resources: [all.yaml]",
            "built/all.yaml": config_map("b") + "---\n" + config_map("a"),
        }
    )
    sources = [["plain"], ["built"], ["built/kustomization.yaml"], ["plain/a.yaml", "plain/more/b.yml"]]
    for index, source in enumerate(sources):
        assert gitops("chart", *source, f"{index}/out", cwd=root).returncode == 0
        assert contents(root / f"{index}/out") == contents(root / "0/out")


def test_a_chart_inside_its_source_is_not_read_back(gitops, write_files):
    root = write_files({"a.yaml": config_map("a")})
    assert [gitops("chart", ".", "chart", cwd=root).returncode for _ in range(2)] == [0, 0]


def test_our_stale_files_go_and_those_of_others_stay(chart, out):
    chart("a", "b")
    theirs = {
        "templates/mine.yaml": config_map("mine"),
        "Chart.yaml": "apiVersion: v2\nname: my\nversion: 2.0.0\n",
    }
    write_tree(out, theirs)
    assert chart("a").returncode == 0
    assert {key.name for key in render(out)} == {"a", "mine"}
    assert not (out / "files/configmap-b").exists()
    assert {name: (out / name).read_text() for name in theirs} == theirs
    helm("lint", "--strict", out)


def test_subcharts_of_the_user_may_have_values(chart, out):
    about = "apiVersion: v2\nname: {}\nversion: 1.0.0\n"
    listed = "dependencies: [{name: db, version: 1.0.0}]\n"
    write_tree(out, {"Chart.yaml": about.format("my") + listed, "charts/db/Chart.yaml": about.format("db")})
    assert "warning" not in chart("a").stderr
    assert [key.name for key in render(out, "--set=db.size=1")] == ["a"]


def test_an_edited_file_is_not_removed(chart, out):
    chart("a", "b")
    write_tree(out, {"templates/configmap-b.yaml": "# mine now\n"})
    assert "left templates/configmap-b.yaml as it is" in chart("a").stderr
    assert (out / "templates/configmap-b.yaml").read_text() == "# mine now\n"


@pytest.mark.parametrize("exported_before", [False, True])
def test_a_file_in_the_way_stops_the_export_before_it_writes(chart, out, exported_before):
    if exported_before:
        chart("a")
    before = contents(write_tree(out, {"values.yaml": "mine: true\n"}))
    result = chart("b")
    assert result.returncode == 2
    assert "values.yaml" in result.stderr
    assert contents(out) == before


def test_a_linked_folder_is_not_written_through(chart, out, tmp_path):
    out.mkdir()
    (tmp_path / "elsewhere").mkdir()
    (out / "templates").symlink_to(tmp_path / "elsewhere")
    assert chart("a").returncode == 2
    assert contents(tmp_path / "elsewhere") == {}


@pytest.mark.parametrize("record", [{"version": 2}, {"version": 1, "files": {"../x": ["0"]}}, []])
def test_an_unknown_record_is_refused(chart, out, record):
    write_tree(out, {".gitops-chart.json": json.dumps(record)})
    result = chart("a")
    assert result.returncode == 2
    assert "damaged, or from a later version" in result.stderr


@pytest.mark.parametrize(
    ("text", "options", "complaint"),
    [
        ("# nothing\n", [], "no objects"),
        ("a: [\n", [], "stdin:"),
        (
            config_map("a") + "---\n" + config_map("a"),
            [],
            "stdin:8: ConfigMap/a: is also declared at stdin:1",
        ),
        ("apiVersion: v1\nkind: Secret\nmetadata: {name: a}\ndata: hidden\n", [], "data must be a map"),
        (config_map("a"), ["--optional", "x=Role/*"], "no object matches Role/*"),
        (config_map("a"), ["--optional", "x"], "not VALUE=KIND/NAME"),
        (config_map("a"), ["--off", "x"], "names no value"),
        (config_map("a"), ["--key", "global=*/a"], "has two uses"),
        (config_map("a"), ["--version", "one"], "not like 1.2.3"),
    ],
)
def test_bad_input_is_explained_and_writes_nothing(gitops, out, text, options, complaint):
    result = gitops("chart", "-", out, *options, input=text)
    assert result.returncode == 2
    assert complaint in result.stderr
    assert not out.exists()
