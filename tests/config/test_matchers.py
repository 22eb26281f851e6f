import pytest

from gitops.config.matchers import ResourceMatcher, matches
from gitops.manifest.errors import GitopsError, Location
from gitops.manifest.typed import decode
from gitops.manifest.yaml import read_settings

OBJECTS = read_settings(
    """
    web:
      {apiVersion: apps/v1, kind: Deployment, spec: {ports: [{name: a}, {}]},
       metadata: {name: web, namespace: shop, labels: {team: a}, annotations: {x: "", z: b}}}
    plugins: {apiVersion: v1, kind: ConfigMap, metadata: {name: plugins-6b7fgh9c2k, namespace: tools}}
    widget: {apiVersion: example.com/v1, kind: Widget, metadata: {name: one, annotations: {x: a}},
       spec: {ports: []}}
    """,
    "",
)


def parsed(text):
    return decode(read_settings(f"[{text}]", ""), tuple[ResourceMatcher, ...], lambda _: Location("rules"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "web plugins widget"),
        ("allMatcher: {}", "web plugins widget"),
        ("anyMatcher: {matchers: []}", ""),
        ("apiGroupKindMatcher: {apiGroup: apps, kind: Deployment}", "web"),
        ("apiGroupKindMatcher: {kind: Deployment}", ""),
        ("apiVersionKindMatcher: {apiVersion: v1, kind: ConfigMap}", "plugins"),
        ("kindNamespaceNameMatcher: {kind: ConfigMap, namespace: tools, name: plugins}", "plugins"),
        ("kindNamespaceNameMatcher: {kind: Deployment, name: web}", ""),
        ("hasAnnotationMatcher: {keys: [x, z]}", "web"),
        ("hasNamespaceMatcher: {}", "web plugins"),
        ("hasNamespaceMatcher: {names: [tools]}", "plugins"),
        ("customResourceMatcher: {}, nameMatcher: {name: 'w?b'}", "web widget"),
        ("notMatcher: {matcher: {customResourceMatcher: {}}}", "web plugins"),
        ("andMatcher: {matchers: [hasNamespaceMatcher: {}, hasAnnotationMatcher: {keys: [x]}]}", "web"),
        ("emptyFieldMatcher: {path: [spec, ports]}", "plugins widget"),
        ("emptyFieldMatcher: {path: [spec, ports, {allIndexes: true}, name]}", "plugins widget"),
        ("emptyFieldMatcher: {path: [spec, ports, {index: 1}, name]}", "web plugins widget"),
        ("labelSelectorMatcher: {selector: team!=a}", "plugins widget"),
        ("labelSelectorMatcher: {matchLabels: {team: a}}", "web"),
        ("nameMatcher: {kind: 'Config*', name: '*ins'}", "plugins"),
    ],
)
def test_matchers_choose_objects(text, expected):
    assert [name for name, body in OBJECTS.items() if matches(parsed(text), body)] == expected.split()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{}", "needs exactly one of allMatcher"),
        ("{allMatcher: {}, nameMatcher: {}}", "needs exactly one of"),
        ("labelSelectorMatcher: {selector: 'a in b'}", "malformed"),
        ("notMatcher: {matcher: {nameMacher: {}}}", "did you mean 'nameMatcher'"),
    ],
)
def test_a_bad_matcher_is_refused(text, message):
    with pytest.raises(GitopsError, match=message):
        parsed(text)
