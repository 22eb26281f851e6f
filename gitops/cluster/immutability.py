"""Telling a change that needs a new object from any other refusal. A mistake here deletes an object."""

import re

import msgspec

# A webhook's or a policy's refusal begins otherwise, whatever causes it gives.
_BY_VALIDATION = re.compile(r'[\w.\-]+ "(?:[^"\\]|\\.)*" is invalid: ')
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"')
_FORBIDDEN = re.compile(
    r"""Forbidden:\ (?:
        field\ is\ immutable
      | updates\ to\ [^:\n]+\ are\ forbidden
      | pod\ updates\ may\ not\ (?:change\ fields|add\ or\ remove\ containers)
      | [\w.]+\ is\ immutable\ after\ creation
      | may\ not\ be\ changed\ in\ an\ update
    )""",
    re.VERBOSE,
)
_INVALID = re.compile(
    r": (?:field is immutable|cannot change roleRef|may not change once set"
    r"|failed rule: (?:self ?== ?oldSelf|oldSelf ?== ?self))\Z"
)
# How the authors of definitions word the message of a rule.
_RULE_WORDS = re.compile(
    r"\b(?:is|are) immutable\b|\bimmutable (?:field|once|after)\b|: immutable\W*\Z"
    r"|\b(?:cannot|can not|may not) be (?:changed|modified|updated)\b",
    re.IGNORECASE,
)


class _Cause(msgspec.Struct):
    reason: str = ""
    message: str = ""
    field: str = ""


class _Details(msgspec.Struct):
    causes: list[_Cause] = []


class _Refusal(msgspec.Struct):
    message: str
    details: _Details


def only_immutable_fields(answer: bytes) -> bool:
    """Whether each cause in the body of a 422 is that a field cannot change."""
    try:
        refusal = msgspec.json.decode(answer, type=_Refusal)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return False
    causes = refusal.details.causes
    return bool(causes and _BY_VALIDATION.match(refusal.message)) and all(map(_is_immutable, causes))


def _is_immutable(cause: _Cause) -> bool:
    # A new object would not have the uid or the timestamp that was asked for either.
    if cause.field.startswith("metadata."):
        return False
    if cause.reason not in ("FieldValueInvalid", "FieldValueForbidden"):
        return False
    unquoted = _QUOTED.sub('""', cause.message)
    if _FORBIDDEN.match(unquoted) or _INVALID.search(unquoted):
        return not any(_INVALID.search(f": {text[1:-1]}") for text in _QUOTED.findall(cause.message)[:1])
    # A rule's message may repeat the value, without quotes.
    echoed = any(_RULE_WORDS.search(f": {text[1:-1]}") for text in _QUOTED.findall(cause.message))
    return not echoed and bool(_RULE_WORDS.search(unquoted))
