"""Writing digests into objects."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from gitops.config.image_rules import Images
from gitops.images.digests import Answer, Answers
from gitops.images.names import Name
from gitops.images.targets import Target
from gitops.images.uses import Use, rewritten
from gitops.manifest.errors import GitopsError, Location
from gitops.manifest.objects import Body, Manifest, mapping_at
from gitops.manifest.redaction import REDACTED
from gitops.manifest.yaml import write_documents

ANNOTATION = "kbld.k14s.io/images"
MAX_FAILURES_SHOWN = 10

_LOGIN = re.compile(r"^(\w+://)?.*@(?=[^@/]*/)", re.DOTALL)


class Pin(NamedTuple):
    """`image` is the text that is written."""

    target: Target
    image: str
    answer: Answer | None


class Wording(NamedTuple):
    """How messages speak of a use."""

    locate: Callable[[Use], Location]
    is_secret: Callable[[Target], bool]

    def problem(self, target: Target, cause: str, hint: str | None = None) -> GitopsError:
        """A registry's message can quote any piece of an image, so none is shown for a secret one."""
        use = target.use
        if self.is_secret(target):
            cause, hint = f"the image {REDACTED}, which comes from a secret, cannot be resolved", None
        error = GitopsError(
            f"{use.field}: {cause}", location=self.locate(use), subject=str(use.manifest.id), hint=hint
        )
        for verb, rule in (("found by", use.rule), ("overridden by", target.override)):
            if rule:
                error.via(f"{verb} {rule}")
        return error

    def malformed(self, target: Target) -> GitopsError:
        shown = _LOGIN.sub(rf"\1{REDACTED}@", target.image)
        return self.problem(
            target,
            f"{shown[:200]!r} is not an image reference",
            "write [registry/]repository[:tag][@digest], or list it under exclusions",
        )


def pins_of(targets: Iterable[Target], answers: Answers, settings: Images, wording: Wording) -> list[Pin]:
    """All of them, or one error that names each image which has no digest."""
    pins = []
    failures: dict[str, tuple[Target, Answer | GitopsError | None]] = {}
    for target in targets:
        answer = answers[target.question] if target.question else None
        if target.is_malformed or isinstance(answer, GitopsError):
            failures.setdefault(target.image, (target, answer))
        else:
            pins.append(Pin(target, _text(target, answer, settings), answer))
    if not failures:
        return pins
    first, *others = (
        wording.problem(target, _about(target.image, answer.cause), answer.hint)
        if isinstance(answer, GitopsError)
        else wording.malformed(target)
        for target, answer in list(failures.values())[:MAX_FAILURES_SHOWN]
    )
    for other in others:
        first.via(f"also {str(other).splitlines()[0]}")
    if len(failures) > MAX_FAILURES_SHOWN:
        first.via(f"and {len(failures) - MAX_FAILURES_SHOWN} more images")
    raise first


def outages(pins: Iterable[Pin], wording: Wording) -> list[str]:
    warnings = (
        f"{pin.target.use.manifest.id}: {pin.target.use.field} keeps its last digest"
        + ("" if wording.is_secret(pin.target) else f": {pin.answer.outage}")
        for pin in pins
        if pin.answer and pin.answer.outage
    )
    return list(warnings)


def pinned_copies(pins: Iterable[Pin], settings: Images, wording: Wording) -> dict[Manifest, Manifest]:
    """For each object that changes, the one that takes its place."""
    by_object: dict[Manifest, list[Pin]] = defaultdict(list)
    for pin in pins:
        if pin.image != pin.target.use.image:
            by_object[pin.target.use.manifest].append(pin)
    copies = {}
    for manifest, own in by_object.items():
        body = rewritten(manifest.body, (write for pin in own for write in pin.target.use.writes(pin.image)))
        if settings.annotation:
            _annotate(body, [pin for pin in own if not wording.is_secret(pin.target)])
        copies[manifest] = Manifest(body, manifest.origin)
    return copies


def origins_of(pin: Pin) -> list[dict[str, Any]]:
    """Where an image came from, as kbld notes it."""
    override = pin.target.override and pin.target.override.rule
    if override and override.preresolved:
        note = {"preresolved": {"url": pin.image}}
        return [*(one for one in override.origins if one != note), note]
    if not (pin.answer and pin.target.question):
        return []
    name = Name.of(pin.target.question.image)
    url = name._replace(tag=pin.answer.tag) if pin.target.question.semver else name
    return [{"resolved": {"url": str(url), "tag": pin.answer.tag}}]


def _about(image: str, cause: str) -> str:
    return cause if image in cause else f"{image}: {cause}"


def _text(target: Target, answer: Answer | None, settings: Images) -> str:
    if target.override and target.override.rule.preresolved:
        return target.image
    name = Name.of(target.image)
    if answer:
        name = Name(name.repo, answer.tag or name.tag, answer.digest)
    if settings.format == "kbld":
        # A split image keeps its fields' meaning: the tag's field still needs a tag.
        return str(name if target.use.parts else Name(name.in_full, "", name.digest))
    return str(name)


def _annotate(body: Body, pins: list[Pin]) -> None:
    notes = {pin.image: origins for pin in pins if (origins := origins_of(pin))}
    if notes:
        text = write_documents([[{"url": url, "origins": notes[url]} for url in sorted(notes)]])
        annotations = mapping_at(body, "metadata", "annotations") | {ANNOTATION: text}
        body["metadata"] = mapping_at(body, "metadata") | {"annotations": annotations}
