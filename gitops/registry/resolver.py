"""Turns references into digests, side by side, asking once for each."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import NamedTuple, TypeVar

from gitops.manifest.errors import GitopsError
from gitops.manifest.once import Once
from gitops.manifest.semver import check_range
from gitops.registry.artifacts import highest_among
from gitops.registry.client import TIMEOUT_SECONDS, Client
from gitops.registry.documents import INDEX_TYPES, Manifest
from gitops.registry.errors import NotFoundError, UnavailableError
from gitops.registry.keychain import Keychain
from gitops.registry.platform import Platform
from gitops.registry.reference import DEFAULT_TAG, Reference, normal_registry
from gitops.registry.transport import REQUESTS_AT_ONCE

T = TypeVar("T")

MAX_INDEX_DEPTH = 8
REGISTRIES_AT_ONCE = 32
PATIENCE_SECONDS = 600.0


class Request(NamedTuple):
    """With `semver`, the highest tag in that range replaces the reference's tag and digest."""

    reference: Reference
    semver: str = ""
    platform: Platform | None = None
    prereleases: tuple[str, ...] | None = None  # as for `semver.highest`


class Resolved(NamedTuple):
    tag: str  # empty for a reference that has only a digest
    digest: str


class Resolver:
    """Safe to share among threads. Answers and failures hold for its life, so make one for each pass.

    `mirrors` gives, for a registry, the hosts (with any path) to ask before it. `patience` bounds one call
    of `resolve_all`, where `timeout` bounds one request. The rest is as for `Client`.
    """

    def __init__(
        self,
        *,
        keychain: Keychain | None = None,
        mirrors: Mapping[str, Sequence[str]] | None = None,
        ca: str = "",
        insecure: Iterable[str] = (),
        timeout: float = TIMEOUT_SECONDS,
        patience: float = PATIENCE_SECONDS,
    ) -> None:
        self._patience = patience
        self._client = Client(keychain or Keychain(), ca=ca, insecure=insecure, timeout=timeout)
        self._mirrors = {normal_registry(host): tuple(others) for host, others in (mirrors or {}).items()}
        self._digests: Once[str] = Once()
        self._manifests: Once[tuple[str, Manifest]] = Once()
        self._tags: Once[list[str]] = Once()

    def resolve_all(self, requests: Iterable[Request]) -> dict[Request, Resolved | GitopsError]:
        # Each registry has its own workers while they last, so that a dead one holds up no other.
        pools = [ThreadPoolExecutor(REQUESTS_AT_ONCE, "registry") for _ in range(REGISTRIES_AT_ONCE)]
        places: dict[str, int] = {}
        outcomes: dict[Request, Future[Resolved | GitopsError]] = {}
        try:
            for request in dict.fromkeys(requests):
                place = places.setdefault(request.reference.registry, len(places) % len(pools))
                outcomes[request] = pools[place].submit(self._outcome, request)
            done, _ = wait(outcomes.values(), self._patience)
        finally:
            for pool in pools:
                pool.shutdown(wait=False, cancel_futures=True)
        late = f"not resolved within {self._patience:g}s, the limit for all images together"
        return {
            request: outcome.result() if outcome in done else UnavailableError(late)
            for request, outcome in outcomes.items()
        }

    def close(self) -> None:
        self._client.close()

    def _outcome(self, request: Request) -> Resolved | GitopsError:
        try:
            return self._resolve(request)
        except GitopsError as error:
            return error

    def _resolve(self, request: Request) -> Resolved:
        reference = request.reference
        if request.semver:
            reference = reference._replace(tag=self._highest_tag(request), digest="")
        tag = reference.tag or ("" if reference.digest else DEFAULT_TAG)
        if request.platform:
            return Resolved(tag, self._for_platform(reference, request.platform))
        return Resolved(tag, reference.digest or self._ask(self._digests, self._client.digest, reference))

    def _highest_tag(self, request: Request) -> str:
        check_range(request.semver)
        tags = self._ask(self._tags, self._client.tags, request.reference._replace(tag="", digest=""))
        return highest_among(tags, request.reference, request.semver, request.prereleases)

    def _for_platform(self, reference: Reference, platform: Platform) -> str:
        for _ in range(MAX_INDEX_DEPTH):
            digest, manifest = self._ask(self._manifests, self._client.manifest, reference)
            if manifest.manifests is None:
                return digest
            children = [child for child in manifest.manifests if platform.admits(child.runs_on)]
            nested = (child for child in manifest.manifests if child.media_type in INDEX_TYPES)
            children += [child for child in nested if not child.platform]
            if not children:
                raise NotFoundError(f"{reference} has no image for {platform}")
            if children[0].media_type not in INDEX_TYPES:
                return children[0].digest
            reference = reference._replace(digest=children[0].digest)
        raise GitopsError(f"indexes are nested deeper than the limit of {MAX_INDEX_DEPTH}")

    def _ask(self, known: Once[T], question: Callable[[Reference], T], reference: Reference) -> T:
        key = (reference.name, reference.identifier)
        return known.get(key, lambda: self._ask_mirrors_first(question, reference))

    def _ask_mirrors_first(self, question: Callable[[Reference], T], reference: Reference) -> T:
        causes = []
        for copy in [_mirrored(reference, mirror) for mirror in self._mirrors.get(reference.registry, ())]:
            try:
                return question(copy)
            except GitopsError as error:
                causes.append(f"as for its mirror, {error.cause}")
        try:
            return question(reference)
        except UnavailableError as error:
            raise UnavailableError("; ".join([error.cause, *causes])) from None


def _mirrored(reference: Reference, mirror: str) -> Reference:
    host, _, prefix = mirror.removeprefix("https://").strip("/").partition("/")
    try:
        # The port keeps a host of one label from being read as a user of Docker Hub.
        Reference.parse(f"{host if ':' in host else host + ':443'}/{prefix or 'any'}/image")
    except GitopsError:
        raise GitopsError(f"a mirror of {reference.registry} is not a host with an optional path") from None
    repository = f"{prefix}/{reference.repository}".lstrip("/")
    return reference._replace(registry=normal_registry(host), repository=repository)
