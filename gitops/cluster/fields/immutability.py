"""Telling a change that needs a new object from any other refusal. A mistake here deletes an object."""

import re

from gitops.cluster.protocol.refusal import Cause, Refusal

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
# The value is a string, a word, or a structure in JSON or in Go's notation. A reason with a colon in it is
# not trusted, because a rule's message may repeat the value there without quotes.
_INVALID = re.compile(
    r'Invalid value: (?:[^\s:]+: |[^"].*[}\])]: )?(?P<why>[^:]*|failed rule: [^:]*)', re.DOTALL
)
# The server's own words, and those that the authors of definitions give to their rules.
_CANNOT_CHANGE = re.compile(
    r"""
      \b(?:is|are)\ immutable\b
    | \bimmutable\ (?:field|once|after)\b
    | ^immutable\W*$
    | ^cannot\ change\ roleRef$
    | ^may\ not\ change\ once\ set$
    | \b(?:cannot|can\ not|may\ not)\ be\ (?:changed|modified|updated)(?:\ (?:after|once)\b.*)?\W*$
    | ^failed\ rule:\ (?:self\ ?==\ ?oldSelf|oldSelf\ ?==\ ?self)$
    """,
    re.VERBOSE | re.IGNORECASE,
)


def only_immutable_fields(refusal: Refusal) -> bool:
    """Whether each cause of a 422 is that a field cannot change."""
    causes = refusal.details.causes
    return bool(causes and _BY_VALIDATION.match(refusal.message)) and all(map(_is_immutable, causes))


def _is_immutable(cause: Cause) -> bool:
    # A new object would not have the uid or the timestamp that was asked for either.
    if cause.field.startswith("metadata."):
        return False
    if cause.reason not in ("FieldValueInvalid", "FieldValueForbidden"):
        return False
    unquoted = _QUOTED.sub('""', cause.message)
    if _FORBIDDEN.match(unquoted):
        return True
    parts = _INVALID.fullmatch(unquoted.replace("Forbidden: ", "Invalid value: ", 1))
    return bool(parts and _CANNOT_CHANGE.search(parts["why"]))
