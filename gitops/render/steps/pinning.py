"""The last step of the pipeline, which follows the cache: a tag can move while no file does.

Nothing of `gitops.images` is imported until a unit has rules.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Manifest, ObjectId
from gitops.manifest.redaction import Redactor

if TYPE_CHECKING:
    from gitops.config.image_rules import Images
    from gitops.config.settings import ReconcilerConfig
    from gitops.images.digests import Digests, LastDigests, Logins, Question
    from gitops.images.rulebook import Locate, RuleSource
    from gitops.render.pipeline import Rendered
    from gitops.render.steps.unit_images import UnitImages
    from gitops.render.units.unit import UnitId


class ImageSettings(NamedTuple):
    """`locate` finds a line of the settings. `locks` come before a unit's own rules."""

    images: "Images | None" = None
    locate: "Locate | None" = None
    locks: "Sequence[RuleSource]" = ()
    pull_secrets: tuple[ObjectId, ...] = ()

    @classmethod
    def of(cls, config: "ReconcilerConfig", namespace: str) -> "ImageSettings":
        """`namespace` is the instance's."""
        secrets = (ObjectId("", "Secret", namespace, name) for name in config.pull_secret_names)
        return cls(config.images, pull_secrets=tuple(secrets))

    @property
    def in_force(self) -> bool:
        return bool(self.locks or (self.images and self.images.in_force))

    def or_default(self) -> "Images":
        from gitops.config.image_rules import Images

        return self.images or Images()


class Pinning:
    """Keeps each unit's search, and the registries' last answers, from one sync to the next."""

    def __init__(self, settings: ImageSettings | None = None, last: "LastDigests | None" = None) -> None:
        self._last = last
        self.settings = settings or ImageSettings()
        self._digests: Digests | None = None
        self._units: dict[UnitId, UnitImages] = {}
        self._units_before: dict[UnitId, UnitImages] = {}

    def begin(self) -> None:
        """A new sync: tags may have moved."""
        self._units_before, self._units = self._units, {}
        if self._digests:
            self._digests.begin()

    def close(self) -> None:
        if self._digests:
            self._digests.close()

    def concerns(self, rendered: "Rendered") -> bool:
        return self.settings.in_force or bool(rendered.image_configs)

    def search(self, rendered: "Rendered") -> "UnitImages":
        """Offline."""
        from gitops.render.steps.unit_images import UnitImages

        unit_id = rendered.unit.id
        found = self._units.get(unit_id) or self._units_before.get(unit_id)
        if found is None or found.objects is not rendered.objects:
            found = UnitImages(rendered, self.settings)
        self._units[unit_id] = found
        return found

    def searched(self, unit: "UnitId") -> "UnitImages":
        return self._units[unit]

    def prefetch(self, units: "Sequence[tuple[Rendered, Logins]]") -> None:
        """Ask about all their images at once. `pin` meets any error again."""
        questions: dict[Logins, list[Question]] = {}
        for rendered, logins in units:
            with suppress(GitopsError):
                questions.setdefault(logins, []).extend(self.search(rendered).questions)
        for logins, asked in questions.items():
            with suppress(GitopsError):
                self._registries().ask(asked, logins)

    def pin(self, rendered: "Rendered", logins: "Logins") -> "Rendered":
        """While nothing moves, the result has the same `objects` list."""
        try:
            found = self.search(rendered)
            pinned = found.pin(self._registries().ask(found.questions, logins))
        except GitopsError as error:
            raise Redactor(rendered.secret_values).clean_error(error) from None
        copies: dict[Manifest, Manifest] = pinned.copies
        return replace(
            rendered,
            objects=pinned.objects,
            masked=frozenset(copies.get(manifest, manifest) for manifest in rendered.masked),
            secret_values=rendered.secret_values | pinned.secret_values,
            warnings=[*rendered.warnings, *found.warnings, *pinned.warnings],
            pins=pinned.pins,
        )

    def _registries(self) -> "Digests":
        from gitops.images.digests import Digests

        self._digests = self._digests or Digests(self.settings.or_default(), self._last)
        return self._digests
