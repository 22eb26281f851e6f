"""Regenerate the tables in gitops/manifest/tables from OpenAPI 2 documents, in JSON or protobuf.

The schema inside kustomize, from a checkout of the release that we match:

    python scripts/make_schema_tables.py kustomize \\
        kyaml/openapi/kubernetesapi/v1_21_2/swagger.pb kyaml/openapi/kustomizationapi/swagger.json

What Kubernetes serves, from an API server run with `--runtime-config api/all=true` and
`--feature-gates AllAlpha=true,AllBeta=true`:

    kubectl get --raw /openapi/v2 > openapi.json
    python scripts/make_schema_tables.py served openapi.json
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import yaml

from gitops.manifest import openapi
from gitops.manifest.openapi import Node

TABLES = Path(openapi.__file__).parent / "tables"
LINKS = ("values", "items")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("table", choices=["kustomize", "served"])
    parser.add_argument("documents", type=Path, nargs="+")
    arguments = parser.parse_args()

    documents = [read_document(path) for path in arguments.documents]
    combined = {
        section: {name: node for document in documents for name, node in document.get(section, {}).items()}
        for section in ("definitions", "paths")
    }
    if arguments.table == "kustomize":
        table = openapi.tabulate(combined)
    else:
        table = openapi.tabulate(combined, served_facts, scope_methods=("get", "post"))
    source = f"Kubernetes {documents[0]['info']['version']}"
    (TABLES / f"{arguments.table}.json").write_text(render({"source": source, **shrink(table)}))


def served_facts(node: Node, definition: str) -> Node:
    if keys := openapi.declared_keys(node):
        return {"keys": keys}
    takes_numbers = node.get("format") == "int-or-string" or definition.endswith(".Quantity")
    return {"text": True} if node.get("type") == "string" and not takes_numbers else {}


def shrink(table: Node) -> Node:
    """Drop the shapes that lead to no fact, and store equal shapes once."""
    shapes = dict(enumerate(table["shapes"]))
    useful: set[int] = set()
    while found := {at for at, shape in shapes.items() if at not in useful and relink(shape, useful)}:
        useful |= found

    numbers = {at: at for at in sorted(useful)}
    while True:
        distinct: dict[str, int] = {}
        renumbered = {
            at: distinct.setdefault(json.dumps(relink(shapes[at], numbers), sort_keys=True), len(distinct))
            for at in numbers
        }
        if renumbered == numbers:
            break
        numbers = renumbered
    kinds = {kind: numbers[at] for kind, at in table["kinds"].items() if at in numbers}
    return {**table, "kinds": kinds, "shapes": [json.loads(shape) for shape in distinct]}


def relink(shape: Node, kept: set[int] | dict[int, int]) -> Node:
    """The shape with only its links to `kept`, renumbered if that is a mapping."""

    def follow(links: dict[str, int]) -> Node:
        return {name: kept[at] if isinstance(kept, dict) else at for name, at in links.items() if at in kept}

    facts = {name: fact for name, fact in shape.items() if name not in ("fields", *LINKS)}
    fields = follow(shape.get("fields", {}))
    return (
        facts
        | follow({name: shape[name] for name in LINKS if name in shape})
        | ({"fields": fields} if fields else {})
    )


def render(table: Node) -> str:
    """JSON with one kind or shape a line, so that an upgrade gives a readable diff."""
    sections = []
    for name, section in table.items():
        if isinstance(section, list):
            text = "[\n" + ",\n".join(json.dumps(shape, separators=(",", ":")) for shape in section) + "\n]"
        else:
            text = json.dumps(section, indent=0, sort_keys=True)
        sections.append(f'"{name}": {text}')
    return "{\n" + ",\n".join(sections) + "\n}\n"


def read_document(path: Path) -> Any:
    return decode_document(path.read_bytes()) if path.suffix == ".pb" else json.loads(path.read_bytes())


# The field numbers below are those of gnostic's OpenAPIv2.proto.


def decode_document(data: bytes) -> Node:
    document = decode_message(data)
    paths = {}
    for path, item in decode_named(decode_message(document[8][0])[2]).items():
        for get in decode_message(item)[2]:
            paths[path] = {"get": decode_extensions(decode_message(get)[13])}
    return {
        "info": {"version": decode_message(document[2][0])[2][0].decode()},
        "definitions": decode_schemas(document[9][0]),
        "paths": paths,
    }


def decode_schemas(data: bytes) -> Node:
    return {name: decode_schema(schema) for name, schema in decode_named(decode_message(data)[1]).items()}


def decode_schema(data: bytes) -> Node:
    fields = decode_message(data)
    node = decode_extensions(fields[31])
    for name, number in (("$ref", 1), ("format", 2)):
        node.update((name, text.decode()) for text in fields[number])
    for wrapper in fields[22]:
        node["type"] = decode_message(wrapper)[1][0].decode()
    for name, number in (("additionalProperties", 21), ("items", 23)):
        for wrapper in fields[number]:
            node.update((name, decode_schema(schema)) for schema in decode_message(wrapper)[1])
    for properties in fields[25]:
        node["properties"] = decode_schemas(properties)
    return node


def decode_extensions(entries: list[bytes]) -> Node:
    return {
        name: yaml.safe_load(decode_message(value)[2][0]) for name, value in decode_named(entries).items()
    }


def decode_named(entries: list[bytes]) -> dict[str, bytes]:
    return {entry[1][0].decode(): b"".join(entry[2]) for entry in map(decode_message, entries)}


def decode_message(data: bytes) -> dict[int, list[bytes]]:
    """The strings and nested messages of a protobuf message, by field number."""
    fields = defaultdict(list)
    position = 0

    def varint() -> int:
        nonlocal position
        value = shift = 0
        while True:
            byte = data[position]
            position += 1
            value |= (byte & 0x7F) << shift
            shift += 7
            if byte < 0x80:
                return value

    while position < len(data):
        number, wire_type = divmod(varint(), 8)
        if wire_type == 0:
            varint()
            continue
        size = varint() if wire_type == 2 else {1: 8, 5: 4}[wire_type]
        fields[number].append(data[position : position + size])
        position += size
    return fields


if __name__ == "__main__":
    main()
