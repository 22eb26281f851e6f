"""The reading half of the distribution API: digests, manifests, tags and blobs."""

import re
from collections.abc import Iterable
from urllib.parse import urlencode

from urllib3.util import Url

from gitops.manifest.errors import GitopsError
from gitops.manifest.once import Once
from gitops.registry.connections import redirected
from gitops.registry.documents import MANIFEST_TYPES, Descriptor, Manifest, TagPage, digest_of, parse, verify
from gitops.registry.errors import NotFoundError
from gitops.registry.keychain import Keychain
from gitops.registry.reference import DIGEST, TAG, Reference, normal_registry
from gitops.registry.session import Session
from gitops.registry.transport import Answer, Call, Transport

TIMEOUT_SECONDS = 30.0
MAX_BLOB_BYTES = 256 * 1024 * 1024
MAX_TAGS = 500_000
MAX_TAG_PAGES = 5_000
MAX_TAG_PAGE_BYTES = 32 * 1024 * 1024

_TAGS_IN_A_PAGE = 1000  # Amazon's registry refuses more
_NEXT_PAGE = re.compile(r'<([^<>]*)>[^<]*?\brel="?next\b')


class Client:
    """Safe to share among threads. It remembers which servers are down, so make one for each pass.

    `ca` is PEM to trust beside the system's. `insecure` names registries that may speak plain HTTP.
    """

    def __init__(
        self,
        keychain: Keychain,
        *,
        ca: str = "",
        identity: tuple[bytes, bytes] | None = None,
        insecure: Iterable[str] = (),
        timeout: float = TIMEOUT_SECONDS,
    ) -> None:
        self._keychain = keychain
        self._insecure = frozenset(map(normal_registry, insecure))
        self._transport = Transport(ca=ca, identity=identity, timeout=timeout)
        self._sessions: Once[Session] = Once()

    def digest(self, reference: Reference) -> str:
        """By HEAD where that is enough, since Docker Hub does not count it as a pull."""
        answer = self._ask_manifest("HEAD", reference)
        digest = answer.headers.get("Docker-Content-Digest", "")
        if answer.status == 200 and DIGEST.fullmatch(digest):
            return digest
        return self.manifest(reference)[0]

    def manifest(self, reference: Reference) -> tuple[str, Manifest]:
        """With its digest, which is computed here."""
        content = _body(self._ask_manifest("GET", reference))
        if reference.digest:
            verify(content, reference.digest)
        manifest = parse(content, Manifest, "a manifest")
        parts = (*(manifest.manifests or ()), *(manifest.layers or ()))
        if manifest.schema_version != 2 or not all(DIGEST.fullmatch(part.digest) for part in parts):
            raise GitopsError("the registry's answer is not an OCI or Docker manifest of version 2")
        return reference.digest or digest_of(content), manifest

    def blob(self, reference: Reference, blob: Descriptor, *, limit: int = MAX_BLOB_BYTES) -> bytes:
        """Verified against its digest."""
        if blob.size > limit:
            raise GitopsError(f"the layer is larger than the limit of {limit >> 20} MiB")
        call = self._call("GET", reference, f"blobs/{blob.digest}")._replace(limit=limit)
        content = _body(self._send(reference, call, missing=f"layer {blob.digest}"))
        verify(content, blob.digest)
        return content

    def tags(self, reference: Reference) -> list[str]:
        call = self._call("GET", reference, "tags/list")
        call = call._replace(url=call.url._replace(query=f"n={_TAGS_IN_A_PAGE}"), limit=MAX_TAG_PAGE_BYTES)
        tags: dict[str, None] = {}
        has_links = False
        seen: set[Url] = set()
        while call.url not in seen and len(seen) < MAX_TAG_PAGES and len(tags) <= MAX_TAGS:
            seen.add(call.url)
            answer = self._send(reference, call, missing="tags")
            page = parse(_body(answer), TagPage, "a list of tags").tags or []
            known = len(tags)
            tags |= dict.fromkeys(filter(TAG.fullmatch, page))
            if link := _NEXT_PAGE.search(answer.headers.get("Link", "")):
                call = call._replace(url=redirected(answer.url, link[1]))
            elif len(page) == _TAGS_IN_A_PAGE and len(tags) > known and not has_links:
                # The Link header is optional, so a full page without one may not be the last.
                query = urlencode({"n": _TAGS_IN_A_PAGE, "last": page[-1]})
                call = call._replace(url=call.url._replace(query=query))
            else:
                return list(tags)
            has_links = bool(link)
        raise GitopsError(f"the tags do not end within the limit of {MAX_TAGS} on {MAX_TAG_PAGES} pages")

    def close(self) -> None:
        self._transport.close()

    def _ask_manifest(self, method: str, reference: Reference) -> Answer:
        call = self._call(method, reference, f"manifests/{reference.identifier}")
        missing = f"{'digest' if reference.digest else 'tag'} {reference.identifier}"
        return self._send(reference, call._replace(accept=", ".join(MANIFEST_TYPES)), missing=missing)

    def _call(self, method: str, reference: Reference, path: str) -> Call:
        base = self._session(reference.registry).base
        return Call(method, base._replace(path=f"/v2/{reference.repository}/{path}"))

    def _send(self, reference: Reference, call: Call, *, missing: str) -> Answer:
        answer = self._session(reference.registry).send(reference.repository, call)
        if answer.status == 404:
            raise NotFoundError(f"{reference.name} has no {missing}")
        return answer

    def _session(self, registry: str) -> Session:
        insecure = registry in self._insecure
        return self._sessions.get(
            registry, lambda: Session(registry, self._transport, self._keychain, insecure=insecure)
        )


def _body(answer: Answer) -> bytes:
    if answer.status != 200:
        raise GitopsError(f"{answer.url.netloc} answered with status {answer.status}")
    return answer.body
