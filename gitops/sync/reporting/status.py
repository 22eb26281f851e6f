"""How an instance is doing, as it is stored for `gitops status` and the status page. It holds no secret."""

import base64
import gzip
import zlib
from contextlib import suppress
from datetime import datetime

import msgspec

from gitops.cluster.client import Client
from gitops.cluster.protocol.wire import encode
from gitops.cluster.resources import CONFIG_MAPS
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Body, mapping_at
from gitops.sync.instance import Instance
from gitops.sync.state.records import Records, check_version

FORMAT_VERSION = 1
STATUS_LABEL = "sync.gitops/status"
SHORT_DIGEST_LENGTH = 8
MAX_STATUS_BYTES = 900 * 1024  # A ConfigMap holds 1 MiB.


class Listing(msgspec.Struct, frozen=True):
    """The first few of `count` lines."""

    count: int = 0
    lines: tuple[str, ...] = ()


class UnitStatus(msgspec.Struct, rename="camel"):
    name: str
    state: str  # an `Outcome`
    ready: bool
    taken: bool = True  # False when the filter leaves it to another instance
    failing: bool = False  # It has had an error since it was last ready.
    health: str = ""  # healthy, progressing or unhealthy; empty when it is not checked
    reason: str = ""
    error: str = ""
    revision: str = ""
    parent: str = ""
    depends_on: tuple[str, ...] = ()
    objects: int = 0
    held: Listing = Listing()
    # Of the last sync that found any. Drift that was corrected is shown until the next revision.
    drift: Listing = Listing()
    changes: Listing = Listing()
    changed_at: datetime | None = None

    @property
    def needs_attention(self) -> bool:
        return not self.ready or bool(self.held.count or self.drift.count)


class Run(msgspec.Struct, frozen=True):
    started: datetime
    seconds: float
    success: bool
    revision: str = ""
    summary: str = ""


class Status(msgspec.Struct, rename="camel"):
    source: str = ""
    path: str = ""
    mode: str = ""
    revision: str = ""
    error: str = ""  # that ended the last sync early. The units are then those of an earlier one.
    settings_error: str = ""
    last_run: Run | None = None
    last_fetch: datetime | None = None  # when the last sync began that the schedule counts from
    request: str = ""  # the last one in the controls that was answered
    runs: list[Run] = []  # the oldest first
    units: list[UnitStatus] = []
    units_left_out: int = 0  # for lack of room


class StatusStore:
    def __init__(self, client: Client, instance: Instance) -> None:
        self._client = client
        self._records = Records(client, instance)
        self._instance = instance
        self._name = instance.object_name("status")

    def read(self) -> Status | None:
        stored = self._records.get(CONFIG_MAPS, self._name)
        return _unpack(stored) if stored else None

    def read_others(self) -> list[Status]:
        """Of the other instances that keep their state in the same namespace."""
        selector = f"{STATUS_LABEL},{STATUS_LABEL}!={self._instance.name}"
        return list(
            map(_unpack, self._client.list_objects(CONFIG_MAPS, self._instance.namespace, labels=selector))
        )

    def write(self, status: Status) -> Body:
        """Returns a reference to the ConfigMap, for Events."""
        body = self._records.body(CONFIG_MAPS, self._name, {STATUS_LABEL: self._instance.name})
        body |= {"data": {"version": str(FORMAT_VERSION)}, "binaryData": {"status": _pack(status)}}
        namespace = self._instance.namespace
        uid = self._client.apply(CONFIG_MAPS, namespace, self._name, encode(body)).metadata.uid
        return {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "namespace": namespace,
            "name": self._name,
            "uid": uid,
        }


def short_revision(revision: str) -> str:
    name, colon, digest = revision.rpartition(":")
    return name + colon + digest[:SHORT_DIGEST_LENGTH]


def no_such_instance(client: Client, instance: Instance) -> GitopsError:
    others: list[str] = []
    with suppress(GitopsError):
        found = client.list_metadata(CONFIG_MAPS, labels=STATUS_LABEL)
        others = [f"--instance {(one.labels or {})[STATUS_LABEL]} -n {one.namespace}" for one in found]
    hint = f"there is {', and '.join(others)}" if others else "name it with --instance and -n"
    return GitopsError(f"the instance {instance} has not synced this cluster", hint=hint)


def _pack(status: Status) -> bytes:
    while (
        len(data := gzip.compress(msgspec.json.encode(status), 1, mtime=0)) > MAX_STATUS_BYTES
        and status.units
    ):
        kept = sorted(status.units, key=lambda unit: unit.ready)[: len(status.units) // 2]
        left_out = status.units_left_out + len(status.units) - len(kept)
        status = msgspec.structs.replace(status, units=kept, units_left_out=left_out)
    return data


def _unpack(stored: Body) -> Status:
    subject = "ConfigMap/{namespace}/{name}".format_map(stored["metadata"])
    check_version(mapping_at(stored, "data"), FORMAT_VERSION, subject)
    try:
        data = gzip.decompress(base64.b64decode(mapping_at(stored, "binaryData").get("status", "")))
        return msgspec.json.decode(data, type=Status)
    except (OSError, EOFError, zlib.error, msgspec.DecodeError, UnicodeDecodeError):
        raise GitopsError(
            "its content is damaged", subject=subject, hint="the next sync rewrites it"
        ) from None
