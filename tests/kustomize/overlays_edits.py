"""Random patches and field paths that fit a given object, most of the time."""

import copy

from tests.kustomize.overlays_dice import Plain

ENTRY_KEYS = ("mountPath", "containerPort", "port", "topologyKey", "name")
IDENTITY = {("apiVersion",), ("kind",), ("metadata",), ("metadata", "name"), ("metadata", "namespace")}
# kustomize keeps its notes there, and prints them if the whole mapping is copied elsewhere.
NEVER_COPIED = {("metadata",), ("metadata", "annotations")}


def places(value, path=()):
    """Every path below `value`, with what is there."""
    children = value.items() if type(value) is dict else enumerate(value) if type(value) is list else ()
    for step, child in children:
        yield (*path, step), child
        yield from places(child, (*path, step))


def editable(body):
    return [(path, value) for path, value in places(body) if path not in IDENTITY]


def is_scalar(value):
    return type(value) not in (dict, list)


def like(dice, value):
    """Another value of much the same type."""
    if not is_scalar(value):
        return copy.deepcopy(value)
    if dice.chance(0.15):
        return dice.choice([5, True, Plain("1.10"), "7"])
    return dice.randint(1, 9) if type(value) is int else dice.word()


def merge_patch(dice, body, other):
    """A strategic merge patch for `body`, less its identity. `other` is a second object of the kind."""
    patch = _mapping_patch(dice, _without_identity(body), _without_identity(other), 0.8)
    metadata = patch.get("metadata")
    if type(metadata) is not dict or "$patch" in metadata:
        patch["metadata"] = {}
    return patch


def _without_identity(body):
    metadata = {key: value for key, value in body["metadata"].items() if ("metadata", key) not in IDENTITY}
    return {key: value for key, value in body.items() if (key,) not in IDENTITY} | {"metadata": metadata}


def _mapping_patch(dice, held, other, density):
    patch = {
        key: copy.deepcopy(value) for key, value in other.items() if key not in held and dice.chance(0.4)
    }
    for key, value in held.items():
        if key not in ("kind", "apiVersion") and dice.chance(0.3 if is_scalar(value) else density):
            patch[key] = _value_patch(dice, value, other.get(key))
    return patch


def _value_patch(dice, held, other):
    if dice.chance(0.05):
        return dice.choice([None, Plain("")])
    if is_scalar(held):
        return like(dice, held)
    other = other if type(other) is type(held) else type(held)()
    directive = (
        {"$patch": dice.choice(["delete", "replace", "replace", "merge"])} if dice.chance(0.07) else {}
    )
    if type(held) is dict:
        return _mapping_patch(dice, held, other, 0.7) | directive
    entries = [_entry_patch(dice, entry, dice.choice(other or [{}])) for entry in dice.some(held, 3)]
    entries += copy.deepcopy(dice.some(other)) + ([directive] if directive else [])
    dice.shuffle(entries)
    return entries


def _entry_patch(dice, held, other):
    if type(held) is not dict:
        return copy.deepcopy(held)
    key = next((key for key in ENTRY_KEYS if key in held), None)
    patch = _mapping_patch(dice, held, other if type(other) is dict else {}, 0.7)
    patch.pop("protocol", None)
    if key and dice.chance(0.98):
        patch[key] = held[key]
    if "protocol" in held and dice.chance(0.7):
        patch["protocol"] = held["protocol"]
    return patch | ({"$patch": dice.choice(["delete", "delete", "replace"])} if dice.chance(0.15) else {})


def json_patch(dice, body):
    """Operations on separate parts of `body`."""
    operations = []
    for path, value in dice.some(editable(body), 3, 1):
        if not any(_pointer(path).startswith(done["path"].rpartition("/")[0]) for done in operations):
            operations.append(_operation(dice, path, value))
    operations.sort(key=lambda operation: -len(operation["path"]))
    if dice.chance(0.2) or not operations:
        operations.append({"op": "add", "path": "/metadata/annotations/added", "value": dice.scalar()})
    return operations


