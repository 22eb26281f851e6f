"""Earlier renders, for as long as what they read is unchanged."""

from typing import TYPE_CHECKING, NamedTuple

from gitops.kustomize import Remote
from gitops.manifest.objects import ObjectId
from gitops.render.pipeline import Rendered
from gitops.render.recording import Reads
from gitops.render.sources.resolver import Source
from gitops.render.steps.variables import Lookup, Offer, offered_by
from gitops.render.supply.catalog import Known
from gitops.render.units.unit import Unit, UnitId

if TYPE_CHECKING:
    from gitops.sops.program import Sops

Entries = Offer | None  # None when the variable source does not exist


class Setting(NamedTuple):
    """What a unit is rendered with."""

    source: Source
    sops: "Sops | None"
    remote: Remote | None
    is_tenant: bool


class Cached(NamedTuple):
    rendered: Rendered
    setting: Setting
    reads: Reads
    lookups: dict[ObjectId, Entries]
    used_remote: bool

    def holds_for(self, unit: Unit, setting: Setting, look_up: Lookup) -> bool:
        then, tree = self.setting, setting.source.tree
        return (
            self.rendered.unit == unit
            and then.sops is setting.sops
            and then.is_tenant == setting.is_tenant
            and (not self.used_remote or then.remote is setting.remote)
            and then.source.ignore == setting.source.ignore
            and (then.source.tree is tree or self.reads.hold_in(tree))
            and all(entries(look_up(wanted)) == seen for wanted, seen in self.lookups.items())
        )


class RenderCache:
    """`Inputs` are not compared, so keep a cache to one set of them. A key's flag marks the first look."""

    def __init__(self) -> None:
        self.current: dict[tuple[UnitId, bool], Cached] = {}
        self.earlier: dict[tuple[UnitId, bool], Cached] = {}

    def begin(self) -> None:
        """Forget the units that the last revision did not use."""
        self.earlier, self.current = self.current, {}


def entries(known: Known | None) -> Entries:
    return None if known is None else offered_by(known)
