"""Whether one search rule takes one field."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from gitops.config.field_steps import leads_to
from gitops.config.image_rules import SearchRule, ValueMatcher
from gitops.images.names import Name
from gitops.manifest.objects import FieldPath
from gitops.manifest.patterns import linear


def only_key(rule: SearchRule) -> str:
    """The key that every field has which the rule takes. Empty if there is none."""
    keys = rule.key_matcher
    if keys is None or (keys.name and _has_regex(rule)):
        return ""
    if keys.path:
        return keys.path[-1] if isinstance(keys.path[-1], str) else ""
    return "value" if keys.env else keys.name


def key_matches(rule: SearchRule, path: FieldPath, parent: Any) -> bool:
    keys, key = rule.key_matcher, path[-1]
    if keys is None:
        return True
    if keys.path:
        return leads_to(keys.path, path)
    if keys.env:
        return key == "value" and "name" in parent and fnmatchcase(str(parent["name"]), keys.env)
    if isinstance(key, int) and len(path) > 1 and _has_regex(rule):
        key = path[-2]  # so that `args` means each argument
    return isinstance(key, str) and (fnmatchcase(key, keys.glob) if keys.glob else key == keys.name)


def is_aimed_at(rule: SearchRule, path: FieldPath, parent: Any) -> bool:
    """Whether the rule finds this field in the objects that it chooses."""
    leaves_alone = rule.update_strategy and rule.update_strategy.none
    is_aimed = rule.resource_matchers and rule.key_matcher and not leaves_alone
    return bool(is_aimed) and key_matches(rule, path, parent)


def image_spans(values: ValueMatcher | None, text: str) -> Iterator[tuple[int, int]]:
    if values and values.regex:
        pattern = linear(values.regex)
        group = pattern.groupindex.get("image", min(pattern.groups, 1))
        yield from (found.span(group) for found in pattern.finditer(str(text)) if found.group(group))
    elif values is None or (
        text == values.image if values.image else Name.of(text).repo == values.image_repo
    ):
        yield 0, len(text)


def _has_regex(rule: SearchRule) -> bool:
    return bool(rule.value_matcher and rule.value_matcher.regex)
