"""What a rendered unit asks of the cluster. Planning writes nothing."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from gitops.cluster.discovery import Discovery
from gitops.cluster.errors import UnreachableError
from gitops.cluster.resources import Resource, defined_by
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Body, Manifest, ObjectId, mapping_at
from gitops.render.pipeline import Rendered
from gitops.render.unit import KUSTOMIZE_GROUP, SOURCE_GROUP, UnitId, is_unit
from gitops.sync.payload import differ_only_in_owner, payload_of
from gitops.sync.report import Action, Change
from gitops.sync.stages import CRD, Stage, kind_of, stage_of

RECONCILE = f"{KUSTOMIZE_GROUP}/reconcile"
SSA = f"{KUSTOMIZE_GROUP}/ssa"

_API_SERVICE = ("apiregistration.k8s.io", "APIService")


class Step(NamedTuple):
    id: ObjectId
    resource: Resource
    payload: bytes
    manifest: Manifest
    defines: list[Resource]  # what it serves, if it is a CRD
    only_if_absent: bool
    approximate: bool  # It holds placeholders, so that a refusal proves nothing.


@dataclass(slots=True)
class Plan:
    """The steps to take, and the verdicts so far: planning gives some, and applying adds the others."""

    rendered: Rendered
    stages: dict[Stage, list[Step]] = field(default_factory=lambda: defaultdict(list))
    changes: list[Change] = field(default_factory=list)
    errors: list[GitopsError] = field(default_factory=list)
    # The first stage that must not start, because an object before it has failed.
    halt_at: int = len(Stage) + 1
    # Namespaces and kinds that were missing. Another unit may yet bring them.
    lacks: set[ObjectId] = field(default_factory=set)

    def fail(self, target: ObjectId, manifest: Manifest, error: GitopsError, *, halt_at: int) -> None:
        self.changes.append(Change(target, Action.FAILED))
        self.errors.append(error.at(manifest.origin, str(target)))
        self.halt_at = min(self.halt_at, halt_at)


def kind_id(group: str, kind: str) -> ObjectId:
    """Stands for a whole kind among the things that a unit lacks or provides."""
    return ObjectId(group, kind, "", "")


def is_left_alone(labels: dict[str, str] | None, annotations: dict[str, str] | None) -> bool:
    """Whether an object, in Git or in the cluster, tells Flux not to apply it."""
    return any(
        str(marks.get(RECONCILE)).lower() == "disabled" or str(marks.get(SSA)).lower() == "ignore"
        for marks in (labels, annotations)
        if marks
    )


class Planner:
    """Plans the units of one sync, and remembers which unit asked for each object first."""

    def __init__(
        self, discovery: Discovery, *, labels: dict[str, str], default_namespace: str, sandbox: bool
    ) -> None:
        self._discovery = discovery
        self._labels = labels
        self._default_namespace = default_namespace
        self._sandbox = sandbox
        self._claims: dict[ObjectId, tuple[UnitId, Step]] = {}

    def plan(self, rendered: Rendered) -> Plan:
        plan = Plan(rendered)
        own_kinds = {
            (resource.api_version, resource.kind): resource
            for manifest in rendered.objects
            for resource in _definitions(manifest.body)
        }
        steps: dict[ObjectId, Step] = {}
        for manifest in rendered.objects:
            try:
                if step := self._step(manifest, plan, own_kinds):
                    steps[step.id] = self._claim(step, rendered.unit.id)
            except UnreachableError:
                raise
            except GitopsError as error:
                plan.fail(manifest.id, manifest, error, halt_at=Stage.DEFINITIONS)
        for step in steps.values():
            plan.stages[stage_of(step.id)].append(step)
        return plan

    def _step(
        self, manifest: Manifest, plan: Plan, own_kinds: dict[tuple[str, str], Resource]
    ) -> Step | None:
        body, written = manifest.body, manifest.id
        if is_unit(body):
            return None
        if reason := self._reason_to_skip(body, written):
            plan.changes.append(Change(written, Action.SKIPPED, reason))
            return None
        approximate = manifest in plan.rendered.masked
        if approximate and not self._sandbox:
            raise GitopsError("is encrypted with SOPS, and decryption is not supported yet")
        kind = (str(body.get("apiVersion") or ""), written.kind)
        resource = own_kinds.get(kind) or self._discovery.find(*kind)
        if resource is None:
            self._note_unserved(manifest, plan)
            return None
        target = written._replace(namespace=self._namespace(written, resource, plan))
        defines = _definitions(body)
        if defines and self._sandbox:
            body = _without_conversion(body)
        payload = payload_of(body, resource, target.namespace, self._labels)
        policies = (mapping_at(body, "metadata", where).get(SSA) for where in ("labels", "annotations"))
        only_if_absent = any(str(policy).lower() == "ifnotpresent" for policy in policies)
        return Step(target, resource, payload, manifest, defines, only_if_absent, approximate)

    def _reason_to_skip(self, body: Body, written: ObjectId) -> str | None:
        if is_left_alone(mapping_at(body, "metadata", "labels"), mapping_at(body, "metadata", "annotations")):
            return "it is marked not to be applied"
        if self._sandbox and (stage_of(written) is Stage.WEBHOOKS or kind_of(written) == _API_SERVICE):
            return "nothing in the sandbox could answer it"
        return None

    def _note_unserved(self, manifest: Manifest, plan: Plan) -> None:
        written = manifest.id
        plan.lacks.add(kind_id(written.group, written.kind))
        kind = f"{written.kind} in {manifest.body['apiVersion']}"
        if written.group == SOURCE_GROUP:
            plan.changes.append(Change(written, Action.SKIPPED, "the cluster does not serve Flux's sources"))
        elif self._sandbox:
            plan.changes.append(Change(written, Action.UNCHECKED, f"the sandbox does not serve {kind}"))
        else:
            hint = "check apiVersion and kind, or name the unit that brings its CRD in dependsOn"
            error = GitopsError(f"the cluster does not serve {kind}", hint=hint)
            # The stages up to its own still run: the unit with the CRD may need this one's namespace.
            plan.fail(written, manifest, error, halt_at=stage_of(written) + 1)

    def _namespace(self, written: ObjectId, resource: Resource, plan: Plan) -> str:
        if not resource.namespaced:
            return ""
        if not written.namespace and plan.rendered.unit.parent:
            raise GitopsError(
                "has no namespace", hint="set metadata.namespace, or the unit's targetNamespace"
            )
        return written.namespace or self._default_namespace

    def _claim(self, step: Step, unit: UnitId) -> Step:
        """Equal copies are all sent as the first, or the units would take the object from each other."""
        owner, first = self._claims.setdefault(step.id, (unit, step))
        if first.payload != step.payload and not differ_only_in_owner(first.payload, step.payload):
            raise GitopsError(
                f"differs from the same object in unit {owner}, declared at {first.manifest.origin}"
            )
        return step._replace(payload=first.payload)


def _definitions(body: Body) -> list[Resource]:
    is_definition = body["kind"] == CRD[1] and str(body.get("apiVersion")).startswith(f"{CRD[0]}/")
    return defined_by(body) if is_definition else []


def _without_conversion(definition: Body) -> Body:
    """A conversion webhook runs in the real cluster, where the sandbox must not call."""
    spec = {key: value for key, value in definition["spec"].items() if key != "conversion"}
    return {**definition, "spec": spec}
