"""What one sync is asked to do."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from gitops.config.policy import LabelRule
from gitops.manifest.objects import ObjectId
from gitops.render.units.unit import Unit


class Mode(StrEnum):
    APPLY = "apply"
    OBSERVE = "observe"  # Finds differences and health, and changes no object.
    PREVIEW = "preview"  # Finds differences, with the objects on both sides, and writes nothing at all.


@dataclass(frozen=True, kw_only=True)
class Rules:
    mode: Mode = Mode.APPLY
    prune_root: bool = False
    # Units that this refuses belong to other instances. They are rendered, and what they want is kept.
    takes: Callable[[Unit], bool] = lambda _: True
    # What the process needs in order to run, such as its settings. Never deleted.
    vital: frozenset[ObjectId] = frozenset()
    # For `diff`: values that cannot be decrypted are not compared, where a sync would fail their unit.
    allow_masks: bool = False
    # A sync that has news ends after waiting this long for health, and the next one goes on waiting.
    report_after: float = math.inf
    required_labels: tuple[LabelRule, ...] = ()

    @property
    def writes(self) -> bool:
        return self.mode is Mode.APPLY
