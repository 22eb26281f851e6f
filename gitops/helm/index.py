"""The `index.yaml` of a chart repository."""

import re
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from gitops.helm.values import read_values
from gitops.manifest import semver
from gitops.manifest.errors import GitopsError, did_you_mean
from gitops.manifest.objects import mapping_at


class Listing(NamedTuple):
    version: str
    url: str
    digest: str  # empty when the index gives no SHA-256
    created: float


def listings(index: bytes, name: str) -> dict[str, Listing]:
    """The versions of one chart."""
    entries = mapping_at(read_values(_part_for(index, name), "index.yaml"), "entries")
    if not isinstance(versions := entries.get(name), list):
        raise GitopsError(f"the repository has no chart {name}", hint=did_you_mean(name, entries))
    found: dict[str, Listing] = {}
    for entry in map(mapping_at, versions):
        if isinstance(urls := entry.get("urls"), list) and urls:
            digest = re.fullmatch("(?:sha256:)?([0-9a-f]{64})", str(entry.get("digest")).lower())
            version, created = str(entry.get("version")), _seconds(entry.get("created"))
            found.setdefault(version, Listing(version, str(urls[0]), digest[1] if digest else "", created))
    return found


def choose(versions: dict[str, Listing], wanted: str, name: str) -> Listing:
    """The version that is written as `wanted`, or else the highest in that range; of equals, the newest."""
    if best := [wanted] if wanted in versions else semver.all_highest(versions, wanted or "*"):
        return max((versions[one] for one in best), key=lambda listing: listing.created)
    latest = semver.highest(versions, "*")
    raise GitopsError(
        f"the chart {name} has no version {wanted or '*'}", hint=latest and f"the latest is {latest}"
    )


def _seconds(time: object) -> float:
    with suppress(ValueError, OverflowError):
        return datetime.fromisoformat(str(time)).timestamp()
    return 0


def _part_for(index: bytes, name: str) -> bytes:
    """An index can be tens of megabytes. As Helm lays it out, one chart's part can be cut from the rest."""
    start = index.find(b"\n  %b:\n  - " % name.encode(errors="replace"))
    if start < 0 or not re.search(rb"(?m)^entries:\n", index[: start + 1]):
        return index
    end = re.compile(rb"\n(?:  )?[^\s#-]").search(index, start + 1)
    part = index[start : end.start() + 1 if end else None]
    return index if re.search(rb"[:-] \*\w+\n", part) else b"entries:" + part  # An alias needs its anchor.
