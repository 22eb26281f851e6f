"""Waiting until the server serves what a CustomResourceDefinition defines."""

import time

import msgspec

from gitops.cluster.client import Client
from gitops.cluster.resources import Resource
from gitops.manifest.errors import GitopsError

ESTABLISH_SECONDS = 60.0
FIRST_POLL_SECONDS = 0.02
LONGEST_POLL_SECONDS = 1.0

DEFINITIONS = Resource(
    "apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions", namespaced=False
)


class _Condition(msgspec.Struct):
    type: str
    status: str
    message: str = ""


class _Status(msgspec.Struct):
    conditions: list[_Condition] | None = None


class _Definition(msgspec.Struct):
    status: _Status = msgspec.field(default_factory=_Status)


def await_established(client: Client, name: str) -> None:
    deadline = time.monotonic() + ESTABLISH_SECONDS
    pause = FIRST_POLL_SECONDS
    while time.monotonic() < deadline:
        definition = client.get_as(_Definition, DEFINITIONS, "", name) or _Definition()
        for condition in definition.status.conditions or ():
            if (condition.type, condition.status) == ("NamesAccepted", "False"):
                raise GitopsError(f"its names are refused: {condition.message}")
            if (condition.type, condition.status) == ("Established", "True"):
                return
        time.sleep(pause)
        pause = min(2 * pause, LONGEST_POLL_SECONDS)
    raise GitopsError(f"was not established within {ESTABLISH_SECONDS:.0f} s")
