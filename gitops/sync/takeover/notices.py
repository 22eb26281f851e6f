"""What stops working, or is left behind, once Flux no longer runs the units."""

from collections.abc import Iterator
from typing import NamedTuple

from gitops.cluster.client import Client
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import identify, mapping_at
from gitops.render.units.unit import UnitId
from gitops.sync.reporting.report import Report
from gitops.sync.takeover.kustomizations import LiveKustomization
from gitops.sync.targets import FATAL

_NOTIFICATION_GROUP = "notification.toolkit.fluxcd.io"


class _Listener(NamedTuple):
    kind: str
    field: str  # of its spec, which lists objects
    concerns: tuple[str, ...]
    loss: str


_LISTENERS = (
    _Listener("Alert", "eventSources", ("Kustomization",), "falls silent for the units that gitops runs"),
    _Listener("Receiver", "resources", ("GitRepository", "Kustomization"), "does not start a sync of gitops"),
)


def left_behind(live: dict[UnitId, LiveKustomization], report: Report) -> Iterator[str]:
    in_git = {one.unit.id: one for one in report.units if one.unit}
    failed = {unit for unit, one in in_git.items() if not one.ok}
    for unit_id in sorted(live.keys() - in_git.keys()):
        if not _may_be_hidden(unit_id, live, failed):
            fate = "neither Flux nor this instance" if live[unit_id].suspended else "only Flux"
            yield f"Flux's Kustomization {unit_id} is in the cluster and not in Git, so {fate} syncs it"


def _may_be_hidden(unit: UnitId, live: dict[UnitId, LiveKustomization], failed: set[UnitId]) -> bool:
    """A unit that has failed may not have been rendered, and may yet declare it."""
    seen = set()
    while unit in live and unit not in seen and unit not in failed:
        seen.add(unit)
        unit = live[unit].parent
    return unit in failed


def silenced(client: Client) -> Iterator[str]:
    for listener in _LISTENERS:
        try:
            resource = client.discovery.find_any(_NOTIFICATION_GROUP, listener.kind)
            for body in client.list_objects(resource) if resource else ():
                spec = mapping_at(body, "spec")
                kinds = {named.get("kind") for named in spec.get(listener.field) or ()}
                if not spec.get("suspend") and not kinds.isdisjoint(listener.concerns):
                    yield f"Flux's {identify(body)} {listener.loss}"
        except FATAL:
            raise
        except GitopsError as error:
            yield f"Flux's {listener.kind}s cannot be checked: {error.cause}"
