"""Written cases: one object and one edit, given to both our engine and the real kustomize."""

import pytest
import yaml

from tests.kustomize.overlays import TOP
from tests.kustomize.overlays_compare import compare


def table(**cases):
    """Parametrise a test's `case` by name."""
    return pytest.mark.parametrize("case", cases.values(), ids=cases.keys())


def document(kind, fields, api_version="v1", metadata=""):
    return f"apiVersion: {api_version}\nkind: {kind}\nmetadata: {{name: a, {metadata}}}\n{fields}\n"


def assert_agrees(tool, objects, kustomization, verdict="same bytes"):
    files = {f"{TOP}/objects.yaml": objects}
    files[f"{TOP}/kustomization.yaml"] = yaml.safe_dump({"resources": ["objects.yaml"], **kustomization})
    found = compare(files, tool("kustomize"))
    assert found.verdict == verdict, found.detail
