"""What a sync that applies nothing must imagine: the effects of the objects that it would have applied."""

from http import HTTPStatus

from gitops.cluster.errors import ApiError
from gitops.manifest.objects import ObjectId
from gitops.sync.planning.step import Plan, Step
from gitops.sync.state.inventory import Address


class Forecast:
    """With `partial`, the rest of the repository is not previewed, and may bring anything."""

    def __init__(self, *, partial: bool) -> None:
        self._partial = partial
        self._coming: set[Address] = set()
        self._changes_admission = False

    def expect(self, step: Step, plan: Plan) -> None:
        self._coming.update(Address(plan.target.cluster, provided) for provided in step.provides)
        self._changes_admission |= step.affects_admission

    def may_come(self, lack: ObjectId, plan: Plan) -> bool:
        """Whether a missing namespace or kind may be there in time. A dependency's operator may make it."""
        expected = Address(plan.target.cluster, lack) in self._coming
        return expected or self._partial or bool(plan.rendered.unit.dependencies)

    def excuse(self, error: ApiError, step: Step, plan: Plan) -> str | None:
        """Why the server's refusal says nothing about a real sync."""
        namespace, kind = step.needs
        if error.missing_namespace:
            return "its namespace does not exist yet" if self.may_come(namespace, plan) else None
        if Address(plan.target.cluster, kind) in self._coming:
            return "its CRD is new or changes too"
        if self._changes_admission and error.code in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):
            return "the server refuses it before the roles, accounts and classes that change too"
        return None
