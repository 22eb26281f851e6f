"""Types that several groups of settings use."""

import re
from typing import Annotated

from msgspec import Meta

from gitops.manifest.typed import Record

Duration = Annotated[str, Meta(title="duration")]

_OBJECT_NAME = r"^(?=.{1,253}$)[a-z0-9]+(?:(?:-+|\.)[a-z0-9]+)*$"


def about(description: str) -> Meta:
    return Meta(description=description)


def shaped(pattern: str, **more: object) -> Meta:
    """For the schema alone, since the records say what is wrong in plainer words."""
    return Meta(extra_json_schema={"pattern": pattern, **more})


class SecretRef(Record, frozen=True):
    name: Annotated[str, about("A Secret in the instance's namespace."), shaped(_OBJECT_NAME)]

    def __post_init__(self) -> None:
        check_secret_name(self.name, "name")


def check_secret_name(name: str, field: str) -> None:
    """The error does not quote it, as it may be the token itself."""
    if not re.fullmatch(_OBJECT_NAME, name):
        raise ValueError(f"{field} must name a Secret: lower-case letters, digits, and inner dashes or dots")
