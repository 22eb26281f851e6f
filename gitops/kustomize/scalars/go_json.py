"""JSON as Go writes it, which goes into hashes and into edited strings."""

import json
import re
from typing import Any

_ESCAPED = re.compile("[<>&\u2028\u2029]")


def go_json(value: Any, *, indented: bool = False) -> str:
    layout: dict[str, Any] = {"indent": 2} if indented else {"separators": (",", ":")}
    text = json.dumps(value, sort_keys=True, ensure_ascii=False, **layout)
    return _ESCAPED.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
