"""Choosing an artifact's tag and layer, as Flux does."""

from collections.abc import Iterable

from gitops.manifest.errors import GitopsError
from gitops.manifest.patterns import searcher
from gitops.manifest.semver import check_range, highest
from gitops.registry.client import Client
from gitops.registry.documents import Descriptor
from gitops.registry.errors import NotFoundError
from gitops.registry.platform import Platform
from gitops.registry.reference import Reference

CHART_LAYER = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"

_USUAL_PLATFORM = Platform("linux", "amd64")


def repository_at(url: str) -> Reference:
    """Of a URL such as oci://registry.example/team/app."""
    if not url.startswith("oci://"):
        raise GitopsError("the URL does not start with oci://")
    reference = Reference.parse(url.removeprefix("oci://").rstrip("/"))
    if reference.tag or reference.digest:
        raise GitopsError("the URL holds a tag or a digest", hint="move it to spec.ref")
    return reference


def highest_tag(
    client: Client, repository: Reference, semver: str, *, only: str = "", is_chart: bool = False
) -> str:
    """Among the tags in which the regular expression `only` is found."""
    check_range(semver)
    tags = [tag for tag in client.tags(repository) if searcher(only)(tag)]
    # A tag cannot hold the + of a version, so Helm writes _.
    versions = {tag.replace("_", "+") if is_chart else tag: tag for tag in tags}
    return versions[highest_among(versions, repository, semver)]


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
    for layer in manifest.layers or ():
        if media_type in ("", layer.media_type):
            return layer
    raise GitopsError(f"{reference} has no layer" + (media_type and f" of the media type {media_type}"))
