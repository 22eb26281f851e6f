"""A Flux GitRepository."""

from collections.abc import Callable
from typing import Any

from gitops.config.duration import parse_duration
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Manifest, mapping_at
from gitops.manifest.typed import Record, decode
from gitops.render.fetching.order import MAX_TENANT_TIMEOUT_SECONDS, Artifact, Order, Terms
from gitops.render.units.spec import LocalRef
from gitops.source.git.credentials import GitCredentials
from gitops.source.git.repository import GitRef, GitSource
from gitops.source.git.signatures import Verification

DEFAULT_BRANCH = "master"  # Flux's, whatever the remote's HEAD is


class _Ref(Record, frozen=True):
    branch: str = ""
    tag: str = ""
    semver: str = ""
    name: str = ""
    commit: str = ""


class _Verify(Record, frozen=True):
    secret_ref: LocalRef
    mode: str = "HEAD"


class _Spec(Record, frozen=True):
    url: str
    ref: _Ref = _Ref()
    secret_ref: LocalRef | None = None
    verify: _Verify | None = None
    recurse_submodules: bool = False
    timeout: str = "60s"
    provider: str = "generic"
    proxy_secret_ref: LocalRef | None = None

    # These do not concern the fetch.
    interval: str = ""
    suspend: bool = False
    ignore: str = ""
    include: tuple[Any, ...] = ()
    sparse_checkout: tuple[str, ...] = ()
    service_account_name: str = ""
    git_implementation: str = ""
    access_from: Any = None


class _Declaration(Record, frozen=True):
    spec: _Spec


def order(manifest: Manifest, terms: Terms) -> Order:
    spec = _spec_of(manifest)
    if spec.provider != "generic" or spec.proxy_secret_ref:
        field = "spec.proxySecretRef" if spec.proxy_secret_ref else f"spec.provider {spec.provider}"
        raise GitopsError(f"{field} is not supported")
    login = terms.secret(spec.secret_ref.name) if spec.secret_ref else {}
    signers = terms.secret(spec.verify.secret_ref.name) if spec.verify else {}
    timeout = parse_duration(spec.timeout)
    timeout = min(timeout, MAX_TENANT_TIMEOUT_SECONDS) if terms.confined else timeout

    def connect() -> Callable[[], Artifact]:
        ref = spec.ref if spec.ref != _Ref() else _Ref(branch=DEFAULT_BRANCH)
        named = spec.secret_ref and _secret_name(manifest, spec.secret_ref)
        source = GitSource(
            spec.url,
            GitRef(**{field: getattr(ref, field) or None for field in ref.__struct_fields__}),
            credentials=GitCredentials.from_secret(login, name=named) if named else None,
            verification=_verification(manifest, spec, signers),
            submodules=spec.recurse_submodules,
            confined=terms.confined,
            timeout=timeout,
        )
        return _fetching(source)

    how = (spec.secret_ref, spec.verify, spec.recurse_submodules, timeout, terms.confined)
    return Order((spec.url, spec.ref, how, frozenset(login.items()), frozenset(signers.items())), connect)


def order_own(manifest: Manifest, terms: Terms, followed: GitSource) -> Order:
    """The repository that a sync follows, with the signatures and submodules that `manifest` asks for."""
    spec = _spec_of(manifest)
    signers = terms.secret(spec.verify.secret_ref.name) if spec.verify else {}

    def connect() -> Callable[[], Artifact]:
        verification = _verification(manifest, spec, signers)
        return _fetching(followed.again(verification=verification, submodules=spec.recurse_submodules))

    return Order((followed, spec.verify, spec.recurse_submodules, frozenset(signers.items())), connect)


def _spec_of(manifest: Manifest) -> _Spec:
    return decode({"spec": mapping_at(manifest.body, "spec")}, _Declaration, lambda _: manifest.origin).spec


def _verification(manifest: Manifest, spec: _Spec, signers: dict[str, bytes]) -> Verification | None:
    if spec.verify is None:
        return None
    name = _secret_name(manifest, spec.verify.secret_ref)
    return Verification.from_secret(signers, mode=spec.verify.mode, name=name)


def _secret_name(manifest: Manifest, secret: LocalRef) -> str:
    return f"{manifest.id.namespace}/{secret.name}"


def _fetching(source: GitSource) -> Callable[[], Artifact]:
    def fetch() -> Artifact:
        tree = source.fetch()
        return Artifact(tree, tree.revision)

    return fetch
