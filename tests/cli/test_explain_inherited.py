"""Defaults that a parent patches into every Kustomization are explained by the parent's file."""

import json

import pytest

from tests.support.flux import config_map, unit


def patch(kind, *operations):
    return {"target": {"kind": kind}, "patch": json.dumps([{"op": "add", **one} for one in operations])}


DEFAULTS = patch(
    "Kustomization",
    {"path": "/spec/patches/-", "value": patch("ConfigMap", {"path": "/data/theirs", "value": "1"})},
    {"path": "/spec/postBuild", "value": {"substitute": {"zone": "west"}}},
)
FILES = {
    "root/units.yaml": unit("apps", patches=[DEFAULTS]),
    "apps/ks.yaml": unit("web", patches=[patch("ConfigMap", {"path": "/data/own", "value": "1"})]),
    "web/x.yaml": config_map("x", "n", zone="${zone}"),
}


@pytest.mark.parametrize(
    ("field", "file"), [("own", "apps/ks.yaml"), ("theirs", "root/units.yaml"), ("zone", "root/units.yaml")]
)
def test_the_step_is_located_where_it_was_written(gitops, write_files, field, file):
    result = gitops("explain", "ConfigMap/x", f"data.{field}", "-o", "json", cwd=write_files(FILES))
    assert json.loads(result.stdout)[0]["steps"][-1]["file"] == file


@pytest.mark.parametrize(
    ("wanted", "status"),
    [("cm/x", 0), ("configmaps/x", 0), ("ks.kustomize.toolkit.fluxcd.io/web", 0), ("cm.apps/x", 2)],
)
def test_a_kind_is_written_as_for_kubectl(gitops, write_files, wanted, status):
    assert gitops("explain", wanted, cwd=write_files(FILES)).returncode == status


def test_without_a_root_path_from_is_suggested(gitops, write_files):
    folder = write_files({"lint.yaml": "on: push\n", "app/x.yaml": config_map("x", "n")})
    assert "with --from" in gitops("explain", "cm/x", cwd=folder).stderr
