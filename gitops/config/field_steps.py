"""Paths to fields as kbld and kapp write them: keys, `{index: 0}` and `{allIndexes: true}`."""

from typing import Annotated

from msgspec import Meta

from gitops.config.common import about
from gitops.manifest.typed import Record


def require_one(record: Record, *names: str) -> None:
    """For `__post_init__`: exactly one of these fields, or of all, must be set."""
    written = dict(zip(record.__struct_fields__, record.__struct_encode_fields__, strict=True))
    names = names or record.__struct_fields__
    values = (getattr(record, name) for name in names)
    if sum(value is not None and value is not False and value not in ("", ()) for value in values) != 1:
        raise ValueError(f"needs exactly one of {', '.join(written[name] for name in names)}")


class Step(Record, frozen=True, omit_defaults=True):
    index: Annotated[Annotated[int, Meta(ge=0)] | None, about("One item of a list, from 0.")] = None
    all_indexes: Annotated[bool, about("Every item of a list.")] = False
    all_keys: Annotated[bool, about("Every key of a mapping.")] = False

    def __post_init__(self) -> None:
        require_one(self)

    def admits(self, part: str | int) -> bool:
        return self.all_keys if isinstance(part, str) else self.all_indexes or part == self.index


Steps = tuple[str | Step, ...]


def leads_to(steps: Steps, path: tuple[str | int, ...]) -> bool:
    return len(steps) == len(path) and all(
        step == part if isinstance(step, str) else step.admits(part)
        for step, part in zip(steps, path, strict=True)
    )
