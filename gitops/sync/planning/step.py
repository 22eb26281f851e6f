"""One object of a plan, and the plan of one unit."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple

from gitops.cluster.resources import Resource
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Manifest, ObjectId
from gitops.manifest.redaction import MASK, Redactor
from gitops.render.pipeline import Rendered
from gitops.render.steps.variables import plain_secrets
from gitops.render.units.unit import UnitId
from gitops.sync.applying.stages import NAMESPACE, RBAC, Stage, containers_of, kind_id, kind_of
from gitops.sync.directives import Directives
from gitops.sync.reporting.report import Action, Change
from gitops.sync.state.inventory import Address, Entry, deletion_of
from gitops.sync.targets import Target

_shared_redactor = lru_cache(maxsize=16)(Redactor)  # Most units read the same few Secrets.


class Step(NamedTuple):
    id: ObjectId
    resource: Resource
    payload: bytes
    manifest: Manifest
    owner: UnitId  # whose labels the payload has: another unit, where the object is shared
    directives: Directives
    defines: list[Resource]  # what it serves, if it is a CRD
    ignored: tuple[str, ...]  # JSON pointers
    approximate: bool  # It holds placeholders, so that a refusal proves nothing.

    @property
    def intent(self) -> Entry:
        return Entry(self.owner, self.resource.api_version, deletion_of(self.directives, self.id))

    @property
    def provides(self) -> list[ObjectId]:
        """The namespace or the kinds that other objects may need."""
        if kind_of(self.id) == NAMESPACE:
            return [self.id]
        return [kind_id(resource.api_version.partition("/")[0], resource.kind) for resource in self.defines]

    @property
    def needs(self) -> tuple[ObjectId, ObjectId]:
        return containers_of(self.id)

    @property
    def affects_admission(self) -> bool:
        """Whether the server may refuse other objects until this one is applied."""
        gates = ("Class", "ServiceAccount", "ResourceQuota", "LimitRange", "Namespace")
        return self.id.group == RBAC or self.id.kind.endswith(gates)


@dataclass
class Plan:
    """The steps to take, and the verdicts so far: planning gives some, and applying adds the others."""

    rendered: Rendered
    target: Target
    stages: dict[Stage, list[Step]] = field(default_factory=lambda: defaultdict(list))
    known: dict[ObjectId, Entry] = field(default_factory=dict)  # the inventory's entries for the steps
    changes: list[Change] = field(default_factory=list)
    errors: list[GitopsError] = field(default_factory=list)
    warnings: set[str] = field(default_factory=set)
    # The first stage that must not start, because an object has failed.
    halt_at: int = len(Stage) + 1
    # Namespaces and kinds that were missing. Another unit may yet bring them.
    lacks: set[ObjectId] = field(default_factory=set)

    # In a preview: the secrets among its variables. A live object may hold one that Git no longer uses.
    source_secrets: set[str] = field(default_factory=set)

    entries: dict[Address, Entry] = field(default_factory=dict)  # that the inventory is to have now
    provided: set[ObjectId] = field(default_factory=set)

    @property
    def steps(self) -> list[Step]:
        return [step for _, steps in sorted(self.stages.items()) for step in steps]

    @property
    def is_secret(self) -> bool:
        return bool(self.rendered.secret_values)

    @cached_property
    def secrets(self) -> Redactor:
        unused = _shared_redactor(frozenset(value for value in self.source_secrets if MASK not in value))
        return Redactor(self.rendered.secret_values | plain_secrets(self.rendered.objects), also=unused)

    def may_hold_unknown_secrets(self, step: Step) -> bool:
        """Of the live object. The inventory can tell; without it, any variable that we cannot read may."""
        entry = self.known.get(step.id)
        if step.approximate or (entry and entry.uid):
            return step.approximate or bool(entry and entry.secret)
        return any(MASK in value for value in self.source_secrets)

    def address(self, step: Step) -> Address:
        return Address(self.target.cluster, step.id)

    def fail(self, target: ObjectId, manifest: Manifest, error: GitopsError, *, halt_at: int) -> None:
        self.changes.append(Change(target, Action.FAILED))
        self.errors.append(error.at(manifest.origin, str(target)))
        self.halt_at = min(self.halt_at, halt_at)
