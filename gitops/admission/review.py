"""AdmissionReview v1: the API server's question, and our answer."""

from functools import partial
from typing import Annotated, Any, Literal

import msgspec

from gitops.manifest.objects import Body, mapping_at
from gitops.policy.standard import Standard
from gitops.policy.violation import Violation, summary
from gitops.policy.workloads import controlling_workload, pod_templates

# These send the whole object. The others, such as `scale` and `exec`, send another kind.
_SUBRESOURCES_WITH_LABELS = ("", "status")
_ACCOUNTS = "system:serviceaccount:"
_BUILT_IN_GROUPS = ("", "apps", "batch")


class MalformedReviewError(ValueError):
    """Its text is ours, and quotes nothing of the request."""


class User(msgspec.Struct, frozen=True):
    username: str = ""
    groups: tuple[str, ...] = ()


class Request(msgspec.Struct, rename="camel"):
    uid: Annotated[str, msgspec.Meta(min_length=1)]
    operation: Literal["CREATE", "UPDATE", "DELETE", "CONNECT"] = "CREATE"
    namespace: str = ""
    sub_resource: str = ""
    user_info: User = User()
    kind: dict[str, str] = {}
    object: dict[str, Any] | None = None
    old_object: dict[str, Any] | None = None


class _Review(msgspec.Struct, rename="camel"):
    api_version: Literal["admission.k8s.io/v1"]
    kind: Literal["AdmissionReview"]
    request: Request


_decoder = msgspec.json.Decoder(_Review)


def read_request(content: bytes) -> Request:
    try:
        request = _decoder.decode(content).request
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        raise MalformedReviewError("expected an admission.k8s.io/v1 AdmissionReview with a request") from None
    if request.object is None and request.operation in ("CREATE", "UPDATE"):
        raise MalformedReviewError("the request has no object")
    for body in (request.object, request.old_object):
        if body is not None and request.kind:
            body.setdefault("kind", request.kind.get("kind"))
            body.setdefault("apiVersion", f"{request.kind.get('group', '')}/{request.kind.get('version')}")
    return request


def judge(standard: Standard, request: Request) -> list[Violation]:
    body, old = request.object, request.old_object
    is_write = request.operation in ("CREATE", "UPDATE")
    if body is None or not is_write or request.sub_resource not in _SUBRESOURCES_WITH_LABELS:
        return []
    violations = partial(standard.violations, default_namespace=request.namespace)
    controlled = _is_from_its_controller(body, request.user_info)
    found = violations(body, controlled=controlled)
    if not found or old is None or request.operation == "CREATE":
        return found
    if mapping_at(old, "metadata").get("deletionTimestamp"):
        return []
    # What was there before the rule must still be able to scale, report its status and lose a finalizer.
    known = set(violations(old, controlled=controlled))
    if pod_templates(body) != pod_templates(old):
        # The pods that it now makes would be refused, and nobody would hear of it.
        known -= set(violations(body, controlled=bool(controlling_workload(old))))
    return [
        one._replace(denies=False) if one in known and _value(body, one) == _value(old, one) else one
        for one in found
    ]


def answer(request: Request, violations: list[Violation]) -> bytes:
    denial = summary(one for one in violations if one.denies)
    response: Body = {"uid": request.uid, "allowed": not denial}
    if denial:
        response["status"] = {"code": 403, "reason": "Forbidden", "message": denial}
    # The kubelet would log a warning with every report of a pod's status.
    if not request.sub_resource and (warnings := [str(one) for one in violations if not one.denies]):
        response["warnings"] = warnings
    review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}
    return msgspec.json.encode(review)


def _is_from_its_controller(body: Body, user: User) -> bool:
    """Anyone can write an ownerReference, so it counts only from who may be that workload's controller."""
    if not (owner := controlling_workload(body)):
        return False
    if user.username.startswith(_ACCOUNTS):
        return owner[0] not in _BUILT_IN_GROUPS or user.username.startswith(f"{_ACCOUNTS}kube-system:")
    return user.username == "system:kube-controller-manager" or "system:masters" in user.groups


def _value(body: Body, violation: Violation) -> Any:
    """Among the object's own labels. A change of its templates is judged apart."""
    is_own = violation.block == ("metadata", "labels")
    return mapping_at(body, "metadata", "labels").get(violation.label) if is_own else None
