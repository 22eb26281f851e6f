"""Image names, tags and digests."""

import re
from collections.abc import Iterator
from typing import Any

from gitops.kustomize.resources.resource import Resource, text_or_empty
from gitops.kustomize.resources.resource_set import ResourceSet
from gitops.kustomize.running.step import Context, Progress, Step
from gitops.kustomize.scalars.values import is_null
from gitops.kustomize.tables.field_specs import FieldTable, Site, require_scalar
from gitops.manifest.objects import Body
from gitops.manifest.patterns import matcher

_TAG, _DIGEST = r":[\w.{}-]*", r"@sha256:[\w.{}-]*"
_VERSION = re.compile(f"({_TAG})?({_DIGEST})?", re.ASCII)
_PARTS = re.compile(r"((?:[^/]+/)?[^:@]*)(?::([^@]*))?(?:@(.*))?", re.DOTALL)
_PLAIN_NAME = re.compile(r"[\w.:@/-]+")


class _Images:
    """Every image field of the set. A field that both searches find is listed twice, as in kustomize."""

    def __init__(self, resources: ResourceSet, fields: FieldTable) -> None:
        self.uses: list[tuple[Resource, Site]] = [
            (resource, site)
            for resource in resources
            if resource.kind != "CustomResourceDefinition"
            for site in (*_in_container_lists(resource), *fields.sites(resource))
        ]
        # By the length of an ending, then by that ending of each name that an image could answer to.
        self._by_ending: dict[int, dict[str, set[int]]] = {}

    def text(self, number: int) -> str:
        resource, site = self.uses[number]
        return text_or_empty(require_scalar(resource, site))

    def set(self, number: int, image: str) -> None:
        resource, site = self.uses[number]
        resource.scalars.set_untyped(resource.body, *site, image)
        for length in self._by_ending:
            self._file(number, length)

    def candidates(self, name: str) -> list[int]:
        """A name is a regular expression, but its dots are mostly its only special characters."""
        length = len(ending := name.rpartition(".")[2])
        if not length or not _PLAIN_NAME.fullmatch(name):
            return list(range(len(self.uses)))
        if length not in self._by_ending:
            self._by_ending[length] = {}
            for number in range(len(self.uses)):
                self._file(number, length)
        return sorted(self._by_ending[length].get(ending, ()))

    def _file(self, number: int, length: int) -> None:
        for name in _names(self.text(number)):
            self._by_ending[length].setdefault(name[-length:], set()).add(number)


def set_image(resources: ResourceSet, step: Step, context: Context) -> Progress:
    if step.fields.specs not in context.memo:
        context.memo.clear()
        context.memo[step.fields.specs] = _Images(resources, step.fields)
    images: _Images = context.memo[step.fields.specs]
    rule = step.settings.get("imageTag", {})
    changed: dict[Resource, None] = {}
    for number in images.candidates(name := rule.get("name", "")):
        if _is_named(image := images.text(number), name):
            context.growth.add(image := _rewritten(image, rule))
            images.set(number, image)
            changed[images.uses[number][0]] = None
    yield step.place, changed


def _names(image: str) -> list[str]:
    """The image, and what is left of it without its digest or tag."""
    cuts = (cut for mark in ":@" for cut in _positions(image, mark))
    return [image, *(image[:cut] for cut in cuts if _VERSION.fullmatch(image, cut))]


def _positions(image: str, mark: str) -> Iterator[int]:
    """The last two places of `mark`: a tag and a digest hold no more."""
    last = image.rfind(mark)
    return (position for position in (last, image.rfind(mark, 0, max(last, 0))) if position >= 0)


def _is_named(image: str, name: str) -> bool:
    names = _names(image)
    return name in names or (bool(name) and any(map(matcher(name), names)))


def _rewritten(image: str, rule: Body) -> str:
    name, tag, digest = next(_PARTS.finditer(image)).groups("")
    if rule.get("newTag") or rule.get("digest"):
        tag, digest = rule.get("newTag", ""), rule.get("digest", "")
    elif rule.get("tagSuffix"):
        tag, digest = tag + rule["tagSuffix"], ""
    return f"{rule.get('newName') or name}{tag and ':'}{tag}{digest and '@'}{digest}"


def _in_container_lists(resource: Resource) -> Iterator[Site]:
    """The images in every list named `containers` or `initContainers`, at any depth."""
    pending: list[Any] = [resource.body]
    for node in pending:
        if type(node) is dict:
            for key in ("containers", "initContainers"):
                for container in node[key] if key in node and type(node[key]) is list else ():
                    if type(container) is dict:
                        yield from [(container, "image")] if "image" in container else ()
                    elif not is_null(container):
                        raise resource.error(f"each item of {key} must be a map")
            node = node.values()
        for child in node:
            if type(child) is dict or type(child) is list:
                pending.append(child)
