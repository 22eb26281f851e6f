"""The JSON that goes to the server and comes back."""

from typing import TypeVar

import msgspec

from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Body
from gitops.manifest.yaml.strings import json_as_yaml

T = TypeVar("T")

_ENCODER = msgspec.json.Encoder(order="deterministic")


class ManagedFields(msgspec.Struct, gc=False):
    """Who owns some of an object's fields, without the bulky list of them."""

    manager: str = ""
    operation: str = ""
    subresource: str = ""


class Metadata(msgspec.Struct, rename="camel", gc=False):
    """The part of an object's metadata that we use. Decoding skips the rest."""

    name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    generation: int = 0
    labels: dict[str, str] | None = None
    annotations: dict[str, str] | None = None
    deletion_timestamp: str | None = None
    managed_fields: list[ManagedFields] | None = None


def encode(body: Body) -> bytes:
    """Equal objects give equal bytes, whatever the order of their keys."""
    try:
        data = _ENCODER.encode(body)
    except (TypeError, UnicodeEncodeError):
        raise GitopsError("has a key or a value that JSON cannot hold") from None
    if data.isascii() and b"\x7f" not in data:
        return data
    return json_as_yaml(data.decode()).encode()  # The server reads an apply body as YAML.


def decode(data: bytes, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(data, type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise GitopsError("the server's answer is not that of a Kubernetes API") from None
