"""The images of one rendered unit."""

from functools import partial
from typing import NamedTuple

from gitops.images.digests import Answers
from gitops.images.names import Name
from gitops.images.pins import Pin, Wording, outages, pinned_copies, pins_of
from gitops.images.rulebook import Rulebook, RuleSource, read_image_config
from gitops.images.targets import Target, targets_in
from gitops.images.uses import Use
from gitops.manifest.errors import Location
from gitops.manifest.objects import Manifest
from gitops.manifest.redaction import MASK, Redactor
from gitops.render.pipeline import Rendered
from gitops.render.steps.pinning import ImageSettings


class Pinned(NamedTuple):
    pins: list[Pin]
    objects: list[Manifest]
    copies: dict[Manifest, Manifest]
    secret_values: frozenset[str]
    warnings: list[str]


class UnitImages:
    """Of all that is `found`, the `targets` are those whose text is known."""

    def __init__(self, rendered: Rendered, settings: ImageSettings) -> None:
        self.objects = rendered.objects
        self._rendered = rendered
        self._secrets = Redactor(rendered.secret_values)
        self._last: Pinned | None = None
        images = settings.or_default()
        own = [read_image_config(one.body, partial(rendered.locate, one)) for one in rendered.image_configs]
        self.rulebook = Rulebook(
            [*settings.locks, *own, RuleSource(images, settings.locate, ("images",))], images
        )
        self.wording = Wording(self._locate, self._is_secret)
        self.found = targets_in(rendered.objects, self.rulebook)
        self.targets = [target for target in self.found if not self.is_unknown(target)]
        self.questions = [target.question for target in self.targets if target.question]
        self.warnings = [
            f"{target.use.manifest.id}: {target.use.field} is not pinned, as its value is not known here"
            for target in self.found
            if self.is_unknown(target)
        ]

    def pin(self, answers: Answers) -> Pinned:
        settings = self.rulebook.settings
        pins = pins_of(self.targets, answers, settings, self.wording)
        if self._last is None or self._last.pins != pins:
            copies = pinned_copies(pins, settings, self.wording)
            objects = [copies.get(one, one) for one in self.objects] if copies else self.objects
            # An override or another form can rewrite a secret image past recognition.
            hidden = (pin.image for pin in pins if self._is_secret(pin.target))
            secrets = frozenset(text for image in hidden for text in (image, Name.of(image).digest) if text)
            self._last = Pinned(pins, objects, copies, secrets, outages(pins, self.wording))
        return self._last

    def is_unknown(self, target: Target) -> bool:
        """Whether it holds a stand-in, and so stays as it is."""
        rendered = self._rendered
        writers = (target.use.manifest, *(rendered.image_configs if target.override else ()))
        marks = ("${", MASK, rendered.stand_in)
        return not rendered.masked.isdisjoint(writers) and any(mark in target.image for mark in marks)

    def _is_secret(self, target: Target) -> bool:
        if target.use.manifest.body.get("kind") == "Secret":
            return True
        return bool(self._secrets) and any(map(self._secrets.finds, (target.use.image, target.image)))

    def _locate(self, use: Use) -> Location:
        path = use.slot.path
        if use.slot.within:
            path = (*path, use.slot.within[0].line)
        return self._rendered.locate(use.manifest, path)
