"""What people have told an instance: in a ConfigMap of its own, so that it outlasts a restart."""

import secrets
from collections.abc import Callable

import msgspec

from gitops.cluster.client import Client
from gitops.cluster.resources import CONFIG_MAPS
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Body, mapping_at
from gitops.sync.instance import Instance
from gitops.sync.state.records import Records, check_version

FORMAT_VERSION = 1
CONTROL_LABEL = "sync.gitops/control"
WRITE_ATTEMPTS = 10


class Control(msgspec.Struct, omit_defaults=True, rename="camel"):
    suspended: bool = False
    suspended_units: set[str] = set()
    request: str = ""  # A new value asks a running instance for a sync.
    # The UIDs of held objects, which are to be deleted, or to be left in the cluster.
    confirmed: set[str] = set()
    released: set[str] = set()


class Controls:
    def __init__(self, client: Client, instance: Instance) -> None:
        self._records = Records(client, instance)
        self._instance = instance
        self._name = instance.object_name("control")
        self._subject = f"ConfigMap/{instance.namespace}/{self._name}"

    def read(self) -> Control:
        return self._decode(self._records.get(CONFIG_MAPS, self._name))

    def ask_for_sync(self, edit: Callable[[Control], None] = lambda _: None) -> None:
        request = secrets.token_hex(8)

        def with_request(control: Control) -> None:
            edit(control)
            control.request = request

        self.update(with_request)

    def update(self, edit: Callable[[Control], None]) -> None:
        """`edit` is called again if somebody else writes meanwhile."""
        for _ in range(WRITE_ATTEMPTS):
            stored = self._records.get(CONFIG_MAPS, self._name)
            control = self._decode(stored)
            edit(control)
            body = self._records.body(CONFIG_MAPS, self._name, {CONTROL_LABEL: self._instance.name})
            text = msgspec.json.encode(control, order="deterministic").decode()
            body["data"] = {"version": str(FORMAT_VERSION), "control": text}
            if self._records.write(
                CONFIG_MAPS, body, over=stored["metadata"]["resourceVersion"] if stored else ""
            ):
                return
        raise GitopsError("is being changed by others; try again", subject=self._subject)

    def _decode(self, stored: Body | None) -> Control:
        fields = mapping_at(stored, "data")
        check_version(fields, FORMAT_VERSION, self._subject)
        try:
            return msgspec.json.decode(fields.get("control", "" if stored else "{}"), type=Control)
        except msgspec.DecodeError:
            hint = "delete it, which also resumes whatever was suspended"
            raise GitopsError("its content is damaged", subject=self._subject, hint=hint) from None
