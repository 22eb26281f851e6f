"""The result of a review, and what its two kinds share."""

from collections.abc import Iterable
from typing import NamedTuple

from gitops.diff.objects import Difference
from gitops.manifest.objects import without_hash
from gitops.render.pipeline import Rendered


class Comparison(NamedTuple):
    """With `errors`, the differences are true but not complete."""

    differences: list[Difference]
    errors: list[str]
    warnings: list[str]


def uncertain_names(renders: Iterable[Rendered]) -> set[str]:
    """Generated names whose hash was taken over ciphertext. A sync takes it over the plaintext."""
    names = (
        manifest.id.name
        for rendered in renders
        for manifest in rendered.masked
        if manifest.id.kind == "Secret"
    )
    return {name for name in names if without_hash(name) != name}
