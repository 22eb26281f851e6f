"""Choosing an artifact's tag and layer, as Flux does."""

from collections.abc import Iterable

from gitops.manifest.errors import GitopsError
from gitops.manifest.patterns import searcher
from gitops.manifest.semver import check_range, highest
from gitops.registry.client import Client
from gitops.registry.documents import Descriptor
from gitops.registry.errors import NotFoundError
from gitops.registry.platform import Platform
from gitops.registry.reference import DEFAULT_TAG, TAG, Reference
from gitops.registry.wanted import Wanted

CHART_LAYER = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"

_LEGACY_CHART_LAYER = "application/tar+gzip"  # Helm still pulls it.
_USUAL_PLATFORM = Platform("linux", "amd64")


def repository_at(url: str) -> Reference:
    """Of a URL such as oci://registry.example/team/app."""
    if not url.startswith("oci://"):
        raise GitopsError("the URL does not start with oci://")
    reference = Reference.parse(url.removeprefix("oci://").rstrip("/"))
    if reference.tag or reference.digest:
        raise GitopsError("the URL holds a tag or a digest", hint="move it to spec.ref")
    return reference


def pin(client: Client, repository: Reference, wanted: Wanted, media_type: str) -> Reference:
    """With the digest that `wanted` means now, and the tag that led to it."""
    if wanted.digest:
        return Reference.parse(f"{repository.name}@{wanted.digest}")
    tag = wanted.tag or DEFAULT_TAG
    if wanted.semver:
        check_range(wanted.semver)
        tags = filter(searcher(wanted.semver_filter), client.tags(repository))
        # A tag cannot hold the + of a version, so Helm writes _.
        versions = {tag.replace("_", "+") if media_type == CHART_LAYER else tag: tag for tag in tags}
        tag = versions[highest_among(versions, repository, wanted.semver)]
    if not TAG.fullmatch(tag):
        raise GitopsError("spec.ref.tag is not a tag")
    tagged = repository._replace(tag=tag)
    return tagged._replace(digest=client.digest(tagged))


def highest_among(
    versions: Iterable[str], repository: Reference, semver: str, prereleases: tuple[str, ...] | None = None
) -> str:
    if version := highest(versions, semver, prereleases):
        return version
    raise NotFoundError(f"{repository.name} has no tag in the range {semver!r}")


def find_layer(client: Client, reference: Reference, media_type: str = "") -> Descriptor:
    """The first layer, or the first of `media_type`. `Client.blob` fetches it."""
    _, manifest = client.manifest(reference)
    for child in manifest.manifests or ():
        if _USUAL_PLATFORM.admits(child.runs_on):
            _, manifest = client.manifest(reference._replace(digest=child.digest))
            break
    fitting = (CHART_LAYER, _LEGACY_CHART_LAYER) if media_type == CHART_LAYER else (media_type,)
    for layer in manifest.layers or ():
        if not media_type or layer.media_type in fitting:
            return layer
    raise GitopsError(f"{reference} has no layer" + (media_type and f" of the media type {media_type}"))
