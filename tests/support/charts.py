"""Rendering a chart with the real helm, and comparing the result with what was exported."""

import base64
import subprocess

from gitops.manifest.objects import clone, identify, mapping_at
from gitops.manifest.yaml import read_documents
from gitops.sandbox.tools import find_tool

STAND_IN = "stand-in"


def helm(*args, check=True):
    command = [str(word) for word in (find_tool("helm"), *args)]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=180)
    assert not (check and result.returncode), result.stdout[-2000:] + result.stderr[-2000:]
    return result


def contents(folder):
    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def by_id(text):
    return {identify(document.value): document.value for document in read_documents(text, "objects")}


def render(chart, *args):
    return by_id(helm("template", "release", chart, "--include-crds", *args).stdout)


def stand_ins(report):
    """Arguments that set each value that `gitops chart` reported as required."""
    return [f"--set={line.strip()}={STAND_IN}" for line in report.splitlines() if line.startswith("  ")]


def expected(body):
    """An exported object as the chart should give it back, with `stand_ins`."""
    body = clone(body)
    if body["kind"] == "Secret":
        for field, text in (("stringData", STAND_IN), ("data", base64.b64encode(STAND_IN.encode()).decode())):
            entries = mapping_at(body, field)
            entries.update({key: text for key, value in entries.items() if value})
    return body


def without_additions(body, original):
    """Less what docs/chart.md lists."""
    body = clone(body)
    places = {("spec", "template", "metadata"): ["checksum/config", "checksum/config2"]}
    places |= {("metadata",): ["helm.sh/resource-policy"]} if body["kind"] == "Namespace" else {}
    for path, keys in places.items():
        metadata, before = mapping_at(body, *path), mapping_at(original, *path)
        for key in set(keys) - set(mapping_at(before, "annotations")):
            if mapping_at(metadata, "annotations").pop(key, None) and not metadata["annotations"]:
                del metadata["annotations"]
                metadata.update({field: before[field] for field in before.keys() & {"annotations"}})
    return body


def differing(source, rendered):
    """The objects that are missing, added or changed."""
    wanted = {key: expected(body) for key, body in source.items()}
    found = {key: without_additions(body, source.get(key)) for key, body in rendered.items()}
    return sorted(str(key) for key in wanted | found if wanted.get(key) != found.get(key))
