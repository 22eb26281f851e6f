"""The RFC 6902 patch from one version of an object to another."""

from collections.abc import Iterator
from typing import Any

from gitops.diff.fields import aligned, same
from gitops.diff.veil import Hidden, is_unknowable, shown

Operation = dict[str, Any]


def json_patch(before: Any, after: Any, pointer: str = "") -> Iterator[Operation]:
    """A secret value is `***` in it. What could not be compared is left out."""
    if same(before, after) or is_unknowable(before, after):
        return
    if isinstance(before, dict) and isinstance(after, dict):
        for key in sorted(before | after, key=str):
            below = f"{pointer}/{shown(key).replace('~', '~0').replace('/', '~1')}"
            if key not in after:
                yield {"op": "remove", "path": below}
            elif key not in before:
                yield {"op": "add", "path": below, "value": shown(after[key])}
            else:
                yield from json_patch(before[key], after[key], below)
    elif isinstance(before, list) and isinstance(after, list):
        position = 0
        for old, new in aligned(before, after):
            if new is None:
                yield {"op": "remove", "path": f"{pointer}/{position}"}
                continue
            if old is None:
                yield {"op": "add", "path": f"{pointer}/{position}", "value": shown(after[new])}
            else:
                yield from json_patch(before[old], after[new], f"{pointer}/{position}")
            position += 1
    else:
        value = Hidden(after) if isinstance(before, Hidden) else after
        yield {"op": "replace", "path": pointer, "value": shown(value)}
