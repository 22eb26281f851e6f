"""Carrying out a unit's plan: stage after stage, and within a stage many objects at a time."""

import threading
import time
from collections.abc import Mapping
from concurrent.futures import Executor
from http import HTTPStatus
from typing import NamedTuple

from gitops.cluster.client import Applied, Client
from gitops.cluster.definitions import await_established
from gitops.cluster.errors import ApiError, UnreachableError
from gitops.cluster.wire import Metadata
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import ObjectId
from gitops.sync.inventory import Entry
from gitops.sync.live import LiveObjects
from gitops.sync.marks import Marks
from gitops.sync.plan import Plan, Step, is_left_alone, kind_id
from gitops.sync.report import Action, Change
from gitops.sync.stages import NAMESPACE, kind_of

# Not every API server of a cluster serves a new kind the moment that one of them calls it established.
NEW_KIND_PAUSES = (0.05, 0.2, 1.0, 3.0)


class CancelledError(GitopsError):
    def __init__(self) -> None:
        super().__init__("the sync was cancelled")


class Result(NamedTuple):
    entries: dict[ObjectId, Entry]  # of the objects that were sent and accepted
    provided: set[ObjectId]  # the namespaces and kinds that it made sure of


class _Sent(NamedTuple):
    change: Change
    entry: Entry | None = None


class Applier:
    """Serves one sync. Units may be applied from several threads, and share the pool `requests`."""

    def __init__(
        self,
        client: Client,
        requests: Executor,
        live: LiveObjects,
        marks: Marks,
        *,
        sandbox: bool,
        stop: threading.Event,
    ) -> None:
        self._client = client
        self._requests = requests
        self._live = live
        self._marks = marks
        self._sandbox = sandbox
        self._stop = stop
        self._new_kinds: set[tuple[str, str]] = set()

    def apply(
        self, plan: Plan, known: Mapping[ObjectId, Entry], earlier: Mapping[ObjectId, Change]
    ) -> Result:
        """Adds the verdicts to `plan`. `earlier` holds what a first try in this sync got done.

        A failure keeps later stages from starting, except in a sandbox, which is there to find them all.
        """
        result = Result({}, set())
        secret = bool(plan.rendered.secret_values)
        for stage, steps in sorted(plan.stages.items()):
            if self._stop.is_set():
                raise CancelledError
            if stage >= plan.halt_at and not self._sandbox:
                break
            pending = []
            for step in steps:
                live = self._live.find(step.resource, step.id)
                if change := earlier.get(step.id) or self._needless(step, known[step.id], live):
                    plan.changes.append(change)
                else:
                    pending.append((step, self._requests.submit(self._send, step, live, secret)))
            for step, future in pending:
                try:
                    sent = future.result()
                except (UnreachableError, CancelledError):
                    raise
                except GitopsError as error:
                    self._refused(plan, step, error, halt_at=stage + 1)
                else:
                    plan.changes.append(sent.change)
                    if sent.entry:
                        result.entries[step.id] = sent.entry
                        result.provided.update(_provided_by(step))
        return result

    def _needless(self, step: Step, known: Entry, live: Metadata | None) -> Change | None:
        if live is None:
            return None
        if is_left_alone(live.labels, live.annotations):
            return Change(step.id, Action.SKIPPED, "the live object is marked not to be applied")
        same_in_git = known.digest == self._marks.digest(step.payload)
        if same_in_git and known.fingerprint == self._marks.fingerprint(step.resource, live):
            return Change(step.id, Action.UNCHANGED)
        return None

    def _send(self, step: Step, live: Metadata | None, secret: bool) -> _Sent:
        if self._stop.is_set():
            raise CancelledError
        target = step.id
        if step.only_if_absent and (live or self._client.get(step.resource, target.namespace, target.name)):
            return _Sent(Change(target, Action.SKIPPED, "it is applied only when absent"))
        applied = self._apply(step, secret)
        if step.defines:
            await_established(self._client, target.name)
            self._client.discovery.learn(step.defines)
            self._new_kinds.update((resource.api_version, resource.kind) for resource in step.defines)
        fingerprint = self._marks.fingerprint(step.resource, applied.metadata)
        if applied.created:
            action = Action.CREATED
        elif live and fingerprint == self._marks.fingerprint(step.resource, live):
            action = Action.UNCHANGED
        else:
            action = Action.CONFIGURED
        digest = self._marks.digest(step.payload)
        return _Sent(
            Change(target, action),
            Entry(step.resource.api_version, applied.metadata.uid, digest, fingerprint),
        )

    def _apply(self, step: Step, secret: bool) -> Applied:
        resource, target = step.resource, step.id
        pauses = iter(NEW_KIND_PAUSES if (resource.api_version, resource.kind) in self._new_kinds else ())
        while True:
            try:
                return self._client.apply(
                    resource, target.namespace, target.name, step.payload, secret=secret
                )
            except ApiError as error:
                if error.code != HTTPStatus.NOT_FOUND or error.missing_namespace:
                    raise
                if (pause := next(pauses, None)) is None:
                    self._client.discovery.forget(resource)
                    raise
            time.sleep(pause)

    def _refused(self, plan: Plan, step: Step, error: GitopsError, *, halt_at: int) -> None:
        if isinstance(error, ApiError) and error.missing_namespace:
            plan.lacks.add(ObjectId(*NAMESPACE, "", step.id.namespace))
        if step.approximate:
            plan.changes.append(
                Change(step.id, Action.UNCHECKED, f"with placeholders for values, {error.cause}")
            )
        else:
            plan.fail(step.id, step.manifest, error, halt_at=halt_at)


def _provided_by(step: Step) -> list[ObjectId]:
    if kind_of(step.id) == NAMESPACE:
        return [step.id]
    return [kind_id(resource.api_version.partition("/")[0], resource.kind) for resource in step.defines]