def _operation(dice, path, value):
    pointer = _pointer(path)
    if type(path[-1]) is int and dice.chance(0.2):
        pointer = _pointer((*path[:-1], -1))
    choices = [
        {"op": "remove", "path": pointer},
        {"op": dice.choice(["replace", "add"]), "path": pointer, "value": like(dice, value)},
    ]
    if path not in NEVER_COPIED:
        choices.append({"op": dice.choice(["copy", "move"]), "from": pointer, "path": "/moved"})
    if type(value) is dict:
        new = dice.value() if path[0] == "spec" and len(path) == 1 else dice.word()
        choices.append({"op": dice.choice(["add", "replace"]), "path": f"{pointer}/new", "value": new})
        choices.append({"op": "test", "path": f"{pointer}/absent", "value": None})
    elif type(value) is list and value:
        step = dice.choice(["-", "-", 0, -1, len(value)])
        choices += [{"op": "add", "path": f"{pointer}/{step}", "value": like(dice, value[0])}] * 2
    elif type(value) in (str, int):
        choices.append({"op": "test", "path": _pointer(path), "value": value})
    return dice.choice(choices)


def _pointer(path):
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in path)


def field_path(dice, body, path, *, is_target):
    """One of the ways to spell `path` in a replacement."""
    steps, value = [], body
    for step in path:
        value = value[step]
        if type(step) is str:
            steps.append(dice.choice([f"[{step}]", step.replace(".", "\\.")]) if "." in step else step)
        elif (
            type(value) is dict
            and type(value.get("name")) is str
            and value["name"].isalnum()
            and dice.chance(0.6)
        ):
            steps.append(f"[name={value['name']}]")
        else:
            steps.append(dice.choice([str(step)] * 3 + ["*" if is_target else "-"]))
    return ".".join(steps)


def replacement_source(dice, body):
    """The fields of a source, and the value that it had when it was written."""
    candidates = [
        (path, value) for path, value in places(body) if value and value != "~" and path not in NEVER_COPIED
    ]
    scalars = [(path, value) for path, value in candidates if is_scalar(value)]
    path, value = dice.choice(candidates if dice.chance(0.15) else scalars)
    fields = {} if dice.chance(0.3) else {"fieldPath": field_path(dice, body, path, is_target=False)}
    if not fields:
        value = body["metadata"]["name"]
    if type(value) is str and dice.chance(0.15):
        delimiter = dice.choice(":/.")
        fields["options"] = {"delimiter": delimiter, "index": dice.randint(0, value.count(delimiter))}
    return fields, value


def replacement_target(dice, body, value):
    """The fields of a target that can take `value`."""
    wanted = (str, type(value)) if is_scalar(value) else (type(value),)
    fitting = [(path, old) for path, old in editable(body) if type(old) in wanted]
    if not is_scalar(value):
        fitting = [(path, old) for path, old in fitting if body["kind"] == "Widget" and path[0] == "spec"]
    if not fitting or dice.chance(0.35):
        paths = ["extra.a.b", "extra.list.0.x", "extra.named.[name=n].value"]
        paths += ["metadata.annotations.[a.b/c]", "metadata.labels.copy"] if is_scalar(value) else []
        return {"fieldPaths": dice.some(paths, 2, 1), "options": {"create": True}}
    embedded = [(path, old) for path, old in fitting if path in (("data", "json"), ("data", "yaml"))]
    path, old = dice.choice(embedded or fitting)
    text = field_path(dice, body, path, is_target=True)
    if embedded:
        return {"fieldPaths": [f"{text}.a.{dice.choice(['name', 'new'])}"], "options": {"create": True}}
    options = dice.maybe(0.4, create=True)
    if type(old) is str and dice.chance(0.3):
        options |= {"delimiter": dice.choice(":/."), "index": dice.randint(-1, 3)}
    return {"fieldPaths": [text], "options": options}
