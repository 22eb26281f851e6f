"""JSON patches (RFC 6902), with the liberties that kustomize's Go library takes.

It lets `replace` add a missing key, counts negative indices from the end, and reads a missing key or a
missing `value` as null. Each operation is first resolved to a strict one, which `jsonpatch` carries out.
"""

import json
import re
from typing import Any

from gitops.kustomize.growth import Growth
from gitops.kustomize.settings.place import Place
from gitops.manifest.errors import GitopsError, Location, did_you_mean
from gitops.manifest.limits import MAX_YAML_DEPTH
from gitops.manifest.objects import Body
from gitops.manifest.yaml import Spelt, read_scalar, read_settings
from gitops.manifest.yaml.scalars import format_float

Operation = dict[str, Any]
_Holder = dict[str, Any] | list[Any]

_OPERATIONS = ("add", "remove", "replace", "move", "copy", "test")


def parse_operations(text: bytes | str, file: str) -> list[Operation]:
    """The operations of a patch: JSON if it starts with `[`, else YAML. They are checked when applied."""
    operations = _read_json(text, file) if text[:1] in ("[", b"[") else read_settings(text, file)
    if operations is None:
        return []
    if type(operations) is not list or not all(type(operation) is dict for operation in operations):
        raise GitopsError("a JSON patch must be a list of operations, each with `op` and `path`")
    return operations


def apply_operations(
    body: Body, operations: list[Operation], growth: Growth, place: Place | None = None
) -> Body:
    """The patched object. `body` may change, and its scalars lose their spelling; `operations` do not.

    `place` is where the operations are written.
    """
    document = _Document(_through_json(body), growth)
    for number, operation in enumerate(operations, 1):
        try:
            document.apply(operation)
        except GitopsError as error:
            raise GitopsError(
                f"operation {number} of the JSON patch: {error.cause}",
                location=place.at(number - 1).location() if place else None,
                hint=error.hint,
            ) from None
    return document.body


def _read_json(text: bytes | str, file: str) -> Any:
    def refuse(_constant: str) -> None:
        raise ValueError

    try:
        return json.loads(text, parse_constant=refuse)
    except (ValueError, RecursionError) as error:
        raise GitopsError(
            "a patch that starts with `[` must be valid JSON",
            location=Location(file, getattr(error, "lineno", None)),
        ) from None


class _Document:
    def __init__(self, body: Body, growth: Growth) -> None:
        self.body = body
        self._growth = growth

    def apply(self, operation: Operation) -> None:
        name = operation.get("op")
        if name not in _OPERATIONS:
            raise GitopsError(
                f"`op` must be one of {', '.join(_OPERATIONS)}", hint=did_you_mean(str(name), _OPERATIONS)
            )
        path = _pointer(operation, "path")
        value = operation.get("value")
        if name == "test":
            if not _equal(self._get(path) if path else self.body, _through_json(value)):
                raise GitopsError(f"the test of {path} failed")
        elif name == "replace" and not path:
            if type(value) is not dict:
                raise GitopsError("only a mapping can replace the whole object")
            self.body = _through_json(value)
        elif name in ("move", "copy"):
            source = _pointer(operation, "from")
            value = self._get(source)
            if name == "move":
                self._change("remove", source)
            self._growth.copy(value)
            self._change("add", path, value)
        else:
            self._change(name, path, value)

    def _get(self, path: str) -> Any:
        holder, key = self._locate(path)
        return holder.get(key) if isinstance(holder, dict) else holder[_index(key, len(holder), path)]

    def _change(self, name: str, path: str, value: Any = None) -> None:
        import jsonpatch

        holder, key = self._locate(path)
        if isinstance(holder, list):
            size = len(holder) + (name == "add")
            key = key if (name, key) == ("add", "-") else str(_index(key, size, path))
        elif name == "replace":
            name = "add"
        elif name == "remove" and key not in holder:
            raise GitopsError(f"there is no {path} to remove", hint=did_you_mean(key, holder))
        step = "/" + key.replace("~", "~0").replace("/", "~1")
        strict = {"op": name, "path": step, "value": _through_json(value, path.count("/"))}
        jsonpatch.JsonPatch.operations[name](strict).apply(holder)

    def _locate(self, path: str) -> tuple[_Holder, str]:
        """The mapping or list that holds `path`, and the last step. Text before the first `/` is ignored."""
        steps = [step.replace("~1", "/").replace("~0", "~") for step in path.split("/")[1:]]
        if not steps:
            raise GitopsError(f"the path {path!r} must start with /")
        holder: Any = self.body
        for depth, step in enumerate(steps[:-1], 2):
            parent = holder
            holder = parent.get(step) if type(parent) is dict else parent[_index(step, len(parent), path)]
            if type(holder) not in (dict, list):
                missing = "/".join(path.split("/")[:depth])
                hint = did_you_mean(step, parent) if type(parent) is dict and step not in parent else None
                raise GitopsError(f"{path} needs a mapping or a list at {missing}", hint=hint)
        return holder, steps[-1]


def _pointer(operation: Operation, field: str) -> str:
    pointer = operation.get(field)
    if type(pointer) is not str:
        raise GitopsError(f"`{field}` must be a string, such as /spec/replicas")
    return pointer


def _index(step: str, size: int, path: str) -> int:
    if not re.fullmatch(r"[-+]?[0-9]{1,18}", step):
        raise GitopsError(f"{path} leads through a list, and {step!r} is not an index")
    if not -size <= int(step) < size:
        raise GitopsError(f"the index {step} of {path} is outside the list")
    return int(step) % size


def _through_json(value: Any, depth: int = 0) -> Any:
    """A copy as Go reads it back from JSON, where every number is a float."""
    kind = type(value)
    if depth > MAX_YAML_DEPTH:
        raise GitopsError(f"the result is nested more than {MAX_YAML_DEPTH} deep")
    if kind is dict:
        return {
            key: item if type(item) is str else _through_json(item, depth + 1) for key, item in value.items()
        }
    if kind is list:
        return [item if type(item) is str else _through_json(item, depth + 1) for item in value]
    if kind is Spelt:
        return _through_json(value.value)
    if kind is float or (kind is int and abs(value) >= 1_000_000):
        if not abs(value) <= 1.7976931348623157e308:
            raise GitopsError("a number is too large for JSON")
        return read_scalar(format_float(float(value)), keep_spelling=True)
    return value


def _equal(left: Any, right: Any) -> bool:
    """Python's equality, except that true is not 1."""
    if type(left) is not type(right):
        return False
    if type(left) is dict:
        return left.keys() == right.keys() and all(_equal(left[key], right[key]) for key in left)
    if type(left) is list:
        return len(left) == len(right) and all(map(_equal, left, right))
    return bool(left == right)
