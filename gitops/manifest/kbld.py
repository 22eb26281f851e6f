"""Telling the documents that configure image resolution from objects."""

from typing import Any

KBLD_API_VERSION = "kbld.k14s.io/v1alpha1"
IMGPKG_API_VERSION = "imgpkg.carvel.dev/v1alpha1"
IMAGES_LOCK = "ImagesLock"

_KINDS = ("Config", "ImageOverrides", "ImageKeys", "Sources", "ImageDestinations")


def is_image_config(document: Any) -> bool:
    """In any version, so that an unknown one is refused and not applied."""
    if type(document) is not dict:
        return False
    kind = document.get("kind")
    if kind != IMAGES_LOCK and kind not in _KINDS:
        return False
    group = "imgpkg.carvel.dev/" if kind == IMAGES_LOCK else "kbld.k14s.io/"
    return str(document.get("apiVersion")).startswith(group)
