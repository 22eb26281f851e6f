"""Walking objects for the images that the rules find."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from gitops.config.image_rules import Empty, SearchRule, Split, UpdateStrategy
from gitops.config.matchers import matches
from gitops.images import default_rule
from gitops.images.embedded import Scalar, read_embedded
from gitops.images.names import looks_like_an_image
from gitops.images.rule_matching import image_spans, is_aimed_at, key_matches, only_key
from gitops.images.rulebook import Placed, Rulebook
from gitops.images.uses import Parts, Slot, Use
from gitops.manifest.objects import FieldPath, Manifest
from gitops.manifest.yaml import read_scalar, source_text

MAX_EMBEDDED_DEPTH = 8

_DEFAULT_KEYS = frozenset({"image", "reference"})
_ENTIRE_VALUE = UpdateStrategy(entire_value=Empty())

Rules = Sequence[Placed[SearchRule]]


class _Scope(NamedTuple):
    """One document, and the rules for it. For an embedded one, `outer` leads to the string that holds it."""

    rules: Rules
    keys: frozenset[str] | None  # the only keys that can match, if that is known
    with_default: bool
    outer: tuple[FieldPath, ...] = ()
    within: tuple[Scalar, ...] = ()
    is_guessed: bool = False  # No rule said that there is a document here.


def find_images(objects: Iterable[Manifest], rulebook: Rulebook) -> list[Use]:
    """In the order of the objects and their fields, less what is excluded."""
    search = _Search(rulebook)
    for manifest in objects:
        search.through(manifest)
    return [use for use in search.uses if not rulebook.excludes(use.image, use.manifest.body)]


class _Search:
    manifest: Manifest

    def __init__(self, rulebook: Rulebook) -> None:
        self.uses: list[Use] = []
        self._book = rulebook
        self._is_config_map = False

    def through(self, manifest: Manifest) -> None:
        self.manifest, body, book = manifest, manifest.body, self._book
        with_default = book.settings.default_rule and default_rule.applies_to(body)
        scope = self._scope(book.search_rules, with_default)
        self._is_config_map = body.get("kind") == "ConfigMap" and body.get("apiVersion") == "v1"
        if scope.rules or with_default:
            self._walk(body, (), scope)

    def _scope(self, rules: Rules, with_default: bool) -> _Scope:
        if not rules:
            return _Scope(rules, _DEFAULT_KEYS, with_default)
        rules = [one for one in rules if matches(one.rule.resource_matchers, self.manifest.body)]
        keys = {only_key(one.rule) for one in rules}
        return _Scope(rules, None if "" in keys else _DEFAULT_KEYS | keys, with_default)

    def _walk(self, node: Any, path: FieldPath, scope: _Scope) -> None:
        keys = None if self._is_config_map and path == ("data",) else scope.keys
        for key, value in node.items() if type(node) is dict else enumerate(node):
            kind = type(value)
            if keys is None or key in keys:
                if isinstance(value, str):
                    self._text(value, (*path, key), node, scope)
                elif kind is dict and self._split(value, (*path, key), node, scope):
                    continue
            if kind is dict or kind is list:
                self._walk(value, (*path, key), scope)

    def _text(self, text: str, path: FieldPath, parent: Any, scope: _Scope) -> None:
        for placed in scope.rules:
            rule = placed.rule
            strategy = rule.update_strategy or _ENTIRE_VALUE
            if strategy.split or not key_matches(rule, path, parent):
                continue
            if not (spans := list(image_spans(rule.value_matcher, text))):
                continue
            if inside := strategy.yaml or strategy.json:
                nested = [placed._replace(rule=one) for one in inside.search_rules]
                rules = nested or [one for one in scope.rules if one is not placed]
                self._enter(text, path, scope, self._scope(rules, scope.with_default and not nested))
            elif not strategy.none:
                # A rule for all objects was not written with this document in mind.
                is_sure = not scope.is_guessed or rule.resource_matchers
                for start, end in spans:
                    if is_sure or looks_like_an_image(text[start:end]):
                        self._found(
                            text[start:end], _slot(text, path, scope, start, end), path, scope, placed
                        )
            return
        if scope.with_default and self._is_image_by_default(text, path, parent, scope):
            self._found(str(text), _slot(text, path, scope, 0, len(text)), path, scope, None)
        elif self._is_config_map and len(path) == 2 and path[0] == "data" and _may_hold_images(text, scope):
            self._enter(text, path, scope, scope._replace(is_guessed=True))

    def _is_image_by_default(self, text: str, path: FieldPath, parent: Any, scope: _Scope) -> bool:
        if path[-1] != "image" and path[-2:] != ("image", "reference"):
            return False
        # What a ConfigMap's field means differs from one to the next. Who aims a rule at it has chosen.
        if self._is_config_map and any(
            is_aimed_at(one.rule, path, parent) for one in self._book.search_rules
        ):
            return False
        body = self.manifest.body
        return default_rule.is_image(text, path, parent, body, embedded=bool(scope.outer)) or bool(
            self._book.override_of(text, body) and default_rule.is_open(path)
        )

    def _enter(self, text: str, path: FieldPath, outer: _Scope, inner: _Scope) -> None:
        if len(outer.outer) < MAX_EMBEDDED_DEPTH:
            within = (*outer.within, text) if isinstance(text, Scalar) else ()
            inner = inner._replace(outer=(*outer.outer, path), within=within)
            for document in read_embedded(str(text)):
                if isinstance(document, dict | list):
                    self._walk(document, (), inner)

    def _split(self, fields: dict[str, Any], path: FieldPath, parent: Any, scope: _Scope) -> bool:
        """Whether a rule takes the mapping for the parts of one image."""
        for placed in scope.rules:
            rule = placed.rule
            strategy = rule.update_strategy or _ENTIRE_VALUE
            if not (strategy.split or strategy.none) or not key_matches(rule, path, parent):
                continue
            if strategy.split is None:
                if rule.value_matcher is None:
                    return False
            elif (found := _parts(fields, path, scope, strategy.split)) and any(
                image_spans(rule.value_matcher, found[0])
            ):
                image, slot, parts = found
                self._found(image, slot, (*path, strategy.split.repository), scope, placed, parts)
                return True
        return False

    def _found(
        self,
        image: str,
        slot: Slot,
        path: FieldPath,
        scope: _Scope,
        rule: Placed[SearchRule] | None,
        parts: Parts | None = None,
    ) -> None:
        if image.strip():
            self.uses.append(Use(self.manifest, image, slot, (*scope.outer, path)[1:], rule, parts))


def _slot(value: Any, path: FieldPath, scope: _Scope, start: int, end: int) -> Slot:
    if isinstance(value, Scalar):
        return Slot(scope.outer[0], (*scope.within, value), start, end)
    return Slot(path, (), start, end)


def _parts(fields: Any, path: FieldPath, scope: _Scope, keys: Split) -> tuple[str, Slot, Parts] | None:
    def text(key: str) -> str:
        value = fields.get(key)
        is_null = isinstance(value, Scalar) and value.is_plain and read_scalar(str(value)) in (None, "")
        return "" if value is None or is_null or isinstance(value, dict | list) else source_text(value)

    def slot(key: str) -> Slot | None:
        value = fields.get(key)
        # Embedded text can be changed but not added to.
        is_written = isinstance(value, Scalar) and value.end > value.start
        if not key or (scope.outer and not is_written):
            return None
        return _slot(value, (*path, key), scope, 0, len(value) if isinstance(value, str) else 0)

    registry, repository, tag, digest = map(text, (keys.registry, keys.repository, keys.tag, keys.digest))
    repository_slot, tag_slot = slot(keys.repository), slot(keys.tag)
    if not (repository and tag and repository_slot and tag_slot):
        return None
    image = f"{registry}/{repository}:{tag}" if registry else f"{repository}:{tag}"
    image += f"@{digest}" if digest and "@" not in tag else ""
    return image, repository_slot, Parts(tag_slot, slot(keys.registry), slot(keys.digest), registry)


def _may_hold_images(text: str, scope: _Scope) -> bool:
    """Parsing is what costs, and most files in ConfigMaps have none of the keys."""
    return not scope.outer and ":" in text and (scope.keys is None or any(key in text for key in scope.keys))
