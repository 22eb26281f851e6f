"""Wrapping what must not be shown, before anything is compared or printed."""

import base64
import re
from typing import Any, NamedTuple

from gitops.manifest.objects import Body, mapping_at
from gitops.manifest.redaction import MASK, REDACTED, TAGGED_MASK, Redactor

# It repeats the whole object, a Secret's values too.
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_FIELD_NAME = re.compile(r"[A-Za-z_]+")


class Hidden:
    """Compares as its value, and has no other way to give it away. A key can be hidden too."""

    __slots__ = ("_value", "shown")

    def __init__(self, value: Any, shown: str = REDACTED) -> None:
        self._value = value
        self.shown = shown

    def __eq__(self, other: object) -> bool:
        return bool(self._value == _bare(other))

    def __hash__(self) -> int:
        return hash(repr(self._value) if isinstance(self._value, dict | list) else self._value)

    def __repr__(self) -> str:
        return self.shown


class Veil(NamedTuple):
    """`hides_old` is for an object whose old values may be secrets that are no longer known."""

    secrets: Redactor = Redactor(())
    hides_old: bool = False

    def over(self, body: Body) -> Body:
        """A copy of `body` in which each secret is `Hidden`."""
        if _LAST_APPLIED in (annotations := mapping_at(body, "metadata", "annotations")):
            rest = {name: value for name, value in annotations.items() if name != _LAST_APPLIED}
            body = body | {"metadata": body["metadata"] | {"annotations": rest}}
        if body.get("kind") == "Secret":
            body = _with_hidden_data(body)
        veiled: Body = self._wrap(body) if self.secrets else body
        return veiled

    def _wrap(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self._wrap_key(key): self._wrap(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._wrap(item) for item in value]
        if isinstance(value, Hidden) or value is None:
            return value
        text = str(value).lower() if isinstance(value, bool) else str(value)
        if not self.secrets.finds(text):
            return value
        # The other lines of a file stay readable.
        return Hidden(value, self.secrets.clean(text)) if "\n" in text.strip() else Hidden(value)

    def _wrap_key(self, key: str) -> str | Hidden:
        return Hidden(key, self.secrets.clean(key)) if self.secrets.finds(key) else key


def without_former_names(before: Any, after: Any) -> Any:
    """`before` with the keys hidden that `after` lacks, since paths show them. A plain field name stays."""
    if isinstance(before, list):
        items = after if isinstance(after, list) else []
        merged = {key: value for item in items if isinstance(item, dict) for key, value in item.items()}
        return [without_former_names(item, merged) for item in before]
    if not isinstance(before, dict):
        return before
    kept = after if isinstance(after, dict) else {}
    has_secret_key = any(isinstance(key, Hidden) for key in kept)

    def name(key: Any) -> Any:
        is_plain = not has_secret_key and _FIELD_NAME.fullmatch(str(key))
        return key if key in kept or is_plain or isinstance(key, Hidden) else Hidden(key)

    return {name(key): without_former_names(item, kept.get(key)) for key, item in before.items()}


def shown(value: Any) -> Any:
    """Plain data that is fit to print."""
    if isinstance(value, dict):
        return {shown(key): shown(item) for key, item in value.items()}
    if isinstance(value, list):
        return [shown(item) for item in value]
    if isinstance(value, Hidden):
        value = value.shown
    return TAGGED_MASK.sub(MASK, value) if isinstance(value, str) else value


def is_unknowable(before: Any, after: Any) -> bool:
    """Whether two values differ only in what could not be decrypted."""
    before, after = _bare(before), _bare(after)
    return could_be(before, after) or could_be(after, before)


def holds_mask(value: Any) -> bool:
    return isinstance(value, str) and MASK in value


def could_be(masked: Any, other: Any) -> bool:
    """Whether some plaintext in place of each mask would give `other`."""
    if not holds_mask(masked) or not isinstance(other, str | int | float):
        return False
    first, *middle, last = TAGGED_MASK.split(masked)
    if holds_mask(other):
        return TAGGED_MASK.split(str(other)) == [first, *middle, last]
    rest = str(other)
    if not rest.startswith(first):
        return False
    rest = rest.removeprefix(first)
    for part in filter(None, middle):
        _, found, rest = rest.partition(part)
        if not found:
            return False
    return rest.endswith(last)


def _bare(value: Any) -> Any:
    return value._value if isinstance(value, Hidden) else value


def _with_hidden_data(secret: Body) -> Body:
    """`stringData` is folded into `data`, as the API server does."""
    values = {key: _content(value) for key, value in mapping_at(secret, "data").items()}
    values |= {key: str(value) for key, value in mapping_at(secret, "stringData").items()}
    rest = {name: value for name, value in secret.items() if name not in ("data", "stringData")}
    return rest | {"data": {key: Hidden(value) for key, value in values.items()}} if values else rest


def _content(value: Any) -> str:
    try:
        return base64.b64decode(value).decode(errors="surrogateescape")
    except (TypeError, ValueError):
        return str(value)
