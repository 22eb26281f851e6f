"""The values of a ConfigMap."""

import hashlib
import re

import msgspec

from gitops.chart.config.outline import Section, UnfitError
from gitops.chart.namespace import Home
from gitops.chart.template import Action, Guarded, call
from gitops.chart.values import Values, camel, is_set
from gitops.manifest.objects import Body, mapping_at

OUTLINE_VERSION = 1

_FORMATS = {"yaml": "yaml", "yml": "yaml", "json": "json", "properties": "properties"}
_OTHER_SUFFIXES = frozenset(
    [
        "csv",
        "html",
        "ini",
        "j2",
        "js",
        "lua",
        "md",
        "py",
        "rego",
        "sh",
        "sql",
        "tmpl",
        "toml",
        "tpl",
        "txt",
        "xml",
    ]
)
_STARTS_AS_YAML = re.compile(r"(?:[ \t]*(?:#.*|---)?\r?\n)*+ *(?:- +)?[\w./-]+:\s")


def expose_entries(body: Body, values: Values, home: Home, folder: str | None) -> dict[str, bytes]:
    """Returns the files that the templates need, all in `folder`. With None, each entry stays one string."""
    files: dict[str, bytes] = {}
    data = mapping_at(body, "data")
    for key, text in data.items():
        if type(text) is not str:
            continue
        name = values.free(camel(key))
        if folder and (nested := _nest(key, text)):
            file = f"{folder}/{len(files) + 1}-{name[:100]}.json"
            defaults, files[file] = nested
            read = values.add(name, defaults, "file")
            pipeline = call("config", "$", f'"{file}"', read)
        else:
            read = values.add(name, text, "scalar")
            pipeline = call("text", read)
        data[key] = Guarded(is_set(read), Action(call("entry", f"({pipeline}{home.filters(text)})")))
    return files


def _nest(key: str, text: str) -> tuple[Body, bytes] | None:
    if not (format_name := _format(key, text)):
        return None
    try:
        root = _outline(format_name, text)
        defaults = root.defaults()
    except UnfitError:
        return None
    outline = {
        "version": OUTLINE_VERSION,
        "format": format_name,
        "root": root,
        "expanded": "",
        "original": "",
    }
    if (expanded := root.text()) != text:
        outline |= {"expanded": hashlib.sha256(expanded.encode()).hexdigest(), "original": text}
    return defaults, msgspec.json.encode(outline) + b"\n"


def _format(key: str, text: str) -> str | None:
    """By the name, or else by the look of the text."""
    suffix = key.rpartition(".")[2].lower()
    if suffix in _FORMATS or suffix in _OTHER_SUFFIXES:
        return _FORMATS.get(suffix)
    if text.lstrip().startswith(("{", "[")):
        return "json"
    return "yaml" if "\n" in text and _STARTS_AS_YAML.match(text) else None


def _outline(format_name: str, text: str) -> Section:
    """Each reader is imported when it is needed: PyYAML is slow to load."""
    if format_name == "json":
        from gitops.chart.config.json_file import outline_json

        return outline_json(text)
    if format_name == "properties":
        from gitops.chart.config.properties_file import outline_properties

        return outline_properties(text)
    from gitops.chart.config.yaml_file import outline_yaml

    return outline_yaml(text)
