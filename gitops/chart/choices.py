"""What the user asks of an export."""

import re
from fnmatch import fnmatchcase
from typing import NamedTuple

from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import ObjectId

_ASSIGNMENT = re.compile(r"(?a)([A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*)=([^/,]+/[^,]+(?:,[^/,]+/[^,]+)*)")


class Selection(NamedTuple):
    """A place in the values, and patterns of KIND/NAME for the objects that it is about."""

    path: tuple[str, ...]
    patterns: list[str]

    @staticmethod
    def parse(text: str) -> "Selection":
        if not (match := _ASSIGNMENT.fullmatch(text.strip())):
            raise GitopsError(
                f"{text!r} is not VALUE=KIND/NAME", hint="for example: webhook.enabled=*/my-webhook,Issuer/*"
            )
        return Selection(tuple(match[1].split(".")), [one.strip() for one in match[2].split(",")])

    def matches(self, object_id: ObjectId) -> bool:
        return any(matches(pattern, object_id) for pattern in self.patterns)


class Choices(NamedTuple):
    """`switches` make objects depend on a value, which is true unless it is in `off`."""

    name: str
    version: str = "0.1.0"
    app_version: str | None = None
    nests_config: bool = True
    templates_crds: bool = False
    keys: tuple[Selection, ...] = ()
    switches: tuple[Selection, ...] = ()
    off: tuple[str, ...] = ()

    def check(self, ids: list[ObjectId]) -> None:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]*", self.name):
            raise GitopsError(
                f"a chart cannot be called {self.name!r}", hint="give --name, with letters, digits and dashes"
            )
        number = r"(?:0|[1-9][0-9]*)"
        if not re.fullmatch(
            rf"{number}\.{number}\.{number}(?:-[0-9A-Za-z.-]+)?(?:\+[0-9A-Za-z.-]+)?", self.version
        ):
            raise GitopsError(f"the version {self.version!r} is not like 1.2.3")
        for selection in (*self.keys, *self.switches):
            for pattern in selection.patterns:
                if not any(matches(pattern, one) for one in ids):
                    raise GitopsError(f"no object matches {pattern}")
        for name in self.off:
            if not any(".".join(switch.path) == name for switch in self.switches):
                raise GitopsError(f"--off {name} names no value of an --optional")


def matches(pattern: str, object_id: ObjectId) -> bool:
    return fnmatchcase(f"{object_id.kind}/{object_id.name}".lower(), pattern.lower())
