"""Telling the documents that configure image resolution from objects."""

from typing import Any

KBLD_API_VERSION = "kbld.k14s.io/v1alpha1"
IMGPKG_API_VERSION = "imgpkg.carvel.dev/v1alpha1"
IMAGES_LOCK = "ImagesLock"
KBLD_KINDS = ("Config", "ImageOverrides", "ImageKeys", "Sources", "ImageDestinations")


def is_image_config(document: Any) -> bool:
    """Also with an unknown version or kind, so that a slip is refused and the rules are not just lost."""
    if type(document) is not dict:
        return False
    return (document.get("kind") == IMAGES_LOCK and _is_in(document, "imgpkg.carvel.dev/")) or _is_in(
        document, "kbld.k14s.io/"
    )


def _is_in(document: dict[str, Any], group: str) -> bool:
    return str(document.get("apiVersion")).startswith(group)
