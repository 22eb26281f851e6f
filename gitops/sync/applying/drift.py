"""What an apply would change in a live object, by the server's dry run."""

from collections import defaultdict
from collections.abc import Iterable
from http import HTTPStatus
from typing import NamedTuple

import msgspec

from gitops.cluster.errors import ApiError
from gitops.cluster.fields.owners import LAST_APPLIED, has_strays, without_strays
from gitops.cluster.protocol.wire import Metadata
from gitops.cluster.resources import Resource
from gitops.diff.fields import same
from gitops.diff.objects import Pair, differences
from gitops.diff.veil import Veil
from gitops.manifest.objects import Body, ObjectId, mapping_at
from gitops.render.units.unit import OWNER_NAME
from gitops.sync.directives import Directives
from gitops.sync.instance import INSTANCE_NAME, INSTANCE_NAMESPACE
from gitops.sync.live_objects import WORTH_A_LIST, whole_objects
from gitops.sync.planning.ignoring import fitted
from gitops.sync.planning.payload import SERVER_FIELDS
from gitops.sync.planning.step import Plan, Step

MAX_FIELDS_NAMED = 4

_BOOKKEEPING = (INSTANCE_NAME, INSTANCE_NAMESPACE, LAST_APPLIED)


class Comparison(NamedTuple):
    live: Body | None
    predicted: Body

    @property
    def differs(self) -> bool:
        return self.live is None or not same(_content(self.live), _content(self.predicted))

    def pair(self, step: Step, plan: Plan, note: str = "") -> Pair:
        """For people, to whom the instance's own labels and kubectl's record are noise."""
        before, after = (body and _content(body, _BOOKKEEPING) for body in self)
        veil = Veil(plan.secrets, hides_old=plan.may_hold_unknown_secrets(step))
        return Pair(step.id, plan.secrets.clean(str(plan.rendered.unit.id)), before, after, veil, note)


def compare(step: Step, plan: Plan, live: Body | None) -> Comparison:
    client, (_, _, namespace, name) = plan.target.client, step.id
    payload = fitted(step.payload, step.ignored, live)
    predicted = client.predict(step.resource, namespace, name, payload, secret=plan.is_secret)
    if live and has_added_fields(step, metadata_of(predicted)):
        predicted = without_added_fields(step, plan, predicted) or predicted
    return Comparison(live, predicted)


def without_added_fields(step: Step, plan: Plan, applied: Body) -> Body | None:
    """None when the object is not valid without them. They then stay, or no apply would pass again."""
    client = plan.target.client
    try:
        return without_strays(client, step.resource, applied, keep=step.ignored, secret=plan.is_secret)
    except ApiError as error:
        if error.code == HTTPStatus.FORBIDDEN:
            # The trial is an update, which an account that may patch need not be allowed.
            return applied
        if error.code != HTTPStatus.UNPROCESSABLE_ENTITY:
            raise
        plan.warnings.add(f"{step.id} keeps fields that are not in Git, as the server refuses to remove them")
        return None


def has_added_fields(step: Step, live: Metadata) -> bool:
    """Whether kubectl, or Flux before us, may have set fields that should go."""
    return has_strays(live) and not Directives.of_live(live).keeps_added_fields


def reason_to_leave(step: Step, live: Metadata | None) -> str | None:
    if live and Directives.of_live(live).hands_off:
        return "the live object is marked not to be applied"
    return "it is applied only when absent" if live and step.directives.only_if_absent else None


def rival_instance(found: Comparison) -> str | None:
    """The other instance whose labels the live object has."""
    theirs, ours = (
        [mapping_at(body, "metadata", "labels").get(name) for name in (INSTANCE_NAMESPACE, INSTANCE_NAME)]
        for body in (found.live, found.predicted)
    )
    return "/".join(map(str, theirs)) if all(theirs) and theirs != ours else None


def changed_fields(pair: Pair) -> str:
    paths = [change.path for found in differences([pair]) for change in found.changes]
    return ", ".join(paths[:MAX_FIELDS_NAMED]) + (", ..." if len(paths) > MAX_FIELDS_NAMED else "")


def read_ahead(steps: Iterable[Step], plan: Plan) -> dict[ObjectId, Body]:
    """Those live objects of the steps that are cheaper to list than to read singly."""
    by_resource: dict[Resource, list[ObjectId]] = defaultdict(list)
    for step in steps:
        by_resource[step.resource].append(step.id)
    found: dict[ObjectId, Body] = {}
    for resource, wanted in by_resource.items():
        if len(wanted) >= WORTH_A_LIST:
            namespaces, selector = (
                {one.namespace for one in wanted},
                f"{OWNER_NAME}={plan.rendered.unit.id.name}",
            )
            listed = whole_objects(plan.target.client, resource, namespaces, selector)
            found |= {one: listed[one[2:]] for one in wanted if one[2:] in listed}
    return found


def read_live(step: Step, plan: Plan) -> Body | None:
    return plan.target.client.get(step.resource, step.id.namespace, step.id.name)


def metadata_of(body: Body) -> Metadata:
    return msgspec.convert(body["metadata"], Metadata)


def _content(body: Body, hidden: tuple[str, ...] = ()) -> Body:
    metadata = {name: value for name, value in body["metadata"].items() if name not in SERVER_FIELDS}
    for field in ("labels", "annotations"):
        marks = {name: value for name, value in mapping_at(metadata, field).items() if name not in hidden}
        metadata.pop(field, None)
        metadata |= {field: marks} if marks else {}
    return {name: value for name, value in body.items() if name != "status"} | {"metadata": metadata}
