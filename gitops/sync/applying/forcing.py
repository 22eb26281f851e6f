"""When `force` may delete an object in order to change it."""

from gitops.cluster.errors import ApiError
from gitops.cluster.protocol.wire import Metadata
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Body
from gitops.sync.applying.drift import metadata_of, read_live, reason_to_leave
from gitops.sync.applying.stages import CASCADES, kind_of
from gitops.sync.directives import ALLOW_DELETION, Directives
from gitops.sync.instance import Instance
from gitops.sync.planning.step import Plan, Step
from gitops.sync.pruning.vital import Vital


def may_replace(refusal: ApiError, step: Step, plan: Plan) -> bool:
    """Says in `refusal` what would let an immutable field change."""
    if refusal.immutable and not (plan.rendered.unit.spec.force or step.directives.forces):
        refusal.hint = (
            "to have it deleted and created again, annotate it kustomize.toolkit.fluxcd.io/force: enabled"
        )
        return False
    return refusal.immutable


def check_replacement(step: Step, plan: Plan, instance: Instance, vital: Vital) -> Metadata | None:
    """The object to delete. Raises unless that is allowed, and the server would accept the new one."""
    client, unit = plan.target.client, plan.rendered.unit
    voices = [step.directives, *([Directives.of(unit.manifest.body)] if unit.manifest else [])]
    if kind_of(step.id) in CASCADES and not any(voice.allows_deleting(step.id) for voice in voices):
        raise GitopsError(
            "an immutable field has changed, and to replace the object would delete what it holds",
            hint=f'to allow that, annotate it {ALLOW_DELETION}: "true"',
        )
    client.check_create(step.resource, step.id.namespace, step.payload, secret=plan.is_secret)
    if (body := read_live(step, plan)) is None:
        return None
    check_replaceable(step, plan, instance, vital, body)
    return metadata_of(body)


def check_replaceable(step: Step, plan: Plan, instance: Instance, vital: Vital, body: Body) -> None:
    """Raises if the live object, `body`, must stay."""
    live = metadata_of(body)
    if not instance.has_labelled(live):
        raise GitopsError("an immutable field differs, and the live object is not this instance's to replace")
    if reason := reason_to_leave(step, live):
        raise GitopsError(f"an immutable field differs, and {reason}")
    if vital.includes(plan.address(step), body):
        raise GitopsError("an immutable field has changed, and this instance needs the object to run")
