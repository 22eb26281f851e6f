"""A named reconciler: whose state it is, and whose objects."""

import re
from dataclasses import dataclass

from gitops.cluster.protocol.wire import Metadata
from gitops.manifest.errors import GitopsError

INSTANCE_NAME = "sync.gitops/instance"
INSTANCE_NAMESPACE = "sync.gitops/instance-namespace"

_DNS_LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_MAX_LENGTH = 63  # of a label's value


@dataclass(frozen=True, slots=True)
class Instance:
    namespace: str
    name: str

    def __post_init__(self) -> None:
        rules = (
            ("instance", self.name, rf"{_DNS_LABEL}(\.{_DNS_LABEL})*"),
            ("namespace", self.namespace, _DNS_LABEL),
        )
        for what, name, pattern in rules:
            if len(name) > _MAX_LENGTH or not re.fullmatch(pattern, name):
                raise GitopsError(
                    f"{name!r} is not a valid {what} name",
                    hint=f"use up to {_MAX_LENGTH} lower-case letters, digits and inner dashes",
                )

    @property
    def labels(self) -> dict[str, str]:
        """Every object that the instance applies carries these."""
        return {INSTANCE_NAME: self.name, INSTANCE_NAMESPACE: self.namespace}

    @property
    def selector(self) -> str:
        return ",".join(f"{key}={value}" for key, value in self.labels.items())

    def has_labelled(self, live: Metadata) -> bool:
        return self.labels.items() <= (live.labels or {}).items()

    def object_name(self, part: str) -> str:
        """Of the object in its namespace that holds one part of its state."""
        return f"gitops-{part}.{self.name}"

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"
