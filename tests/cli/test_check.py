import json

import pytest
import yaml

from tests.support.flux import resource, unit
from tests.support.workloads import pod

DEPLOYMENT = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
spec:
  template:
    metadata:
      labels:
        tier: web
"""
PATCH = DEPLOYMENT.replace("tier: web", "other: a\n        tier: WRONG")
CONFIG = "policy: {requiredLabels: [team, {name: tier, pattern: 'web|db', action: warn}]}"


@pytest.fixture
def repository(write_files):
    return write_files(
        {
            ".git/HEAD": "",
            "config.yaml": CONFIG,
            "clusters/prod/units.yaml": unit("shop", "./prod"),
            "base,1/web.yaml": DEPLOYMENT,
            "prod/kustomization.yaml": "resources: ['../base,1/web.yaml']\npatches: [{path: patch.yaml}]",
            "prod/patch.yaml": PATCH,
        }
    )


@pytest.mark.parametrize("path", ["clusters/prod", "prod", "prod/kustomization.yaml"])
def test_each_violation_is_shown_where_it_is_to_be_mended(gitops, repository, path):
    result = gitops("check", path, "--config", "config.yaml", cwd=repository)
    assert result.returncode == 1
    assert [line.partition(" in spec")[0] for line in result.stdout.splitlines()] == [
        "base,1/web.yaml:9: deny: Deployment/shop/web: missing required label team",
        "prod/patch.yaml:11: warn: Deployment/shop/web: label tier",
    ]
    assert "WRONG" not in result.stdout


def test_annotations_are_escaped_and_start_at_the_top_of_the_repository(gitops, repository):
    result = gitops("check", "../prod", "--labels", "team", "-o", "github", cwd=repository / "clusters")
    assert result.stdout.startswith("::error file=base%2C1/web.yaml,line=9,title=Required label team::Depl")
    text = yaml.safe_dump(pod(name="50%\n::stop"))
    result = gitops("check", "-", "--labels", "team", "-o", "github", input=text)
    assert result.stdout.startswith("::error title=Required label team::Pod/50%25%0A::stop: missing")


def test_the_items_of_a_list_have_their_own_lines(gitops):
    items = [pod({"team": "a"}, "good"), pod({"app": "a"}, "bad")]
    text = json.dumps({"apiVersion": "v1", "kind": "List", "items": items}, indent=1)
    (found,) = json.loads(gitops("check", "-", "--labels", "team", "-o", "json", input=text).stdout)[
        "violations"
    ]
    assert (found["name"], found["label"], found["fault"]) == ("bad", "team", "missing")
    assert '"app"' in text.splitlines()[found["line"]]


def test_warnings_alone_pass(gitops, repository):
    variables = {"substituteFrom": [{"kind": "Secret", "name": "only-in-the-cluster"}]}
    (repository / "clusters/prod/units.yaml").write_text(unit("shop", "./prod", postBuild=variables))
    (repository / "prod/patch.yaml").write_text(DEPLOYMENT.replace("tier: web", "team: ${TEAM}"))
    (repository / "config.yaml").write_text("policy: {requiredLabels: [{name: team, pattern: '[a-z]+'}]}")
    result = gitops("check", "clusters/prod", "--config", "config.yaml", cwd=repository)
    assert result.returncode == 0
    assert result.stdout.startswith("prod/patch.yaml:10: warn")
    assert "cannot be checked" in result.stdout


def test_a_broken_unit_is_an_error_and_the_rest_is_checked(gitops, repository):
    (repository / "clusters/prod/more.yaml").write_text(unit("absent"))
    result = gitops("check", "clusters/prod", "nothing.yaml", "--labels", "team", cwd=repository)
    assert result.returncode == 2
    assert "missing required label team" in result.stdout
    assert "no such folder" in result.stderr
    assert "cannot read nothing.yaml" in result.stderr


@pytest.mark.parametrize("options", [(), ("--labels", ","), ("--labels", "a=b")])
def test_it_never_passes_for_want_of_rules(gitops, options):
    assert gitops("check", "-", *options, input=resource("v1", "Pod", "a")).returncode == 2
