"""Events, as `kubectl get events` and `kubectl describe` show them."""

import re
import secrets
import socket
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from gitops.cluster.client import Client
from gitops.cluster.protocol.requester import FIELD_MANAGER
from gitops.cluster.resources import Resource
from gitops.manifest.errors import GitopsError

EVENTS = Resource("v1", "Event", "events", namespaced=True)
EVENT_SECONDS = 3.0
MAX_MESSAGE_BYTES = 1024
MAX_REASON_BYTES = 128

_REFERENCE = ("apiVersion", "kind", "namespace", "name", "uid")


def record(client: Client, about: Mapping[str, Any], *, reason: str, message: str, warning: bool) -> None:
    """Never raises: an Event is not worth failing for. `about` is an object, or a reference to one.

    `describe` finds the Event only when the reference has the object's uid.
    """
    known = {**about, **about.get("metadata", {})}
    reference = {key: known[key] for key in _REFERENCE if known.get(key)}
    stem = "-".join(re.findall("[a-z0-9]+", str(known.get("name", "")).lower()[:200])) or FIELD_MANAGER
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    event = {
        "apiVersion": EVENTS.api_version,
        "kind": EVENTS.kind,
        "metadata": {
            "namespace": known.get("namespace") or "default",
            "name": f"{stem}.{secrets.token_hex(8)}",
        },
        "involvedObject": reference,
        "type": "Warning" if warning else "Normal",
        "reason": _cut(reason, MAX_REASON_BYTES),
        "message": _cut(message, MAX_MESSAGE_BYTES),
        "source": {"component": FIELD_MANAGER},
        "reportingComponent": FIELD_MANAGER,
        "reportingInstance": socket.gethostname(),
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    }
    with suppress(GitopsError):
        client.within(EVENT_SECONDS).create(EVENTS, event)


def _cut(text: str, limit: int) -> str:
    data = text.encode(errors="replace")
    return (data if len(data) <= limit else data[: limit - 3] + b"...").decode(errors="ignore")
