"""An instance's state in the cluster: its inventory in ConfigMaps, and the key of its marks in a Secret.

The head ConfigMap holds the first part of the inventory, and names any others. Those are written before
it and never changed, so replacing the head switches from one whole inventory to the next.
"""

import base64
import secrets
from collections.abc import Iterator
from contextlib import suppress
from http import HTTPStatus

import msgspec

from gitops.cluster.client import Client
from gitops.cluster.errors import ApiError
from gitops.cluster.resources import CONFIG_MAPS, SECRETS
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Body
from gitops.sync.instance import Instance
from gitops.sync.state.inventory import FORMAT_VERSION, Inventory
from gitops.sync.state.marks import KEY_BYTES, Marks, new_key
from gitops.sync.state.records import ForbiddenStateError, Records, check_version

PART_BYTES = 900 * 1024  # A ConfigMap holds 1 MiB.

STATE_LABEL = "sync.gitops/state"
PART_LABEL = "sync.gitops/state-part"
SERIAL_LABEL = "sync.gitops/state-serial"


class _Head(msgspec.Struct):
    serial: int  # counts the writes
    write: str  # tells this write from a rival's with the same serial
    parts: int


class Store:
    def __init__(self, client: Client, instance: Instance, *, part_bytes: int = PART_BYTES) -> None:
        self._client = client
        self._records = Records(client, instance)
        self._instance = instance
        self._part_bytes = part_bytes
        self._name = instance.object_name("state")
        self._key_name = instance.object_name("key")
        self._subject = f"ConfigMap/{instance.namespace}/{self._name}"
        self._head = _Head(0, "", 0)
        self._resource_version = ""
        self.inventory = Inventory()
        self._marks: Marks | None = None

    def load(self) -> None:
        """Bring `inventory` up to date. State that cannot be read is an error, and is left as it is."""
        body = self._records.get(CONFIG_MAPS, self._name)
        if body is None:
            self._head, self._resource_version, self.inventory = _Head(0, "", 0), "", Inventory()
            self._marks = None
        elif body["metadata"]["resourceVersion"] != self._resource_version or self.inventory.dirty:
            try:
                self._head, self.inventory = self._read(body)
            except GitopsError:
                # A reader without the lock can lose the parts to a write that has replaced them.
                if self._records.get(CONFIG_MAPS, self._name) == body:
                    raise
                self.load()
                return
            self._resource_version = body["metadata"]["resourceVersion"]
            self._marks = None

    def marks(self) -> Marks:
        """Makes the key if there is none. Losing it costs one apply of every object, and nothing else."""
        if self._marks is None:
            secret = self._records.get(SECRETS, self._key_name)
            if secret is None:
                secret = self._records.body(SECRETS, self._key_name, {STATE_LABEL: self._instance.name})
                secret["data"] = {"key": base64.b64encode(new_key()).decode()}
                if self._records.create(SECRETS, secret) is None:
                    secret = self._records.get(SECRETS, self._key_name) or {}
            key = base64.b64decode(secret.get("data", {}).get("key", ""))
            if len(key) != KEY_BYTES:
                subject = f"Secret/{self._instance.namespace}/{self._key_name}"
                raise GitopsError("holds no valid key", subject=subject, hint="delete it; a new one is made")
            self._marks = Marks(key)
        return self._marks

    def marks_if_readable(self) -> Marks:
        """Writes nothing. Without the real key, every object is compared by a dry run."""
        with suppress(ForbiddenStateError):
            if self._marks or self._records.get(SECRETS, self._key_name):
                return self.marks()
        return Marks(new_key())

    def save(self) -> None:
        """Store `inventory`, if it has changed. Fails if somebody else has stored theirs since."""
        if not self.inventory.dirty:
            return
        data = self.inventory.pack()
        first, *others = (data[at : at + self._part_bytes] for at in range(0, len(data), self._part_bytes))
        head = _Head(self._head.serial + 1, secrets.token_hex(6), 1 + len(others))
        stored_version, self._resource_version = self._resource_version, ""  # After a failure, read again.
        for index, part in enumerate(others, start=1):
            labels = {PART_LABEL: self._instance.name, SERIAL_LABEL: str(head.serial)}
            body = self._records.body(CONFIG_MAPS, self._part_name(head, index), labels)
            self._records.create(CONFIG_MAPS, {**body, "binaryData": {"inventory": part}, "immutable": True})
        self._resource_version = self._write_head(head, first, stored_version)
        previous, self._head = self._head, head
        self.inventory.dirty = False
        if max(previous.parts, head.parts) > 1:
            self._remove_old_parts()

    def _read(self, body: Body) -> tuple[_Head, Inventory]:
        fields = body.get("data") or {}
        check_version(fields, FORMAT_VERSION, self._subject)
        try:
            head = msgspec.convert(fields, _Head, strict=False)
        except msgspec.ValidationError:
            raise self._unreadable("its header is damaged") from None
        parts = [body]
        for index in range(1, head.parts):
            if (part := self._records.get(CONFIG_MAPS, self._part_name(head, index))) is None:
                raise self._unreadable(f"its part {self._part_name(head, index)} is missing")
            parts.append(part)
        data = b"".join(base64.b64decode(part.get("binaryData", {}).get("inventory", "")) for part in parts)
        try:
            return head, Inventory.unpack(data)
        except GitopsError as error:
            raise self._unreadable(error.cause) from None

    def _unreadable(self, why: str) -> GitopsError:
        hint = "restore it, or delete it to start afresh and forget the objects that have left Git"
        return GitopsError(f"the state cannot be read: {why}", subject=self._subject, hint=hint)

    def _write_head(self, head: _Head, part: bytes, stored_version: str) -> str:
        body = self._records.body(CONFIG_MAPS, self._name, {STATE_LABEL: self._instance.name})
        fields = {"version": FORMAT_VERSION, **msgspec.structs.asdict(head)}
        body |= {
            "data": {key: str(value) for key, value in fields.items()},
            "binaryData": {"inventory": part},
        }
        if written := self._records.write(CONFIG_MAPS, body, over=stored_version):
            return written.resource_version
        # The conflict may be with this very write, if its first answer was lost.
        stored = self._records.get(CONFIG_MAPS, self._name) or {}
        if stored.get("data", {}).get("write") != head.write:
            raise GitopsError(
                "the state was changed by another sync of this instance",
                subject=self._subject,
                hint="try again once that has finished, or use another --instance",
            )
        return str(stored["metadata"]["resourceVersion"])

    def _remove_old_parts(self) -> None:
        """Also those that a crash left. What fails here is removed after the next write."""
        current = {self._part_name(self._head, index) for index in range(1, self._head.parts)}
        selector = f"{PART_LABEL}={self._instance.name},{SERIAL_LABEL}<{self._head.serial + 1}"
        with suppress(ApiError):
            for part in list(
                self._client.list_metadata(CONFIG_MAPS, self._instance.namespace, labels=selector)
            ):
                if part.name not in current:
                    self._client.delete(CONFIG_MAPS, part)

    def _part_name(self, head: _Head, index: int) -> str:
        return f"{self._instance.object_name('part')}.{head.write}-{index}"


def neighbours(client: Client, instance: Instance) -> Iterator[tuple[Instance, Inventory]]:
    """The other instances that keep their state in the same namespace, as far as we may read it."""
    others = f"{STATE_LABEL},{STATE_LABEL}!={instance.name}"
    try:
        heads = list(client.list_metadata(CONFIG_MAPS, instance.namespace, labels=others))
    except ApiError as error:
        if error.code != HTTPStatus.FORBIDDEN:
            raise
        return
    for head in heads:
        other = Instance(instance.namespace, (head.labels or {})[STATE_LABEL])
        with suppress(ForbiddenStateError):
            store = Store(client, other)
            store.load()
            yield other, store.inventory
