"""`spec.ignore`: fields that Git sets when it creates an object, and that others have from then on."""

import json
import re
from contextlib import suppress
from typing import Any

import msgspec

from gitops.cluster.client import FIELD_MANAGER
from gitops.cluster.fields.sets import parse_pointer
from gitops.cluster.protocol.wire import decode, encode
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import ABSENT, Body, ObjectId, mapping_at, split_api_version
from gitops.manifest.patterns import matcher
from gitops.manifest.selectors import parse_selector
from gitops.render.units.spec import Target
from gitops.render.units.unit import Unit

_INDEX = re.compile("[0-9]{1,18}")


class IgnoreRules:
    def __init__(self, unit: Unit) -> None:
        self._rules = unit.spec.ignore
        for index, rule in enumerate(self._rules):
            try:
                _selects(rule.target or Target(), {}, ObjectId("", "", "", ""))
                if not all(path.startswith("/") for path in rule.paths):
                    raise GitopsError("each path must be a JSON pointer, such as /spec/replicas")
            except GitopsError as error:
                raise error.at(unit.locate("ignore", index), "spec.ignore") from None

    def pointers(self, body: Body, target: ObjectId) -> tuple[str, ...]:
        rules = (rule for rule in self._rules if not rule.target or _selects(rule.target, body, target))
        return tuple(path for rule in rules for path in rule.paths) if self._rules else ()


def fitted(payload: bytes, pointers: tuple[str, ...], live: Body | None) -> bytes:
    """The payload that leaves the ignored fields of `live` as they are."""
    if live is None or not pointers:
        return payload
    body = decode(payload, dict)
    for pointer in pointers:
        *above, last = parse_pointer(pointer)
        holder, value = _at(body, above), _at(live, [*above, last])
        if isinstance(holder, list):
            if value is not ABSENT and _at(holder, [last]) is not ABSENT:
                holder[int(last)] = value
        elif isinstance(holder, dict):
            # To send the value would make us its co-owner, and the other applier's next change a conflict.
            if value is ABSENT or _applied_by_another(live, [*above, last]):
                holder.pop(last, None)
            else:
                holder[last] = value
    return encode(body)


def _selects(selector: Target, body: Body, target: ObjectId) -> bool:
    parts = {**target._asdict(), "version": split_api_version(str(body.get("apiVersion")))[1]}
    pairs = {"labels": selector.label_selector, "annotations": selector.annotation_selector}
    patterns = msgspec.structs.asdict(selector)
    # Lists, so that a fault in any part is found whatever the object.
    names = [matcher(patterns[part])(text) for part, text in parts.items()]
    marks = [
        parse_selector(text).matches(mapping_at(body, "metadata", field)) for field, text in pairs.items()
    ]
    return all(names) and all(marks)


def _at(node: Any, steps: list[str]) -> Any:
    for step in steps:
        if isinstance(node, list) and _INDEX.fullmatch(step) and int(step) < len(node):
            node = node[int(step)]
        else:
            node = node.get(step, ABSENT) if isinstance(node, dict) else ABSENT
    return node


def _applied_by_another(live: Body, steps: list[str]) -> bool:
    return any(
        entry.get("operation") == "Apply"
        and entry.get("manager") not in (FIELD_MANAGER, "kustomize-controller")
        and _owns(entry.get("fieldsV1"), live, steps)
        for entry in live["metadata"].get("managedFields") or ()
    )


def _owns(fields: Any, node: Any, steps: list[str]) -> bool:
    for step in steps:
        in_list, node = isinstance(node, list), _at(node, [step])
        names = [
            name for name in fields or () if (_names_item(name, node) if in_list else name == f"f:{step}")
        ]
        if not names:
            return False
        fields = fields[names[0]]
    return True


def _names_item(name: str, item: Any) -> bool:
    with suppress(AttributeError):
        return name.startswith("k:") and json.loads(name[2:]).items() <= item.items()
    return False
