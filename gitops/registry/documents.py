"""The JSON that registries send, as far as we read it."""

import hashlib
from typing import TypeVar

import msgspec
from msgspec import Struct, field

from gitops.manifest.errors import GitopsError
from gitops.registry.platform import Platform

T = TypeVar("T")

INDEX_TYPES = (
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
)
MANIFEST_TYPES = (
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.docker.distribution.manifest.v2+json",
    *INDEX_TYPES,
)


class _Platform(Struct, frozen=True):
    os: str = ""
    architecture: str = ""
    variant: str = ""
    os_version: str = field(default="", name="os.version")
    os_features: tuple[str, ...] | None = field(default=None, name="os.features")
    features: tuple[str, ...] | None = None


class Descriptor(Struct, frozen=True, rename="camel"):
    digest: str
    size: int = 0
    media_type: str = ""
    platform: _Platform | None = None

    @property
    def runs_on(self) -> Platform:
        """As crane does, we take an image that does not say for linux/amd64."""
        given = self.platform or _Platform("linux", "amd64")
        features = (given.os_features or (), given.features or ())
        return Platform(given.os, given.architecture, given.variant, given.os_version, *features)


class Manifest(Struct, frozen=True, rename="camel"):
    """An index has `manifests`, and an image or artifact has `layers`."""

    schema_version: int
    manifests: tuple[Descriptor, ...] | None = None
    layers: tuple[Descriptor, ...] | None = None


class TagPage(Struct):
    tags: list[str] | None = None


class Grant(Struct):
    token: str | None = None
    access_token: str | None = None
    expires_in: float | None = None


def parse(content: bytes, document: type[T], what: str) -> T:
    try:
        return msgspec.json.decode(content, type=document)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise GitopsError(f"the registry's answer is not {what}") from None


def digest_of(content: bytes, *, like: str = "") -> str:
    algorithm = like.partition(":")[0] or "sha256"
    return f"{algorithm}:{hashlib.new(algorithm, content).hexdigest()}"


def verify(content: bytes, digest: str) -> None:
    if digest_of(content, like=digest) != digest:
        raise GitopsError(f"what the registry sent does not have the digest {digest}")
