"""Images in parts, as in Helm values, that no rule takes.

They are listed but not pinned, since a chart may also use the tag where a digest cannot stand, as in a label.
"""

from collections.abc import Iterable
from copy import copy

from gitops.config.image_rules import ImageRules, KeyMatcher, SearchRule, Split, UpdateStrategy
from gitops.images import default_rule
from gitops.images.names import looks_like_an_image
from gitops.images.rulebook import Placed, Rulebook, RuleSource
from gitops.images.search import find_images
from gitops.images.uses import Use
from gitops.manifest.objects import Manifest

_IN_PARTS = Placed(
    SearchRule(KeyMatcher(name="image"), update_strategy=UpdateStrategy(split=Split())),
    RuleSource(ImageRules()),
    (),
)


def unpinned_uses(objects: Iterable[Manifest], rulebook: Rulebook) -> list[Use]:
    if not rulebook.settings.default_rule:
        return []
    wider = copy(rulebook)
    wider.search_rules = [*rulebook.search_rules, _IN_PARTS]
    uses = find_images((one for one in objects if default_rule.applies_to(one.body)), wider)
    return [
        use
        for use in uses
        if use.rule is _IN_PARTS and default_rule.is_open(use.slot.path) and looks_like_an_image(use.image)
    ]
