"""Seeded properties. Each seed packs many cases into one chart, since helm takes a while to start."""

import json
import random

import pytest
import yaml

from gitops.manifest.objects import clone
from tests.support.bodies import deployment, resource
from tests.support.charts import differing, helm

SYNTAX = "{{ }} {{- -}} { } ` \" ' \\ # : - --- ... << * & ! | % @ ~ , $values $namespace shop a.shop.svc"
WORDS = "yes on n null true 1.0 0644 1e3 0x1F 1_000 12:30:45 2001-01-01 1000000 9007199254740993 a é 日本 😀"
SPACES = [" ", "  ", "\n", "\n\n", "\r\n", "\t", "\xa0", "\u3000", "\u2028", "\x85", "\ufeff", "\x1b"]
PIECES = [*SYNTAX.split(), *WORDS.split(), *SPACES, "<no value>", "x" * 90]
SCALARS = [None, True, False, 0, -1, 10**6, 2**53 + 1, 1.5, 1e-7, 1234567.5]
SEEDS = range(4)


def text(rng):
    return "".join(rng.choices(PIECES, k=rng.choice([0, 1, 1, 2, 3, 6])))


def data(rng, depth):
    if depth and rng.random() < 0.6:
        return (
            mapping(rng, depth - 1)
            if rng.random() < 0.7
            else [data(rng, depth - 1) for _ in range(rng.randrange(3))]
        )
    return text(rng) if rng.random() < 0.6 else rng.choice(SCALARS)


def mapping(rng, depth):
    return {text(rng): data(rng, depth) for _ in range(rng.randrange(5))}


def leaves(value, path=()):
    if isinstance(value, dict) and value:
        for key, item in value.items():
            yield from leaves(item, (*path, key))
    elif not isinstance(value, dict):
        yield path


def config_file(rng, index):
    content = mapping(rng, 3) | {"last": 1.0}
    if index % 3 == 0:
        return f"f{index}.json", json.dumps(content, indent=rng.choice([None, 2, "\t"]))
    style = {"default_flow_style": rng.choice([None, False, False, True]), "indent": rng.choice([2, 4])}
    style |= {"default_style": rng.choice([None, None, "|", ">", '"']), "explicit_start": rng.random() < 0.3}
    return f"f{index}.yaml", yaml.safe_dump(content, line_break=rng.choice(["\n", "\r\n"]), **style)


@pytest.mark.parametrize("seed", SEEDS)
def test_awkward_scalars_come_back(export, seed):
    rng = random.Random(seed)
    objects = []
    for index in range(40):
        workload = deployment(f"w{index}", "shop")
        template = workload["spec"]["template"]
        template["metadata"]["annotations"] = {f"a{n}": text(rng) for n in range(2)}
        template["spec"]["affinity"] = mapping(rng, 2)
        env = [{"name": text(rng), "value": text(rng)} for _ in range(3)]
        template["spec"]["containers"][0] |= {"env": env, "args": [text(rng)], "image": text(rng)}
        entries = {
            f"k{n}.{suffix}": text(rng) for n, suffix in enumerate(["yaml", "json", "properties", "x"] * 2)
        }
        objects += [
            workload,
            resource("v1", "ConfigMap", f"c{index}", "shop", data=entries),
            resource("example.test/v1", "Thing", f"t{index}", "shop", spec=mapping(rng, 3), z=text(rng)),
        ]
    chart = export(objects)
    helm("lint", "--strict", chart.folder)
    assert differing(chart.source, chart.render()) == []


@pytest.mark.parametrize("seed", SEEDS)
def test_setting_one_nested_key_changes_that_key_alone(export, tmp_path, seed):
    rng = random.Random(seed)
    files = dict(config_file(rng, index) for index in range(120))
    chart = export([resource("v1", "ConfigMap", "c", "x", data=files)])
    assert chart.one("ConfigMap")["data"] == files

    overrides, wanted, values = {}, {}, chart.values["c"]
    for file in files:
        value_name = file.replace(".json", "Json").replace(".yaml", "Yaml")
        if isinstance(values[value_name], dict):
            wanted[file] = holder = clone(
                (json.loads if file.endswith("json") else yaml.safe_load)(files[file])
            )
            override = overrides[value_name] = {}
            *steps, last = rng.choice(list(leaves(holder)))
            for step in steps:
                holder, override = holder[step], override.setdefault(step, {})
            key = rng.choice([last, last, "added"])
            holder[key] = override[key] = rng.choice([text(rng) + "!", 7654321, [text(rng), "z"]])
    assert len(wanted) > len(files) / 2
    (tmp_path / "values.yaml").write_text(yaml.safe_dump({"c": overrides}, default_style='"'))
    found = chart.one("ConfigMap", "--values", tmp_path / "values.yaml")["data"]
    for file, content in wanted.items():
        parsed = (json.loads if file.endswith("json") else yaml.safe_load)(found[file])
        assert json.dumps(parsed, sort_keys=True) == json.dumps(content, sort_keys=True), files[file]
