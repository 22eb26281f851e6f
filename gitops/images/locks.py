"""Lock files, in kbld's format and in imgpkg's."""

from collections.abc import Iterable
from typing import Any

import msgspec

from gitops.config.image_rules import Override
from gitops.config.matchers import ResourceMatcher
from gitops.images.names import Name
from gitops.images.pins import Pin, origins_of
from gitops.images.rulebook import LOCK_ID, LOCK_ORIGINS, Rulebook
from gitops.manifest.errors import GitopsError
from gitops.manifest.kbld import IMAGES_LOCK, IMGPKG_API_VERSION, KBLD_API_VERSION
from gitops.manifest.objects import Body
from gitops.manifest.yaml import write_documents


def kbld_lock(pins: Iterable[Pin], rulebooks: Iterable[Rulebook]) -> Body:
    """It holds the rules too, so that it needs no other file beside it."""
    overrides = [
        Override(pin.target.use.image, new_image=pin.image, preresolved=True, resource_matchers=_aim(pin))
        for pin in _distinct(pins, keeps_aim=True)
    ]
    search_rules, exclusions = [], []
    for book in rulebooks:
        search_rules += [placed.rule for placed in book.search_rules]
        exclusions += book.exclusions
    lists = {"searchRules": _once(search_rules), "exclusions": _once(exclusions), "overrides": overrides}
    fields = msgspec.json.decode(msgspec.json.encode({key: one for key, one in lists.items() if one}))
    return {"apiVersion": KBLD_API_VERSION, "kind": "Config", **fields}


def imgpkg_lock(pins: Iterable[Pin]) -> Body:
    images = []
    for pin in _distinct(pins, keeps_aim=False):
        notes = {LOCK_ID: pin.target.use.image}
        if origins := origins_of(pin):
            notes[LOCK_ORIGINS] = write_documents([origins])
        images.append({"image": pin.image, "annotations": notes})
    return {"apiVersion": IMGPKG_API_VERSION, "kind": IMAGES_LOCK, "images": images}


def _aim(pin: Pin) -> tuple[ResourceMatcher, ...]:
    return pin.target.override.rule.resource_matchers if pin.target.override else ()


def _once(rules: list[Any]) -> list[Any]:
    return list({msgspec.json.encode(rule): rule for rule in rules}.values())


def _distinct(pins: Iterable[Pin], *, keeps_aim: bool) -> list[Pin]:
    """By image, and for each image in the order in which the overrides were tried."""
    found: dict[tuple[str, bytes], Pin] = {}
    for pin in pins:
        use = pin.target.use
        other = found.setdefault((use.image, msgspec.json.encode(_aim(pin) if keeps_aim else ())), pin)
        if other.image != pin.image and Name.of(other.image).digest != Name.of(pin.image).digest:
            raise GitopsError(
                f"{use.image} becomes {pin.image} here, and {other.image} in {other.target.use.manifest.id}",
                location=use.manifest.origin,
                subject=str(use.manifest.id),
                hint="a lock holds one result for an image: lock them apart",
            )
    return sorted(found.values(), key=_order)


def _order(pin: Pin) -> tuple[str, bool, tuple[str | int, ...]]:
    return pin.target.use.image, not _aim(pin), pin.target.override.path if pin.target.override else ()
