"""Whether checking values against a chart's schemas would make helm read a file or a URL."""

import json
import re
from typing import Any

from gitops.helm.chart import Files, with_subcharts

_REFERENCES = frozenset({"$ref", "$dynamicRef", "$recursiveRef"})
_BUILT_IN_DRAFT = re.compile(
    r"https?://json-schema\.org/(?:draft-0[467]/|draft/(?:2019-09|2020-12)/)?schema#?"
)


def schemas_reach_out(files: Files) -> bool:
    schemas = (content for name, content in with_subcharts(files) if name.endswith("values.schema.json"))
    return any(map(_reaches_out, schemas))


def _reaches_out(schema: bytes) -> bool:
    """Also true of a schema that cannot be read here, since helm may be able to."""
    pairs: list[tuple[str, Any]] = []
    try:
        json.loads(schema, object_pairs_hook=pairs.extend)
    except (ValueError, RecursionError):
        return True
    return any(
        not value.startswith("#") if key in _REFERENCES else not _BUILT_IN_DRAFT.fullmatch(value)
        for key, value in pairs
        if (key in _REFERENCES or key == "$schema") and isinstance(value, str)
    )
