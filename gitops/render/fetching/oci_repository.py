"""A Flux OCIRepository."""

from collections.abc import Callable
from contextlib import closing
from typing import Any, Literal, NamedTuple, Self

from gitops.config.duration import parse_duration
from gitops.manifest.deadline import Deadline
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Manifest, mapping_at
from gitops.manifest.typed import Record, decode
from gitops.registry.artifacts import find_layer, pin, repository_at
from gitops.registry.client import MAX_BLOB_BYTES, Client
from gitops.registry.keychain import Keychain
from gitops.registry.reference import Reference
from gitops.registry.wanted import Wanted
from gitops.render.fetching.order import MAX_TENANT_TIMEOUT_SECONDS, Artifact, Order, Terms
from gitops.render.units.spec import LocalRef
from gitops.source.archive import MAX_UNPACKED_BYTES, open_archive

MAX_TENANT_BYTES = 64 * 1024 * 1024  # of a layer, packed or not


class _LayerSelector(Record, frozen=True):
    media_type: str = ""
    operation: Literal["extract", "copy"] = "extract"


class _Spec(Record, frozen=True):
    url: str
    ref: Wanted = Wanted()
    layer_selector: _LayerSelector = _LayerSelector()
    secret_ref: LocalRef | None = None
    service_account_name: str = ""
    cert_secret_ref: LocalRef | None = None
    insecure: bool = False
    timeout: str = "60s"
    provider: str = "generic"
    verify: Any = None
    proxy_secret_ref: LocalRef | None = None

    # These do not concern the fetch.
    interval: str = ""
    suspend: bool = False
    ignore: str = ""


class _Declaration(Record, frozen=True):
    spec: _Spec


class Remote(NamedTuple):
    """All that a fetch depends on."""

    repository: Reference
    ref: Wanted
    media_type: str
    keychain: Keychain
    ca: str
    identity: tuple[bytes, bytes] | None
    insecure: bool
    timeout: float
    confined: bool

    @classmethod
    def of(cls, manifest: Manifest, terms: Terms) -> Self:
        spec = decode(
            {"spec": mapping_at(manifest.body, "spec")}, _Declaration, lambda _: manifest.origin
        ).spec
        _refuse_unsupported(spec)
        names = [spec.secret_ref.name] if spec.secret_ref else []
        names += terms.pull_secrets(spec.service_account_name) if spec.service_account_name else []
        own = Keychain() if names or terms.confined else Keychain.from_docker_config()
        timeout = parse_duration(spec.timeout)
        return cls(
            repository_at(spec.url),
            spec.ref,
            spec.layer_selector.media_type,
            own.with_pull_secrets((f"{manifest.id.namespace}/{name}", terms.secret(name)) for name in names),
            *(certificates(terms.secret(spec.cert_secret_ref.name)) if spec.cert_secret_ref else ("", None)),
            spec.insecure,
            min(timeout, MAX_TENANT_TIMEOUT_SECONDS) if terms.confined else timeout,
            terms.confined,
        )

    def client(self) -> Client:
        insecure = [self.repository.registry] if self.insecure else []
        return Client(
            self.keychain, ca=self.ca, identity=self.identity, insecure=insecure, timeout=self.timeout
        )

    def layer(self, client: Client, pinned: Reference) -> bytes:
        """Verified, by way of its manifest, against the digest of `pinned`."""
        limit = MAX_TENANT_BYTES if self.confined else MAX_BLOB_BYTES
        return client.blob(pinned, find_layer(client, pinned, self.media_type), limit=limit)


def order(manifest: Manifest, terms: Terms) -> Order:
    remote = Remote.of(manifest, terms)
    return Order(remote, lambda: _fetching(remote))


def certificates(data: dict[str, bytes]) -> tuple[str, tuple[bytes, bytes] | None]:
    """The authority and the client's identity in a `certSecretRef`, under any names that Flux has used."""
    authority, certificate, key = (
        data.get(name) or data.get(former, b"")
        for name, former in (("ca.crt", "caFile"), ("tls.crt", "certFile"), ("tls.key", "keyFile"))
    )
    if bool(certificate) != bool(key) or not (authority or certificate):
        raise GitopsError("the Secret of spec.certSecretRef needs ca.crt, or both tls.crt and tls.key")
    return authority.decode(errors="replace"), (certificate, key) if certificate else None


def _refuse_unsupported(spec: _Spec) -> None:
    if spec.verify is not None:
        hint = "verify the artifact in CI, and pin spec.ref.digest"
        raise GitopsError("spec.verify is not supported, so the artifact is not used", hint=hint)
    if spec.provider != "generic":
        raise GitopsError(f"spec.provider {spec.provider} is not supported", hint="use spec.secretRef")
    if spec.proxy_secret_ref:
        raise GitopsError("spec.proxySecretRef is not supported", hint="set HTTPS_PROXY")


def _fetching(remote: Remote) -> Callable[[], Artifact]:
    """An artifact whose digest has not moved is not downloaded again."""
    latest: Artifact | None = None

    def fetch_with(client: Client) -> Artifact:
        pinned = pin(client, remote.repository, remote.ref, remote.media_type)
        revision = f"{pinned.tag}@{pinned.digest}".removeprefix("@")
        if latest and latest.revision == revision:
            return latest
        limit = MAX_TENANT_BYTES if remote.confined else MAX_UNPACKED_BYTES
        return Artifact(
            open_archive(remote.layer(client, pinned), f"oci://{pinned.name}//", limit=limit), revision
        )

    def fetch() -> Artifact:
        nonlocal latest
        with closing(remote.client()) as client:
            latest = Deadline(remote.timeout).wait_for(lambda: fetch_with(client))
        return latest

    return fetch
