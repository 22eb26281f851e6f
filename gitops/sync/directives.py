"""The labels and annotations by which an object, in Git or in the cluster, says how it is to be treated."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from gitops.cluster.protocol.wire import Metadata
from gitops.manifest.objects import Body, ObjectId, mapping_at
from gitops.render.units.unit import KUSTOMIZE_GROUP

ALLOW_DELETION = "sync.gitops/allow-deletion"

_RECONCILE, _SSA, _PRUNE, _FORCE = (
    f"{KUSTOMIZE_GROUP}/{name}" for name in ("reconcile", "ssa", "prune", "force")
)


class Directives(NamedTuple):
    labels: Mapping[str, Any]
    annotations: Mapping[str, Any]

    @classmethod
    def of(cls, body: Body) -> Self:
        return cls(mapping_at(body, "metadata", "labels"), mapping_at(body, "metadata", "annotations"))

    @classmethod
    def of_live(cls, live: Metadata) -> Self:
        return cls(live.labels or {}, live.annotations or {})

    @property
    def hands_off(self) -> bool:
        return self._says(_RECONCILE, "disabled") or self._says(_SSA, "ignore")

    @property
    def only_if_absent(self) -> bool:
        return self._says(_SSA, "ifnotpresent")

    @property
    def keeps_added_fields(self) -> bool:
        return self._says(_SSA, "merge")

    @property
    def forces(self) -> bool:
        return self._says(_FORCE, "enabled")

    @property
    def never_pruned(self) -> bool:
        return self.hands_off or self._says(_PRUNE, "disabled")

    def allows_deleting(self, target: ObjectId) -> bool:
        """The annotation is "true", or lists objects as reports name them."""
        allowed = str(self.annotations.get(ALLOW_DELETION, "")).replace(",", " ").split()
        return allowed == ["true"] or str(target) in allowed

    def _says(self, name: str, word: str) -> bool:
        return any(name in marks and str(marks[name]).lower() == word for marks in self)
