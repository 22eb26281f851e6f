import pytest

from gitops.manifest.errors import GitopsError, Location
from gitops.manifest.objects import Manifest
from gitops.substitute import Variables, expand

KILN = {"apiVersion": "pottery.example/v1", "kind": "Kiln"}
CONFIG_MAP = {"apiVersion": "v1", "kind": "ConfigMap"}


def expanded(body, variables):
    manifest = Manifest({"metadata": {"name": "one"}} | body, Location("one.yaml", 1))
    variables = variables if isinstance(variables, Variables) else Variables(variables)
    expand([manifest], variables, lambda manifest, path: manifest.origin)
    return manifest.body


def value_of(written, **values):
    return expanded(KILN | {"spec": {"field": written}}, values)["spec"]["field"]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("3", 3),
        ("-2.5", -2.5),
        ("true", True),
        ("on", True),
        ("0755", 493),
        ("0x1F", 31),
        ("1_000", 1000),
        ("~", None),
        ("", None),
        ("[a, b]", ["a", "b"]),
        ("{a: 1}", {"a": 1}),
        ('"3"', "3"),
        ("12:30", "12:30"),
        ("2031-04-05", "2031-04-05"),
    ],
)
def test_a_lone_variable_takes_the_type_that_flux_gives_it(text, value):
    result = value_of("${V}", V=text)
    assert (type(result), result) == (type(value), value)


@pytest.mark.parametrize(
    "text",
    [
        *("1.10", "12e3", "0089", "123456789012345678901234567890", ".inf"),
        *("pier #9", "#c0ffee", "tide: high", "*star", "&amp", "- dash", "[open", '"a" #"b"'),
        *("first\nsecond", "[a]\nother: [b]"),
    ],
)
def test_text_that_flux_would_damage_stays_whole(text):
    assert value_of("${V}", V=text) == text


def test_fields_that_kubernetes_types_as_text_stay_text():
    container = {"name": "c", "args": ["${N}", "${E}"], "env": [{"name": "A", "value": "${B}"}]}
    body = expanded(
        {
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": {"name": "web", "labels": {"n": "${N}"}, "annotations": {"n": "${N}", "kept": "yes"}},
            "spec": {
                "replicas": "${N}",
                "template": {"spec": {"containers": [container], "nodeName": "${E}"}},
            },
        },
        {"N": "3", "B": "true", "E": ""},
    )
    assert body["metadata"] == {"name": "web", "labels": {"n": "3"}, "annotations": {"n": "3", "kept": "yes"}}
    assert body["spec"]["replicas"] == 3
    assert body["spec"]["template"]["spec"] == {
        "containers": [{"name": "c", "args": ["3", ""], "env": [{"name": "A", "value": "true"}]}],
        "nodeName": None,
    }


def test_a_childs_variables_stay_text():
    child = {"apiVersion": "kustomize.toolkit.fluxcd.io/v1", "kind": "Kustomization"}
    body = expanded(
        child | {"spec": {"prune": "${B}", "postBuild": {"substitute": {"B": "${B}"}}}}, {"B": "true"}
    )
    assert body["spec"] == {"prune": True, "postBuild": {"substitute": {"B": "true"}}}


def test_a_negative_length_counts_from_the_end():
    assert value_of("<${V:0:-3}>", V="harbour") == "<harb>"


def test_one_error_names_every_unset_variable_and_its_field():
    with pytest.raises(GitopsError) as caught:
        expanded(KILN | {"spec": {"a": "${ONE}", "b": ["x-${TWO^^}"], "c": "${THREE:=fine}"}}, {"SET": "x"})
    assert str(caught.value).splitlines()[:3] == [
        "unset variables: ONE, TWO",
        "  one.yaml:1: Kiln/one: spec.a uses ONE",
        "  one.yaml:1: Kiln/one: spec.b[0] uses TWO",
    ]


def test_without_strictness_an_unset_variable_is_empty():
    body = expanded(KILN | {"spec": {"alone": "${V}", "inside": "a-${V}-b"}}, Variables({}, strict=False))
    assert body["spec"] == {"alone": None, "inside": "a--b"}


def test_no_operator_distorts_a_stand_in():
    variables = Variables({"V": "**SOPS**"}, stand_ins=frozenset({"V"}))
    assert expanded(CONFIG_MAP | {"data": {"a": "x-${V:2:1}"}}, variables)["data"] == {"a": "x-**SOPS**"}


def test_keys_that_become_the_same_are_refused():
    with pytest.raises(GitopsError, match="two keys the same"):
        expanded(CONFIG_MAP | {"data": {"${V}": "1", "a": "2"}}, {"V": "a"})


@pytest.mark.parametrize(
    "written", ["${", "${}", "${A", "${A-x}", "${a.b}", "${A/x}", "${#A:1}", "${A:=${B}"]
)
def test_malformed_syntax_names_the_field(written):
    with pytest.raises(GitopsError, match=r"one.yaml:1: Kiln/one: spec.field: "):
        value_of(written, A="a", B="b")


def test_runaway_nesting_and_growth_are_refused():
    with pytest.raises(GitopsError, match="nested more than"):
        value_of("${A:=" * 5000 + "}" * 5000, A="a")
    with pytest.raises(GitopsError, match="more than the limit"):
        value_of("${A//a/" * 20 + "aa" + "}" * 20, A="a" * 100)


def test_a_pattern_that_has_grown_huge_is_refused():
    with pytest.raises(GitopsError, match="pattern is longer than the limit"):
        value_of("${A%%${A//a/${A}}}", A="a" * 100)


def test_the_length_of_an_unset_variable_is_zero():
    assert value_of("<${#GONE}>") == "<0>"


@pytest.mark.parametrize(
    ("fields", "value", "where"),
    [
        ({"kind": "${X}"}, "[1]", "kind"),
        ({"kind": "${X}"}, "", "kind"),
        ({"apiVersion": "${X}"}, "{a: 1}", "apiVersion"),
        ({"metadata": {"name": "${X}"}}, "", "metadata.name"),
    ],
)
def test_an_object_cannot_lose_its_identity(fields, value, where):
    with pytest.raises(GitopsError, match=f"one.yaml:1: .*: {where}: after substitution, this is empty"):
        expanded(KILN | fields, {"X": value})
