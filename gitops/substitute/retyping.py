"""What a substituted value means.

Flux substitutes into YAML text and parses it again, so `replicas: ${N}` becomes a number. Repositories
rely on that. We give the same result wherever it loses nothing, and keep the text otherwise.
"""

import re
from functools import lru_cache
from typing import Any

from gitops.manifest import schema
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Body, FieldPath, clone
from gitops.manifest.yaml import read_settings, source_text

# Only these can be anything but text: words, numbers, and what starts with a bracket, a quote or a tag.
_MAYBE_TYPED = re.compile(r"[A-Za-z]{1,5}|~|[-+.0-9][-+.\w]*|\[.*]|\{.*}|\".*\"|'.*'|!!\w+ .*", re.DOTALL)
_INTEGER = re.compile(r"[-+]?(?:[1-9][0-9_]*|0[0-7_]*|0[xob][0-9a-fA-F_]+)")
_TEXT_MAPS = frozenset({"annotations", "data", "labels", "matchLabels", "stringData", "substitute"})
_FLUX_TEXT_MAPS = {
    ("spec", "postBuild", "substitute"),
    ("spec", "commonMetadata", "labels"),
    ("spec", "commonMetadata", "annotations"),
}


def retype(text: str, body: Body, path: FieldPath) -> Any:
    """The value of `text`, which substitution left unquoted at `path` in `body`."""
    text = text.strip(" \t")
    if text and not _MAYBE_TYPED.fullmatch(text):
        return text
    value = _meaning(text)
    if isinstance(value, str) or not _is_text_field(body, path):
        return clone(value)
    # In an ordinary field, such as storageClassName, null means "unset", and empty text does not.
    return None if value is None and not _holds_free_text(path) else text


@lru_cache(maxsize=1024)
def _meaning(text: str) -> Any:
    try:
        fields = read_settings(f"value: {text}", "")
    except GitopsError:
        return text
    value = fields["value"]
    cut_by_comment = " #" in text and _meaning(text.partition(" #")[0]) == value
    if len(fields) > 1 or cut_by_comment:
        return text
    if type(value) in (int, float) and not text.startswith("!!"):
        exact = _INTEGER.fullmatch(text) and abs(value) < 2**63
        return value if exact or source_text(value) == text else text
    return value


def _is_text_field(body: Body, path: FieldPath) -> bool:
    api_version, kind = str(body.get("apiVersion")), str(body.get("kind"))
    if api_version.startswith("kustomize.toolkit.fluxcd.io/") and path[:-1] in _FLUX_TEXT_MAPS:
        return True
    return schema.is_text_field(api_version, kind, path)


def _holds_free_text(path: FieldPath) -> bool:
    return isinstance(path[-1], int) or path[-1] == "value" or (len(path) > 1 and path[-2] in _TEXT_MAPS)
