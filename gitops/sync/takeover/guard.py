"""What must be left alone because of Flux: units that it still runs, and deletions that would set it off."""

from functools import cached_property

from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import ObjectId, mapping_at
from gitops.render.pipeline import Rendered
from gitops.render.units.unit import KUSTOMIZE_GROUP, Unit, UnitId, is_unit
from gitops.sync.applying.stages import CRD, NAMESPACE, kind_of
from gitops.sync.directives import Directives
from gitops.sync.pruning.verdicts import Verdict
from gitops.sync.reporting.report import Action
from gitops.sync.state.inventory import OWN_CLUSTER, Address
from gitops.sync.takeover.kustomizations import Destination, LiveKustomization, by_object, destination_of

_DEFINITION = ObjectId(*CRD, "", f"kustomizations.{KUSTOMIZE_GROUP}")


class Guard:
    def __init__(self, live: dict[UnitId, LiveKustomization], default_namespace: str) -> None:
        self._live = live
        self._default_namespace = default_namespace

    @cached_property
    def _running(self) -> dict[tuple[Destination, ObjectId], LiveKustomization]:
        return by_object(live for live in self._live.values() if not live.suspended)

    def counterpart(self, unit: Unit) -> LiveKustomization | None:
        """A root that no Kustomization describes has its name only by default, which proves nothing."""
        live = self._live.get(unit.id)
        return live if live and (unit.manifest or live.path == unit.path) else None

    def check(self, rendered: Rendered) -> None:
        """Raises if Flux would apply the same objects."""
        unit = rendered.unit
        if live := self.counterpart(unit):
            if not live.suspended:
                raise _refusal(unit, live, "Flux still runs this unit")
            parent = self._live.get(live.parent)
            in_git = mapping_at(unit.manifest.body, "spec").get("suspend") if unit.manifest else None
            if parent and not parent.suspended and (in_git is False or live.suspended_by_kubectl):
                why = "Git says `suspend: false`" if in_git is False else "it was suspended with kubectl"
                raise _refusal(unit, parent, f"Flux's {parent.id} is going to resume this unit, as {why}")
        destination = destination_of(unit)
        for manifest in rendered.objects if self._running else ():
            written = manifest.id
            # The server ignores the namespace of a kind that has none.
            for namespace in (written.namespace or self._default_namespace, ""):
                rival = self._running.get((destination, written._replace(namespace=namespace)))
                if rival and not is_unit(manifest.body) and not Directives.of(manifest.body).hands_off:
                    raise _refusal(unit, rival, f"Flux still applies {written}, as part of {rival.id}")

    def spare_tracked(self, address: Address, destination: Destination, verdict: Verdict) -> Verdict:
        rival = self._running.get((destination, address.id))
        return Verdict(Action.KEPT, f"Flux still applies it, as part of {rival.id}") if rival else verdict

    def hold_container(self, address: Address, verdict: Verdict) -> Verdict:
        """No annotation lifts this hold."""
        if address.cluster != OWN_CLUSTER or kind_of(address.id) not in (CRD, NAMESPACE):
            return verdict
        inside = [
            live
            for live in self._live.values()
            if address.id in (_DEFINITION, ObjectId(*NAMESPACE, "", live.id.namespace))
        ]
        if not inside:
            return verdict
        first = min(inside, key=lambda live: (live.suspended, live.id))
        others = f" and {len(inside) - 1} more" if inside[1:] else ""
        reason = f"deleting it deletes Flux's Kustomization {first.id}{others}"
        if not first.suspended:
            reason += ", and Flux then prunes what that has applied"
        return Verdict(
            Action.HELD, f"{verdict.reason}; {reason}" if verdict.doubtful else reason, verdict.doubtful
        )


def _refusal(unit: Unit, live: LiveKustomization, cause: str) -> GitopsError:
    return GitopsError(
        cause, subject=f"Kustomization/{unit.id}", hint=f"to take it over, run `{live.suspend_command}`"
    )
