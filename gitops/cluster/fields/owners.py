"""Taking fields over from kubectl and Flux.

An apply removes only fields that its own manager set. For it to undo a `kubectl edit`, or to remove what Flux
once applied, those fields must first be made ours.
"""

from collections.abc import Sequence
from http import HTTPStatus
from typing import NamedTuple

from gitops.cluster.client import Client
from gitops.cluster.errors import ApiError
from gitops.cluster.fields.sets import FieldSet, parse_pointer, remove, split, union
from gitops.cluster.protocol.requester import FIELD_MANAGER
from gitops.cluster.protocol.wire import Metadata
from gitops.cluster.resources import Resource
from gitops.manifest.objects import Body, clone, identify, mapping_at

CONFLICT_ATTEMPTS = 8
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"

_NEVER_TAKEN = ("/metadata/finalizers", "/metadata/ownerReferences")


class _Division(NamedTuple):
    taken: FieldSet
    ours: FieldSet
    others: list[Body]  # the entries of managedFields that remain, but ours


def has_strays(metadata: Metadata) -> bool:
    """Whether a manager that we take over from owns fields, be they only such as are never taken."""
    return any(_is_stray(entry.manager, entry.subresource) for entry in metadata.managed_fields or ())


def absorb(
    client: Client, resource: Resource, live: Body, *, keep: Sequence[str] = (), secret: bool = False
) -> None:
    """Make the strays' fields ours, but those at or under the JSON pointers in `keep`.

    Writes nothing when there is nothing to take, or the object is gone.
    """
    _, _, namespace, name = identify(live)
    current: Body | None = live
    # Our entry has one API version, and whatever joins it must be a field of that version.
    version = _our_entry(live).get("apiVersion", resource.api_version)
    if version != resource.api_version:
        older = resource._replace(api_version=version)
        if seen := client.get(older, namespace, name):
            resource, current = older, seen
    for attempt in range(1, CONFLICT_ATTEMPTS + 1):
        if current is None or not (patch := _takeover(current, keep)):
            return
        try:
            client.merge(resource, patch, secret=secret)
            return
        except ApiError as error:
            if error.code not in (HTTPStatus.CONFLICT, HTTPStatus.NOT_FOUND) or attempt == CONFLICT_ATTEMPTS:
                raise
        current = client.get(resource, namespace, name)


def without_strays(
    client: Client, resource: Resource, predicted: Body, *, keep: Sequence[str] = (), secret: bool = False
) -> Body:
    """What `absorb` and an apply would leave, given what `Client.predict` says of the apply alone.

    Writes nothing. The managedFields of the result are not those of the real outcome. Raises `ApiError` when
    the object cannot do without those fields: after an `absorb`, every apply would then fail.
    """
    taken, ours, others = _divide(predicted, keep)
    if not taken:
        return predicted
    owned = [ours, {"f:metadata": {}}, *(entry.get("fieldsV1", {}) for entry in others)]
    if resource.is_secret and "f:stringData" in ours:
        owned.append({"f:data": ours["f:stringData"]})
    body = clone(predicted)
    changed = remove(body, taken, union(owned))
    if _has_foreign_record(body, ours):
        del body["metadata"]["annotations"][LAST_APPLIED]
    elif not changed:
        return predicted
    return _defaulted(client, resource, body, secret=secret)


def _defaulted(client: Client, resource: Resource, body: Body, *, secret: bool) -> Body:
    _, _, namespace, name = identify(body)
    attempts = CONFLICT_ATTEMPTS
    while True:
        try:
            return client.predict_replace(resource, body, secret=secret)
        except ApiError as error:
            attempts -= 1
            if error.code != HTTPStatus.CONFLICT or not attempts:
                raise
            if not (live := client.get(resource, namespace, name)):
                raise
            body["metadata"]["resourceVersion"] = live["metadata"]["resourceVersion"]


def _takeover(live: Body, keep: Sequence[str]) -> Body | None:
    taken, ours, others = _divide(live, keep)
    if not taken:
        return None
    entry = {
        **_our_entry(live),
        "manager": FIELD_MANAGER,
        "operation": "Apply",
        "apiVersion": live["apiVersion"],
        "fieldsType": "FieldsV1",
        "fieldsV1": union([ours, taken]),
    }
    metadata = {
        key: live["metadata"][key]
        for key in ("name", "namespace", "resourceVersion")
        if key in live["metadata"]
    }
    metadata["managedFields"] = [entry, *others]
    if _has_foreign_record(live, ours):
        metadata["annotations"] = {LAST_APPLIED: None}
    return {"metadata": metadata}


def _divide(body: Body, keep: Sequence[str]) -> _Division:
    pointers = [parse_pointer(text) for text in (*keep, *_NEVER_TAKEN)]
    ours = _our_entry(body)
    taken, others = [], []
    for entry in body["metadata"].get("managedFields") or ():
        if _is_stray(entry.get("manager", ""), entry.get("subresource", "")):
            # In another version a field may have another name. It then stays with its manager.
            foreign = entry.get("apiVersion") != body["apiVersion"]
            part, rest = split(entry.get("fieldsV1", {}), body, pointers, present_only=foreign)
            taken.append(part)
            if rest:
                others.append({**entry, "fieldsV1": rest})
        elif entry is not ours:
            others.append(entry)
    return _Division(union(taken), ours.get("fieldsV1", {}), others)


def _our_entry(body: Body) -> Body:
    entries: list[Body] = body["metadata"].get("managedFields") or []
    for entry in entries:
        is_our_apply = (entry.get("manager"), entry.get("operation")) == (FIELD_MANAGER, "Apply")
        if is_our_apply and not entry.get("subresource"):
            return entry
    return {}


def _is_stray(manager: str, subresource: str) -> bool:
    # Undoing `kubectl rollout restart` would restart the pods once more.
    if subresource or manager == "kubectl-rollout":
        return False
    return manager.startswith("kubectl") or manager in ("before-first-apply", "kustomize-controller")


def _has_foreign_record(body: Body, ours: FieldSet) -> bool:
    """kubectl's copy of what it applied, which holds a Secret's values. One that Git itself sets stays."""
    present = LAST_APPLIED in mapping_at(body, "metadata", "annotations")
    return present and f"f:{LAST_APPLIED}" not in mapping_at(ours, "f:metadata", "f:annotations")
