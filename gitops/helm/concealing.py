"""Finding the fields of a chart's output that chance or a secret decides, by comparing two renders."""

import base64
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Set
from contextlib import suppress
from functools import cache
from typing import Any
from urllib.parse import quote, quote_plus

from gitops.helm.decoys import words_in
from gitops.manifest.objects import ABSENT, Body, mapping_at
from gitops.manifest.redaction import DISTINCTIVE_LENGTH, MASK, REDACTED, Redactor

GENERATED = "**GENERATED**"

_IDENTITY = "apiVersion kind metadata name namespace labels helm.toolkit.fluxcd.io"
_BASE64 = re.compile(r"[A-Za-z0-9+/]{8,}={0,2}")
_DIGEST = re.compile(r"(?<!@sha256:)\b[0-9a-f]{40,128}\b")

# Takes a scalar, its counterpart in the other render, and its key. Returns what takes its place.
_Rule = Callable[[Any, Any, str], Any]


def without_chance(bodies: list[Body], again: list[Body]) -> list[Body]:
    """`bodies` with `GENERATED` wherever a second render of the same input differs."""

    def rule(value: Any, other: Any, key: str) -> Any:
        if value == other or other is ABSENT:
            return value
        if not isinstance(value, str) or not isinstance(other, str) or "-----BEGIN " in value:
            return GENERATED
        separator = "-" if key == "name" else "\n"
        parts, others = value.split(separator), other.split(separator)
        if len(parts) != len(others):
            return GENERATED
        return separator.join(
            part if part == twin else GENERATED for part, twin in zip(parts, others, strict=True)
        )

    return _rewritten(bodies, again, rule)


def without_secrets(
    bodies: list[Body],
    decoyed: list[Body],
    decoys: dict[str, str],
    undecoyed: str,
    public: Set[str] | None = None,
) -> tuple[list[Body], set[str]]:
    """`bodies` with a mask wherever a render with `decoys` for their keys differs; and what stood there.

    Where that render has no counterpart, whatever holds a secret or looks like a digest goes,
    and so does each line with a word that neither that render has nor `public`.
    `undecoyed` is the input that both renders share. Any other secret in an equal line is a coincidence.
    """
    secrets = {form for secret in decoys for form in _spellings(secret) if form}
    known, fake = Redactor(secrets), Redactor(form for one in decoys.values() for form in _spellings(one))
    shared = Redactor(one for one in known.found_in(undecoyed) if len(one) >= DISTINCTIVE_LENGTH)
    multiline = Redactor(one for one in secrets if "\n" in one)
    hidden: set[str] = set()

    def hide(text: str) -> str:
        hidden.add(text.strip())
        return text[: len(text) - len(text.lstrip())] + MASK

    def hide_spans(text: str, found: Redactor) -> str:
        hidden.update(found.found_in(text))
        return found.clean(text).replace(REDACTED, MASK) if found.finds(text) else text

    def blindly(text: str) -> str:
        text = _BASE64.sub(lambda run: hide(run[0]) if known.finds(_decoded(run[0])) else run[0], text)
        return hide_spans(_DIGEST.sub(lambda run: hide(run[0]), text), known)

    @cache
    def public_words() -> set[str]:
        return words_in(f"{MASK} {GENERATED} {_IDENTITY} {undecoyed} {decoyed}").union(public or ())

    def unpaired(line: str) -> str:
        masked = blindly(line)
        return masked if public is None or public_words() >= words_in(masked) else hide(line)

    def line_by_line(line: str, twin: str) -> str:
        if GENERATED in line and line.count("-") == twin.count("-"):
            parts = zip(line.split("-"), twin.split("-"), strict=True)
            twin = "-".join(part if part == GENERATED else other for part, other in parts)
        if line == twin or line.strip() in (GENERATED, MASK):
            return hide_spans(line, shared)
        return hide_spans(line, known) if known.clean(line) == fake.clean(twin) else hide(line)

    def rule(value: Any, other: Any, _: str) -> Any:
        if value is None or isinstance(value, bool) or (value == other and not isinstance(value, str)):
            return value
        lines, twins = str(value).split("\n"), str(other).split("\n")
        if other is ABSENT:
            text = "\n".join(map(unpaired, hide_spans(str(value), multiline).split("\n")))
        elif len(lines) == len(twins):
            text = "\n".join(map(line_by_line, lines, twins))
        else:
            text = hide(str(value))
        return value if text == str(value) else text

    return _rewritten(bodies, decoyed, rule), hidden


