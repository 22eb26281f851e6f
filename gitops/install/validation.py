"""Checks a file of settings, or of manifests that hold them, as `gitops run` would."""

from typing import Any

import yaml

from gitops.config.loader import ConfigText, load_config
from gitops.install.wishes import check_file
from gitops.manifest.errors import GitopsError, Location
from gitops.manifest.objects import mapping_at
from gitops.manifest.yaml import Document, find_line, read_documents
from gitops.process.settings_watch import KEY
from gitops.sync.assignment import checked_source, load_runnable


def validate(text: ConfigText) -> None:
    """A bare document needs no source, since previews take it too. One in a ConfigMap does, and as
    others can read it there, its URL may hold no credentials.
    """
    documents = read_documents(text.data, text.file)
    config_maps = [one for one in documents if mapping_at(one.value).get("kind") == "ConfigMap"]
    if not config_maps:
        if (config := load_config(text)).source:
            checked_source(config, text)
        return
    holders = [one for one in config_maps if KEY in mapping_at(one.value, "data")]
    if not holders:
        line = find_line(text.data, ["data"], document_line=config_maps[0].line)
        raise GitopsError(f"the ConfigMap has no key {KEY}", location=Location(text.file, line))
    for holder in holders:
        _validate_inside(holder, text)


def _validate_inside(holder: Document, manifest: ConfigText) -> None:
    inner = holder.value["data"][KEY]
    key_line = find_line(manifest.data, ["data", KEY], document_line=holder.line)
    at_key = Location(manifest.file, key_line)
    if not isinstance(inner, str):
        raise GitopsError(f"{KEY} must be text", location=at_key, hint=f"write `{KEY}: |`")
    try:
        load_runnable(text := ConfigText(inner.encode(), KEY))
        check_file(text)
    except GitopsError as error:
        line = error.location.line if error.location else None
        error.location = at_key
        if line and (header := _block_header(manifest.data, inner, key_line)):
            error.location = Location(manifest.file, header + line)
        elif line:
            error.via(f"on line {line} of the text of {KEY}")
        raise


def _block_header(manifest: bytes, value: str, key_line: int) -> int | None:
    """The line of the `|` that starts `value`. In any other style its lines are not those of the file."""
    token: Any
    try:
        for token in yaml.scan(manifest, yaml.CSafeLoader):
            line: int = token.start_mark.line + 1
            if line >= key_line and getattr(token, "value", None) == value:
                return line if token.style == "|" else None
    except yaml.YAMLError:
        pass  # Our reader accepts a little more, such as a BOM in the middle of a file.
    return None
