"""A lock among processes, held in a Lease. No clock is compared with that of another holder."""

import math
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime
from http import HTTPStatus

from gitops.cluster.client import Client
from gitops.cluster.errors import ApiError
from gitops.cluster.process_identity import has_died, new_identity
from gitops.cluster.resources import Resource
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Body, mapping_at

LEASES = Resource("coordination.k8s.io/v1", "Lease", "leases", namespaced=True)

# Shares of the Lease's duration. The last third is for writes that are already on their way.
RENEW_EVERY = 1 / 6
TRUST_FOR = 2 / 3
REQUEST_SHARE = 1 / 3
# How far the clocks of one cluster's API servers may be apart.
SERVER_SKEW_SECONDS = 30
WRITE_ATTEMPTS = 4


class LeaseLostError(GitopsError):
    """Another process may be the holder now, so this one must not write."""


class Lease:
    """`holder` is who held it when last seen, or empty. `notes` are annotations that pass from one holder
    to the next: read at acquisition, and written with each renewal and on release.

    Once lost, it stays lost until `try_acquire` succeeds again.
    """

    def __init__(self, client: Client, namespace: str, name: str, *, seconds: float = 15) -> None:
        self.identity = new_identity()
        self.holder = ""
        self.notes: dict[str, str] = {}
        self._client = client.within(seconds * REQUEST_SHARE, guarded=False)
        self._namespace, self._name, self._seconds = namespace, name, seconds
        self._lock = threading.Lock()
        self._stored: Body | None = None
        self._unchanged_since = 0.0
        self._written_notes: dict[str, str] = {}
        self._trusted_until = -math.inf
        self._stop = threading.Event()

    @property
    def held(self) -> bool:
        return time.monotonic() < self._trusted_until

    def check(self) -> None:
        if not self.held:
            rival = self.holder not in ("", self.identity)
            cause = f"{self.holder} holds it" if rival else "it was released, deleted or not renewed in time"
            raise LeaseLostError(f"lost the Lease {self._namespace}/{self._name}: {cause}")

    def try_acquire(self) -> bool:
        """Take it, unless a live process holds it. Does not wait."""
        with self._lock:
            if self.held:
                return True
            self._stop.set()
            for _ in range(WRITE_ATTEMPTS):
                first_look = self._stored is None
                self._read()
                if self.holder != self.identity:
                    if not self._is_free(first_look):
                        return False
                    self.notes = dict(mapping_at(self._stored, "metadata", "annotations"))
                    self._written_notes = {}
                started = time.monotonic()
                if self._write(self.identity):
                    self._trusted_until = started + self._seconds * TRUST_FOR
                    self._stop = threading.Event()
                    threading.Thread(
                        target=self._keep_renewing, args=(self._stop,), name="lease", daemon=True
                    ).start()
                    return True
            return False

    def release(self) -> None:
        """Let the next holder in at once. Never raises: a Lease that cannot be released expires."""
        self._stop.set()
        with self._lock, suppress(GitopsError):
            self._trusted_until = -math.inf
            self._write_as_holder("")

    def renew(self) -> None:
        """Without waiting for the next renewal, as when a note must outlast a crash. Never raises."""
        with self._lock, suppress(GitopsError):
            started = time.monotonic()
            if self.held and self._write_as_holder(self.identity) and self.held:
                self._trusted_until = started + self._seconds * TRUST_FOR

    def _keep_renewing(self, stop: threading.Event) -> None:
        while not stop.wait(self._seconds * RENEW_EVERY) and self.held:
            self.renew()

    def _write_as_holder(self, holder: str) -> bool:
        """A conflict may be with our own write, whose answer was lost. Only the holder's name tells."""
        for _ in range(WRITE_ATTEMPTS):
            if self.holder != self.identity:
                break
            if self._write(holder):
                return True
            self._read()
        return False

    def _read(self) -> None:
        stored = self._client.get(LEASES, self._namespace, self._name)
        if mapping_at(stored, "spec") != mapping_at(self._stored, "spec"):
            self._unchanged_since = time.monotonic()
        self._stored = stored
        self.holder = mapping_at(stored, "spec").get("holderIdentity") or ""
        if self.holder != self.identity:
            self._trusted_until = -math.inf

    def _is_free(self, first_look: bool) -> bool:
        if not self.holder or has_died(self.holder):
            return True
        duration: float = mapping_at(self._stored, "spec").get("leaseDurationSeconds") or self._seconds
        if first_look:
            return self._age() > duration + SERVER_SKEW_SECONDS
        return time.monotonic() - self._unchanged_since > duration

    def _age(self) -> float:
        """Seconds since the last write. The server stamps each in managedFields, even a dry run."""
        try:
            rehearsed = self._client.predict_replace(LEASES, self._next(self.identity, {}))
        except ApiError as error:
            if error.code == HTTPStatus.CONFLICT:
                return 0
            raise
        then, now = _last_write(self._stored), _last_write(rehearsed)
        return (now - then).total_seconds() if then and now else 0

    def _write(self, holder: str) -> bool:
        """False when the Lease is no longer as it was last seen."""
        notes = self.notes.copy()
        body = self._next(holder, notes)
        try:
            written = (self._client.replace if self._stored else self._client.create)(LEASES, body)
        except ApiError as error:
            deleted = error.code == HTTPStatus.NOT_FOUND and self._stored and not error.missing_namespace
            if error.code == HTTPStatus.CONFLICT or deleted:
                return False
            raise
        body["metadata"] |= {"uid": written.uid, "resourceVersion": written.resource_version}
        self._stored, self._written_notes, self.holder = body, notes, holder
        return True

    def _next(self, holder: str, notes: dict[str, str]) -> Body:
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        spec = dict(mapping_at(self._stored, "spec"))
        if holder and holder != self.holder:
            spec |= {"acquireTime": now, "leaseTransitions": spec.get("leaseTransitions", -1) + 1}
        spec |= {"holderIdentity": holder, "renewTime": now, "leaseDurationSeconds": math.ceil(self._seconds)}
        metadata = {**mapping_at(self._stored, "metadata"), "namespace": self._namespace, "name": self._name}
        metadata.pop("managedFields", None)
        annotations = mapping_at(metadata, "annotations")
        metadata["annotations"] = {
            key: value for key, value in annotations.items() if key not in self._written_notes
        } | notes
        return {"apiVersion": LEASES.api_version, "kind": LEASES.kind, "metadata": metadata, "spec": spec}


def _last_write(lease: Body | None) -> datetime | None:
    entries = mapping_at(lease, "metadata").get("managedFields") or ()
    return max((datetime.fromisoformat(entry["time"]) for entry in entries if "time" in entry), default=None)
