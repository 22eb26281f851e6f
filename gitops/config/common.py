"""Types that several groups of settings use."""

from typing import Annotated

from msgspec import Meta

from gitops.manifest.typed import Record

Duration = Annotated[str, Meta(title="duration")]


def about(description: str) -> Meta:
    return Meta(description=description)


class SecretRef(Record, frozen=True):
    name: Annotated[str, about("A Secret in the instance's namespace."), Meta(min_length=1)]
