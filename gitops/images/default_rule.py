"""Which values of the key `image` are images, when no rule says so."""

import re
from typing import Any

from gitops.config.matchers import BUILT_IN_GROUPS
from gitops.images.names import Name, looks_like_an_image
from gitops.manifest.objects import Body, FieldPath, split_api_version

# Their objects describe, test or watch images, and run none.
_DESCRIBING_GROUPS = re.compile(
    r"(?:.+\.)?(?:kyverno\.io|gatekeeper\.sh|sigstore\.dev|kubewarden\.io)"
    r"|(?:apiextensions|admissionregistration)\.k8s\.io|(?:image|kustomize)\.toolkit\.fluxcd\.io"
)
_CONTAINER_LISTS = ("containers", "initContainers", "ephemeralContainers")
_NEVER_IMAGES_BELOW = frozenset(
    {"labels", "annotations", "matchLabels", "selector", "nodeSelector", "openAPIV3Schema"}
)
_OTHER_PARTS = ("tag", "version", "imageTag", "digest", "sha", "registry", "repository")
_FILE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp", ".ico", ".iso", ".img", ".qcow2", ".raw")
_FILLED_IN_LATER = ("", "auto")  # by an OpenShift trigger, and by Istio
_PATTERN = re.compile(r"[*?{$|!]")


def applies_to(body: Body) -> bool:
    group = split_api_version(str(body.get("apiVersion")))[0]
    return (group, body.get("kind")) != ("", "Secret") and not _DESCRIBING_GROUPS.fullmatch(group)


def is_open(path: FieldPath) -> bool:
    """Whether an image can stand there at all."""
    return path[0] != "status" and _NEVER_IMAGES_BELOW.isdisjoint(path)


def is_image(text: str, path: FieldPath, parent: Any, body: Body, *, embedded: bool) -> bool:
    """A container's image counts even when it is malformed, so that the mistake is reported."""
    if text.strip() in _FILLED_IN_LATER or not is_open(path):
        return False
    if len(path) > 2 and path[-3] in _CONTAINER_LISTS and isinstance(path[-2], int):
        if embedded:
            return looks_like_an_image(text)
        is_built_in = split_api_version(str(body.get("apiVersion")))[0] in BUILT_IN_GROUPS
        return is_built_in or not _PATTERN.search(text)
    if not looks_like_an_image(text) or text.lower().endswith(_FILE_SUFFIXES):
        return False
    name = Name.of(text)
    if name.tag or name.digest:
        return not name.repo.isdigit()  # a ratio, or a time
    # Whoever reads it may add a tag of its own.
    is_partial = embedded or body.get("kind") == "HelmRelease" or any(key in parent for key in _OTHER_PARTS)
    return "/" in text and not is_partial
