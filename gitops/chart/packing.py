"""Fitting a chart within Helm's limits, which mostly means finding the place for its CRDs."""

import base64
import zlib
from collections.abc import Iterable

import msgspec

from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Body
from gitops.manifest.yaml import write_documents

MAX_CHART_FILE_BYTES = 5 * 1024 * 1024  # Helm loads no larger file.
MAX_RELEASE_BYTES = 768 * 1024  # A Secret holds 1 MiB, and Helm puts base64 into it.
CRD_CHART = {"name": "crds", "version": "0.0.0"}

_ROOM_FOR_VALUES = 64 * 1024
_SAMPLE_BYTES, _SAMPLE_EVERY = 96 * 1024, 4


def definition_file(body: Body) -> bytes:
    """JSON is YAML too, and a fraction of the size when it is deeply nested."""
    text = write_documents([body]).encode()
    return text if len(text) <= MAX_CHART_FILE_BYTES else msgspec.json.encode(body)


def fits_release(contents: Iterable[bytes]) -> bool:
    """An estimate, on the safe side. Helm stores each file as base64, and compresses the whole."""
    whole = b"".join(contents)
    room = MAX_RELEASE_BYTES - _ROOM_FOR_VALUES
    if len(whole) < room:
        return True
    starts = range(0, len(whole), _SAMPLE_BYTES * _SAMPLE_EVERY)
    sample = b"".join(whole[start : start + _SAMPLE_BYTES] for start in starts)
    return len(zlib.compress(base64.b64encode(sample), 2)) * len(whole) / len(sample) < room


def as_subchart(definitions: dict[str, bytes]) -> dict[str, bytes]:
    """Helm installs the CRDs of a subchart in the same way, and stores no subchart in the release."""
    files = {"Chart.yaml": write_documents([{"apiVersion": "v2", **CRD_CHART}]).encode(), **definitions}
    return {f"charts/{CRD_CHART['name']}/{name}": content for name, content in files.items()}


def dependency_advice(files: dict[str, bytes], dependencies: list[str]) -> list[str]:
    """What a user's own Chart.yaml, which lists `dependencies`, must change to fit `files`."""
    name, version = CRD_CHART.values()
    is_needed = f"charts/{name}/Chart.yaml" in files
    if is_needed == (name in dependencies):
        return []
    if is_needed:
        return [f"add {{name: {name}, version: {version}}} to the dependencies in Chart.yaml"]
    return [f"remove {name} from the dependencies in Chart.yaml, unless that subchart is yours"]


def check_sizes(files: dict[str, bytes]) -> None:
    for name, content in files.items():
        if len(content) > MAX_CHART_FILE_BYTES:
            raise GitopsError(
                f"{name} would be larger than {MAX_CHART_FILE_BYTES >> 20} MiB, which Helm refuses to load",
                hint="split the objects among several charts",
            )
