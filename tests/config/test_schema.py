"""The schema, the reference and `gitops config` agree with the loader."""

import json
import re

import jsonschema
import pytest
import yaml

from gitops.config.loader import ConfigText, load_config
from gitops.config.reference import default_document, reference_tables
from gitops.config.reference_outline import outline
from gitops.config.schema import json_schema
from gitops.config.settings import ReconcilerConfig
from gitops.manifest.errors import GitopsError
from gitops.manifest.typed import Record

VALIDATOR = jsonschema.Draft202012Validator(json_schema())
FULL = """
apiVersion: config.gitops/v1
kind: ReconcilerConfig
source:
  url: ssh://git@git.example/fleet
  ref: {branch: main}
  path: clusters/prod
  secretRef: {name: git-auth}
scheduling: {repeatInterval: 1m, beginImmediately: true}
logLevel: info
otlpEndpoint: ""
profile: {enable: false, port: 6060}
sync: {mode: apply, successRatio: 1.0, cleanup: {delayOnSuccess: 1h, delayOnFailure: 1d}}
filter: {type: exclude, selectors: []}
decryption: {secretRef: {name: sops-keys}}
pullSecrets: []
components:
  reconciler: {image: {repo: gitops, tag: "0.1.0"}, request: {cpu: 100m, mem: 128Mi}, limit: {mem: 1Gi}}
  webhook: {enable: false}
"""
PROBES = [None, True, 0, 1, -1, 0.5, 70000, "", "x", "5m", "1h30m", "64Mi", "a b", [], ["a"], {}, {"x": 1}]


def loads(fields):
    try:
        load_config(ConfigText(json.dumps(fields).encode(), "c"))
    except GitopsError as error:
        return str(error)
    return True


def paths(keys):
    for key in keys:
        yield key.path.split(".")
        yield from () if key.is_list else paths(key.parts)


@pytest.mark.parametrize("path", list(paths(outline())), ids=".".join)
def test_the_schema_agrees_with_the_loader(path):
    for probe in PROBES:
        fields = group = yaml.safe_load(FULL)
        for name in path[:-1]:
            group = group.setdefault(name, {})
        group[path[-1]] = probe
        verdict = loads(fields)
        if verdict is True or not re.search("more than limit|less than 1Mi|at least|selector", verdict):
            assert VALIDATOR.is_valid(fields) == (verdict is True), (probe, verdict)


def test_the_command_prints_a_sound_schema(gitops):
    schema = json.loads(gitops("config", "schema").stdout)
    jsonschema.Draft202012Validator.check_schema(schema)
    jsonschema.validate(yaml.safe_load(FULL), schema)


def test_the_default_document_holds_the_defaults(gitops):
    text = gitops("config", "default").stdout
    assert load_config(ConfigText(text.encode(), "c")) == ReconcilerConfig()
    assert gitops("config", "validate", "-", input=text).returncode == 0
    VALIDATOR.validate(yaml.safe_load(text))


def test_its_source_works_once_uncommented():
    source = re.search(r"^# source:.*?\n\n", default_document(), re.MULTILINE | re.DOTALL)[0]
    text = re.sub("(?m)^# ", "", source).replace("url:", "url: https://git.example/fleet")
    assert load_config(ConfigText(text.encode(), "c")).source.url == "https://git.example/fleet"


class Matcher(Record, frozen=True):
    kind: str = "any"
    any_of: tuple["Matcher", ...] = ()


class Rules(Record, frozen=True):
    rules: tuple[Matcher, ...] = ()


def test_a_recursive_type_is_spelt_out_once():
    tables = reference_tables(outline(Rules))
    assert "| `rules[].kind` | text | `any` |" in tables
    assert "| `rules[].anyOf` | list of mapping, as `rules[]` | `[]` |" in tables


@pytest.mark.parametrize(
    ("component", "message"),
    [
        ({"request": {"mem": "128MB"}}, "request: mem is not a quantity"),
        ({"limit": {"cpu": -1}}, "limit: cpu is not a quantity"),
        ({"request": {"mem": "128m"}}, "less than 1Mi"),
        ({"request": {"mem": "2Gi"}}, "request.mem is more than limit.mem, which is 1Gi"),
        ({"request": {"cpu": 1.5}, "limit": {"cpu": "1400m"}}, "request.cpu is more"),
        ({"image": {"repo": "gitops:1"}}, "without a tag"),
        ({"image": {"tag": 1.1}}, "put the value in quotes"),
    ],
)
def test_components_are_checked(component, message):
    assert message in loads({"components": {"reconciler": component}})
