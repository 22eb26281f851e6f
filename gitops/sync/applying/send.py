"""Writing one object: the apply, the removal of fields that kubectl added, and replacing by force."""

import time
from functools import partial
from http import HTTPStatus
from typing import NamedTuple

import msgspec

from gitops.cluster.client import Applied
from gitops.cluster.definitions import await_established
from gitops.cluster.errors import ApiError
from gitops.cluster.fields.owners import absorb
from gitops.cluster.protocol.wire import Metadata
from gitops.manifest.errors import GitopsError
from gitops.sync.applying import drift
from gitops.sync.applying.forcing import check_replaceable, check_replacement, may_replace
from gitops.sync.applying.pending import Pending
from gitops.sync.instance import Instance
from gitops.sync.planning.ignoring import fitted
from gitops.sync.planning.step import Plan, Step
from gitops.sync.pruning.vital import Vital
from gitops.sync.reporting.report import Action, Change
from gitops.sync.requests import Requests
from gitops.sync.state.inventory import Entry
from gitops.sync.state.marks import Marks

# Not every API server of a cluster serves a new kind the moment that one of them calls it established.
NEW_KIND_PAUSES = (0.05, 0.2, 1.0, 3.0)
DELETION_POLL_SECONDS = 0.2


class Sent(NamedTuple):
    change: Change
    entry: Entry | None = None


class Sender:
    def __init__(self, requests: Requests, marks: Marks, instance: Instance, vital: Vital) -> None:
        self._requests = requests
        self._marks = marks
        self._instance = instance
        self._vital = vital
        self._new_kinds: set[tuple[str, str]] = set()

    def rehearse(self, plan: Plan, pending: Pending) -> str | None:
        """Raises if `send` would be refused. Returns a reason when the object is to be left alone."""
        step = pending.step
        payload, live = self._prepare(plan, pending)
        if reason := drift.reason_to_leave(step, live):
            return reason
        try:
            applied = self._apply(plan, step, payload, dry_run=True)
        except ApiError as error:
            if not may_replace(error, step, plan):
                raise
            check_replacement(step, plan, self._instance, self._vital)
            return None
        return None if applied.created else drift.reason_to_leave(step, applied.metadata)

    def send(self, plan: Plan, pending: Pending) -> Sent:
        step = pending.step
        payload, before = self._prepare(plan, pending)
        if reason := drift.reason_to_leave(step, before):
            return Sent(Change(step.id, Action.SKIPPED, reason))
        try:
            created, after, warnings = self._apply(plan, step, payload)
            # Of a Secret with placeholders, the server warns that they are no key or certificate.
            if not (step.approximate and step.resource.is_secret):
                plan.warnings.update(f"{step.id}: {warning}" for warning in warnings)
        except ApiError as error:
            if not may_replace(error, step, plan):
                raise
            return Sent(pending.change(Action.REPLACED), self.entry(plan, step, self._replace(plan, step)))
        live = drift.read_live(step, plan) if not created and drift.has_added_fields(step, after) else None
        if live and drift.without_added_fields(step, plan, live):
            absorb(plan.target.client, step.resource, live, keep=step.ignored, secret=plan.is_secret)
            after = self._apply(plan, step, payload).metadata
        if step.defines:
            await_established(plan.target.client, step.id.name)
            plan.target.client.discovery.learn(step.defines)
            self._new_kinds.update((resource.api_version, resource.kind) for resource in step.defines)
        entry = self.entry(plan, step, after)
        if created:
            return Sent(pending.change(Action.CREATED), entry)
        same = before and entry.fingerprint == self._marks.fingerprint(step.resource, before)
        return Sent(pending.change(Action.UNCHANGED if same else Action.CONFIGURED), entry)

    def entry(self, plan: Plan, step: Step, live: Metadata) -> Entry:
        digest = self._marks.digest(step.payload, step.ignored)
        fingerprint = self._marks.fingerprint(step.resource, live)
        secret = plan.is_secret and not step.resource.is_secret and plan.secrets.finds(step.payload.decode())
        return msgspec.structs.replace(
            step.intent, uid=live.uid, digest=digest, fingerprint=fingerprint, secret=secret
        )

    def _prepare(self, plan: Plan, pending: Pending) -> tuple[bytes, Metadata | None]:
        step = pending.step
        if not step.ignored and not step.directives.only_if_absent:
            return step.payload, pending.live
        live = drift.read_live(step, plan)
        return fitted(step.payload, step.ignored, live), drift.metadata_of(live) if live else None

    def _apply(self, plan: Plan, step: Step, payload: bytes, *, dry_run: bool = False) -> Applied:
        client, resource, (_, _, namespace, name) = plan.target.client, step.resource, step.id
        pauses = iter(NEW_KIND_PAUSES if (resource.api_version, resource.kind) in self._new_kinds else ())
        while True:
            try:
                return client.apply(
                    resource, namespace, name, payload, dry_run=dry_run, secret=plan.is_secret
                )
            except ApiError as error:
                if error.code != HTTPStatus.NOT_FOUND or error.missing_namespace:
                    raise
                if (pause := next(pauses, None)) is None:
                    client.discovery.forget(resource)
                    raise
            self._requests.pause(pause)

    def _replace(self, plan: Plan, step: Step) -> Metadata:
        old = check_replacement(step, plan, self._instance, self._vital)
        deadline = time.monotonic() + plan.rendered.unit.spec.timeout_seconds
        if old:
            recheck = partial(check_replaceable, step, plan, self._instance, self._vital)
            plan.target.client.delete_as_seen(step.resource, old, recheck)
        while old and (live := drift.read_live(step, plan)) and live["metadata"]["uid"] == old.uid:
            if time.monotonic() > deadline:
                raise GitopsError("was deleted in order to be replaced, and its finalizers still hold it")
            self._requests.pause(DELETION_POLL_SECONDS)
        return self._apply(plan, step, step.payload).metadata