def _rewritten(bodies: list[Body], others: list[Body], rule: _Rule) -> list[Body]:
    twins = dict(_numbered(others))
    if Counter(body["kind"] for body in bodies) != Counter(body["kind"] for body in others):
        twins = {}
    named = {(body["kind"], str(body["metadata"]["name"])): body for body in others}
    result = []
    for number, body in _numbered(bodies):
        twin = named.get((body["kind"], str(body["metadata"]["name"]))) if not twins else twins[number]
        if body["kind"] == "Secret" and mapping_at(body, "data"):
            result.append(_rewritten_secret(body, twin or {}, rule))
        else:
            result.append(_walk(body, twin or ABSENT, rule, ""))
    return result


def _rewritten_secret(body: Body, twin: Body, rule: _Rule) -> Body:
    """Its data is compared as text, and stays base64."""
    texts, others = (
        {key: _decoded(str(value)) or value for key, value in mapping_at(side, "data").items()}
        for side in (body, twin)
    )
    entries = zip(body["data"].values(), texts.values(), _walk(texts, others, rule, "").items(), strict=True)
    data = {
        key: written if changed == text else base64.b64encode(str(changed).encode()).decode()
        for written, text, (key, changed) in entries
    }
    rest: Body = _walk(body | {"data": {}}, twin or ABSENT, rule, "")
    return rest | {"data": data}


def _numbered(bodies: list[Body]) -> Iterator[tuple[tuple[str, int], Body]]:
    """A name may itself differ, so objects are paired by their place among those of their kind."""
    counts: Counter[str] = Counter()
    for body in bodies:
        counts[body["kind"]] += 1
        yield (body["kind"], counts[body["kind"]]), body


def _walk(value: Any, other: Any, rule: _Rule, key: str) -> Any:
    if isinstance(value, dict):
        return _walk_mapping(value, mapping_at(other), rule)
    if isinstance(value, list):
        items = other if isinstance(other, list) and len(other) == len(value) else [ABSENT] * len(value)
        return [_walk(item, twin, rule, key) for item, twin in zip(value, items, strict=True)]
    return rule(value, other, key)


def _walk_mapping(mapping: Body, twins: Body, rule: _Rule) -> Body:
    """Keys that only one side has are paired in order. Those that get the same mask are numbered."""
    own, theirs = [key for key in mapping if key not in twins], [key for key in twins if key not in mapping]
    renamed = dict(zip(own, theirs, strict=True)) if len(own) == len(theirs) else {}
    result, taken = {}, Counter[str]()
    for key, item in mapping.items():
        shown = name = key if key in twins else rule(key, renamed.get(key, ABSENT), "")
        while name != key and (shown in result or shown in mapping):
            taken[name] += 1
            shown = f"{name}.{taken[name] + 1}"
        result[shown] = _walk(item, twins.get(renamed.get(key, key), ABSENT), rule, key)
    return result


def _spellings(secret: str) -> tuple[str, ...]:
    """As it is, and after `b64dec`, the escapes of a URL, and `toJson`."""
    raw = secret.encode(errors="replace")
    in_json = re.sub("[<>&]", lambda found: f"\\u{ord(found[0]):04x}", json.dumps(secret, ensure_ascii=False))
    return secret, _decoded(secret), quote_plus(raw), quote(raw, safe=""), in_json[1:-1]


def _decoded(text: str) -> str:
    """Empty unless `text` is text in base64."""
    with suppress(ValueError):
        return base64.b64decode("".join(text.split()), validate=True).decode()
    return ""
