"""What a rendered unit asks of the cluster. Planning writes nothing."""

from collections.abc import Sequence

from gitops.cluster.resources import Resource, defined_by
from gitops.config.policy import LabelRule
from gitops.diff.objects import Pair
from gitops.diff.veil import Veil
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Body, Manifest, ObjectId
from gitops.manifest.redaction import MASK
from gitops.policy.standard import Standard
from gitops.render.pipeline import Rendered
from gitops.render.units.unit import GENERATOR_GROUP, SOURCE_GROUP, is_unit
from gitops.sync.applying.stages import CRD, Stage, kind_id, kind_of, stage_of
from gitops.sync.directives import Directives
from gitops.sync.planning.claims import Claims, DifferingCopyError
from gitops.sync.planning.forecast import Forecast
from gitops.sync.planning.ignoring import IgnoreRules
from gitops.sync.planning.labelling import enforce
from gitops.sync.planning.payload import payload_of
from gitops.sync.planning.step import Plan, Step
from gitops.sync.planning.survey import has_stand_in
from gitops.sync.renders import PLACEHOLDER
from gitops.sync.reporting.report import Action, Change
from gitops.sync.targets import FATAL, Target

_API_SERVICE = ("apiregistration.k8s.io", "APIService")
_HELM_RELEASE = ("helm.toolkit.fluxcd.io", "HelmRelease")


class Planner:
    """Plans the units of one sync. It has a `forecast` when that sync applies nothing."""

    def __init__(
        self,
        claims: Claims,
        forecast: Forecast | None,
        *,
        labels: dict[str, str],
        default_namespace: str,
        sandbox: bool,
        allow_masks: bool,
        required_labels: Sequence[LabelRule],
    ) -> None:
        self._claims = claims
        self._forecast = forecast
        self._labels = labels
        self._default_namespace = default_namespace
        self._sandbox = sandbox
        self._allow_masks = allow_masks or sandbox
        self._standard = Standard(required_labels)

    def plan(self, rendered: Rendered, target: Target) -> Plan:
        """Raises for a unit that lacks required labels, before it can claim any object."""
        plan = Plan(rendered, target)
        plan.warnings.update(enforce(self._standard, rendered, self._default_namespace, PLACEHOLDER))
        ignore = IgnoreRules(rendered.unit)
        own_kinds = {
            (resource.api_version, resource.kind): resource
            for manifest in rendered.objects
            for resource in _definitions(manifest.body)
        }
        steps: dict[ObjectId, Step] = {}
        for manifest in rendered.objects:
            try:
                if step := self._step(manifest, plan, own_kinds, ignore):
                    steps |= self._claimed(step, plan)
            except FATAL:
                raise
            except GitopsError as error:
                plan.fail(manifest.id, manifest, error, halt_at=Stage.DEFINITIONS)
        for step in steps.values():
            plan.stages[stage_of(step.id)].append(step)
        return plan

    def _claimed(self, step: Step, plan: Plan) -> dict[ObjectId, Step]:
        try:
            step = self._claims.claim(step, plan)
        except DifferingCopyError:
            if not (step.approximate and has_stand_in(step.id)):
                raise
            plan.changes.append(Change(step.id, Action.UNCHECKED, "with placeholders, it has another's name"))
            return {}
        # A mask is no valid value for an owner label.
        return {step.id: step._replace(approximate=True) if MASK in str(step.owner) else step}

    def _step(
        self, manifest: Manifest, plan: Plan, own_kinds: dict[tuple[str, str], Resource], ignore: IgnoreRules
    ) -> Step | None:
        body, written = manifest.body, manifest.id
        # One that goes to another cluster is for whatever reconciles that cluster.
        if is_unit(body) and plan.rendered.unit.spec.kube_config is None:
            return None
        directives = Directives.of(body)
        if reason := self._reason_to_skip(directives, written):
            plan.changes.append(Change(written, Action.SKIPPED, reason))
            return None
        approximate = manifest in plan.rendered.masked
        if approximate and not self._allow_masks:
            raise GitopsError(
                "holds values that are encrypted with SOPS, and the unit has no keys",
                hint="name the keys in the unit's spec.decryption, or in the settings",
            )
        # A stand-in can also come down from a parent, as in `targetNamespace`.
        approximate |= self._allow_masks and plan.rendered.stand_in in str(written)
        kind = (str(body.get("apiVersion") or ""), written.kind)
        resource = own_kinds.get(kind) or plan.target.client.discovery.find(*kind)
        if resource is None:
            self._note_unserved(manifest, plan)
            return None
        target = written._replace(namespace=self._namespace(written, resource, plan))
        defines = _definitions(body)
        if defines and self._sandbox:
            body = _without_conversion(body)
        payload = payload_of(body, resource, target.namespace, self._labels)
        ignored = ignore.pointers(body, target)
        owner = plan.rendered.unit.id
        return Step(target, resource, payload, manifest, owner, directives, defines, ignored, approximate)

    def _reason_to_skip(self, directives: Directives, written: ObjectId) -> str | None:
        if directives.hands_off:
            return "it is marked not to be applied"
        if self._sandbox and (stage_of(written) is Stage.WEBHOOKS or kind_of(written) == _API_SERVICE):
            return "nothing in the sandbox could answer it"
        return None

    def _note_unserved(self, manifest: Manifest, plan: Plan) -> None:
        written = manifest.id
        lack = kind_id(written.group, written.kind)
        kind = f"{written.kind} in {manifest.body['apiVersion']}"
        is_source = written.group in (SOURCE_GROUP, GENERATOR_GROUP)
        if self._forecast and not is_source and self._forecast.may_come(lack, plan):
            note = f"not validated, as the cluster does not serve {kind} yet"
            unit = plan.secrets.clean(str(plan.rendered.unit.id))
            pair = Pair(written, unit, None, manifest.body, Veil(plan.secrets), note)
            plan.changes.append(Change(written, Action.CREATED, note, pair=pair))
            return
        plan.lacks.add(lack)
        if is_source:
            plan.changes.append(Change(written, Action.SKIPPED, "the cluster does not serve Flux's sources"))
        elif self._sandbox:
            plan.changes.append(Change(written, Action.UNCHECKED, f"the sandbox does not serve {kind}"))
        else:
            hint = "check apiVersion and kind, or name the unit that brings its CRD in dependsOn"
            if kind_of(written) == _HELM_RELEASE:
                hint = "a HelmRelease needs Flux's helm-controller: install it, or name its unit in dependsOn"
            error = GitopsError(f"the cluster does not serve {kind}", hint=hint)
            # The stages up to its own may still run: the unit with the CRD may need this one's namespace.
            plan.fail(written, manifest, error, halt_at=stage_of(written) + 1)

    def _namespace(self, written: ObjectId, resource: Resource, plan: Plan) -> str:
        if not resource.namespaced:
            return ""
        if not written.namespace and plan.rendered.unit.parent:
            raise GitopsError(
                "has no namespace", hint="set metadata.namespace, or the unit's targetNamespace"
            )
        return written.namespace or self._default_namespace


def _definitions(body: Body) -> list[Resource]:
    is_definition = body["kind"] == CRD[1] and str(body.get("apiVersion")).startswith(f"{CRD[0]}/")
    return defined_by(body) if is_definition else []


def _without_conversion(definition: Body) -> Body:
    """A conversion webhook runs in the real cluster, where the sandbox must not call."""
    spec = {key: value for key, value in definition["spec"].items() if key != "conversion"}
    return {**definition, "spec": spec}
