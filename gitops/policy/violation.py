"""One label that is not as a rule asks. It never holds the value, which may have come from a Secret."""

from collections import defaultdict
from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from gitops.manifest.objects import FieldPath, path_text


class Fault(StrEnum):
    MISSING = "missing"
    MISMATCH = "mismatch"
    UNKNOWN = "unknown"  # It depends on a value that is encrypted, or on a variable that is not set.


class Violation(NamedTuple):
    block: FieldPath  # of the labels
    label: str
    fault: Fault
    pattern: str
    denies: bool

    @property
    def field(self) -> FieldPath:
        return (*self.block, self.label)

    def __str__(self) -> str:
        block = path_text(self.block)
        if self.fault is Fault.MISSING:
            return f"missing required label {self.label} in {block}"
        if self.fault is Fault.MISMATCH:
            return f"label {self.label} in {block} must match {self.pattern}"
        return f"label {self.label} in {block} cannot be checked, since a value is not known here"


def summary(violations: Iterable[Violation]) -> str:
    """One line that names every label."""
    missing: dict[FieldPath, list[str]] = defaultdict(list)
    others = []
    for violation in violations:
        if violation.fault is Fault.MISSING:
            missing[violation.block].append(violation.label)
        else:
            others.append(str(violation))
    lacks = (
        f"missing required label{'s' * (len(labels) > 1)} {', '.join(labels)} in {path_text(block)}"
        for block, labels in missing.items()
    )
    return "; ".join([*lacks, *others])
