"""Random histories of a few fields: layer upon layer of edits that may change their type or their quotes."""

from itertools import pairwise

from tests.kustomize.overlays import TOP
from tests.kustomize.overlays_dice import Bracketed, Dice, Inline, Plain, Quoted

VALUES = [5, 7, True, "7", "true", "500m", Quoted("500m"), "red", Quoted("red"), Plain("yes"), Plain("1.10")]
CONTAINER = ("spec", "template", "spec", "containers")
FIELDS = [
    ("spec", "replicas"),
    ("metadata", "labels", "app"),
    ("metadata", "finalizers", 0),
    (*CONTAINER, 0, "image"),
    (*CONTAINER, 0, "resources", "limits", "cpu"),
    (*CONTAINER, 0, "resources", "requests", "cpu"),
]


def generate(seed):
    dice = Dice(seed)
    if dice.chance(0.3):
        return _layers(dice, _widget(dice), lambda: _edit_maps(dice))
    fields = dice.some(FIELDS, 2, 1)
    return _layers(dice, _deployment(dice, fields, 0.8), lambda: _edit(dice, fields))


def _layers(dice, body, edit):
    files = {"0/kustomization.yaml": [{"resources": ["a.yaml"]}], "0/a.yaml": [body]}
    layers = dice.randint(2, 5)
    for number in range(1, layers + 1):
        folder = TOP if number == layers else number
        files[f"{folder}/kustomization.yaml"] = [{"resources": [f"../{number - 1}"], **edit()}]
    return files


def _map(dice, depth=2):
    pairs = {key: _map(dice, depth - 1) for key in dice.some("ab")} if depth else dice.maybe(c="red")
    return dice.choice([dict, dict, Bracketed])(pairs)


def _widget(dice):
    body = {"apiVersion": "v1", "kind": "Widget", "metadata": {"name": "a"}}
    return body | {"spec": _map(dice), "from": {"map": _map(dice, 1) or {"c": "red"}}}


def _edit_maps(dice):
    """An empty field that a replacement creates is a string between brackets, and null elsewhere."""
    way = ".".join(["spec", *dice.choices("ab", k=dice.randint(0, 2))])

    def replacement(path, **source):
        target = {"select": {"name": "a"}, "fieldPaths": [path], "options": {"create": True}}
        return {"replacements": [{**source, "targets": [target]}]}

    operation = {"op": "add", "path": dice.choice(["/x", "/spec/a"]), "value": _map(dice, 1)}
    return dice.choice(
        [
            *[replacement(f"{way}.{dice.choice('ef')}", sourceValue="")] * 3,
            replacement(way, source={"name": "a", "fieldPath": "from.map"}),
            {"patches": [{"patch": Inline([_widget(dice)])}]},
            {"patches": [{"target": {"name": "a"}, "patch": Inline([[operation]])}]},
        ]
    )


def _deployment(dice, fields, density):
    body = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "a"}}
    for path in fields:
        if dice.chance(density):
            holder = body
            for step, following in pairwise(path):
                blank = [{"name": "c"}] if following == 0 else {}
                holder = holder[0] if step == 0 else holder.setdefault(step, blank)
            holder[path[-1]] = dice.choice(VALUES)
    return body


def _edit(dice, fields):
    path = ".".join(map(str, dice.choice(fields))).replace("containers.0", "containers.[name=c]")
    target = {"select": {"name": "a"}, "fieldPaths": [path], "options": {"create": True}}
    replacement = {"sourceValue": dice.choice(["5", "9", "true", "red", "500m", "1.10"]), "targets": [target]}
    operation = {"op": "add", "path": "/x", "value": 1}
    return dice.choice(
        [
            *[{"patches": [{"patch": Inline([_deployment(dice, fields, 0.6)])}]}] * 4,
            *[{"replacements": [replacement]}] * 3,
            {"replicas": [{"name": "a", "count": 2}]},
            {"images": [{"name": dice.choice(["red", "500m"]), "newName": dice.choice(["red", "8"])}]},
            {"labels": [{"pairs": {"app": dice.choice(["red", "3"])}}]},
            {"patches": [{"target": {"name": "a"}, "patch": Inline([[operation]])}]},
        ]
    )
