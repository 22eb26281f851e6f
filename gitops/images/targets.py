"""What each use of an image is to become, as far as the rules alone can say."""

from collections.abc import Iterable
from typing import NamedTuple

from gitops.config.image_rules import Override, SearchRule
from gitops.images.digests import Question
from gitops.images.names import Name, is_harmless, looks_like_an_image
from gitops.images.rulebook import Placed, Rulebook
from gitops.images.search import find_images
from gitops.images.uses import Use
from gitops.manifest.objects import Manifest


class Target(NamedTuple):
    """`image` is what the override made of it. With no `question`, no registry is needed."""

    use: Use
    image: str
    override: Placed[Override] | None = None
    question: Question | None = None
    is_malformed: bool = False

    @property
    def rule(self) -> Placed[Override] | Placed[SearchRule] | None:
        """The one that had the most say. None is the default rule."""
        return self.override or self.use.rule


def targets_in(objects: Iterable[Manifest], rulebook: Rulebook) -> list[Target]:
    return [_target(use, rulebook) for use in find_images(objects, rulebook)]


def _target(use: Use, rulebook: Rulebook) -> Target:
    placed = rulebook.override_of(use.image, use.manifest.body)
    override = placed and placed.rule
    image = (override and override.new_image) or use.image
    if override and override.preresolved:
        return Target(use, image, placed, is_malformed=not is_harmless(image))
    if not looks_like_an_image(image):
        return Target(use, image, placed, is_malformed=True)
    name = Name.of(image)
    platform = (override and override.platform_selection) or rulebook.settings.platform
    if override and override.tag_selection:
        semver = override.tag_selection.semver
        labels = semver.prereleases.identifiers if semver.prereleases else None
        return Target(use, image, placed, Question(name.repo, semver.constraints or "*", labels, platform))
    return Target(
        use, image, placed, Question(image, platform=platform) if platform or not name.digest else None
    )
