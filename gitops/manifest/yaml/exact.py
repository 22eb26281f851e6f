"""The route that reads any document: libyaml's events, given the meaning that kustomize gives them."""

import binascii
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from yaml import (
    AliasEvent,
    DocumentStartEvent,
    MappingEndEvent,
    MappingStartEvent,
    MarkedYAMLError,
    ScalarEvent,
    SequenceEndEvent,
)
from yaml.reader import ReaderError

from gitops.manifest.errors import GitopsError, Location
from gitops.manifest.limits import MAX_ALIAS_VALUES, MAX_LIST_ITEMS, MAX_YAML_DEPTH
from gitops.manifest.yaml.events import event_source
from gitops.manifest.yaml.scalars import Scalar, parse_timestamp, resolve_resource, resolve_setting
from gitops.manifest.yaml.spelling import CHARACTERS_A_VALUE, Spelt, source_text, spell

_CORE_TAG = "tag:yaml.org,2002:"
_TAGGED_TYPES = {"null": (type(None),), "bool": (bool,), "int": (int,), "float": (int, float)}
_UNPRINTABLE = re.compile("[\x7f-\x84\x86-\x9f\ufffe\uffff]")
# Text that starts indented, or that kustomize prints in quotes rather than with `>`.
_GAINS_NO_LINES = r"\A\n*[ \t]| \n| \Z|[\ufeff\U00010000-\U0010ffff]"


class _Reader:
    """What the two dialects share. One reader serves one file, whose aliases have one allowance."""

    def __init__(self, file: str) -> None:
        self._file = file
        self._allowance = MAX_ALIAS_VALUES
        self._list_items = 0
        self._anchors: dict[str, Any] = {}

    def documents(self, text: str, first_line: int) -> Iterator[tuple[Any, int]]:
        """Each document's value and line. `text` starts at `first_line` of the file."""
        self._first_line = first_line
        self._next = event_source(text)
        with self._syntax_errors(text):
            while event := self._next():
                if type(event) is DocumentStartEvent:
                    self._anchors.clear()
                    self._list_items = 0
                    root: Any = self._next()
                    yield self._node(root, 0, False), first_line + root.start_mark.line

    def _plain(self, event: Any, depth: int, in_flow: bool) -> Any:
        raise NotImplementedError

    def _mapping(self, depth: int, in_flow: bool) -> dict[str, Any]:
        raise NotImplementedError

    def _folded(self, text: str, depth: int) -> str:
        return text

    def _node(self, event: Any, depth: int, in_flow: bool) -> Any:
        kind = type(event)
        value: Any
        if kind is ScalarEvent:
            value = self._plain(event, depth, in_flow) if event.implicit[0] else self._quoted_or_tagged(event)
            if event.style == ">" and type(value) is str:
                value = self._folded(value, depth)
        elif kind is AliasEvent:
            if event.anchor not in self._anchors:
                raise self._error(event, "an alias names no anchor that ends before it in this document")
            return self._copy(self._anchors[event.anchor], depth, event)
        elif depth >= MAX_YAML_DEPTH:
            raise self._too_deep(event)
        elif kind is MappingStartEvent:
            value = self._mapping(depth + 1, event.flow_style)
        else:
            value = []
            while type(item := self._next()) is not SequenceEndEvent:
                self._list_items += 1
                if self._list_items > MAX_LIST_ITEMS:
                    raise self._error(
                        item, f"the lists of a document have more than {MAX_LIST_ITEMS:,} items"
                    )
                value.append(self._node(item, depth + 1, event.flow_style))
        if event.anchor:
            self._anchors[event.anchor] = value
        return value

    def _copy(self, value: Any, depth: int, alias: Any) -> Any:
        kind = type(value)
        text = value.text if kind is Spelt else value if kind is str else ""
        self._allowance -= 1 + len(text) // CHARACTERS_A_VALUE
        if self._allowance < 0:
            raise self._error(alias, f"aliases expand to more than {MAX_ALIAS_VALUES:,} values")
        if kind is not dict and kind is not list:
            return value
        if depth >= MAX_YAML_DEPTH:
            raise self._too_deep(alias)
        if kind is list:
            return [self._copy(item, depth + 1, alias) for item in value]
        return {self._copy(key, 0, alias): self._copy(item, depth + 1, alias) for key, item in value.items()}

    def _quoted_or_tagged(self, event: Any) -> Any:
        text = event.value
        if event.style == '"' and _UNPRINTABLE.search(text):
            raise self._error(event, "a string escapes a control character that kustomize cannot print")
        if not event.tag or not event.tag.startswith(_CORE_TAG):
            return text
        tag = event.tag.removeprefix(_CORE_TAG)
        if tag == "binary":
            try:
                return binascii.a2b_base64(text.replace("\n", ""), strict_mode=True).decode(errors="replace")
            except ValueError:
                raise self._error(event, "a value tagged !!binary is not base64") from None
        if tag != "timestamp" and tag not in _TAGGED_TYPES:
            return text
        value = self._plain(event, 0, False)
        bare = value.value if type(value) is Spelt else value
        if not (parse_timestamp(text) if tag == "timestamp" else type(bare) in _TAGGED_TYPES[tag]):
            raise self._error(event, f"a value does not fit its tag !!{tag}")
        return value

    def _finite(self, value: Scalar, event: Any) -> Scalar:
        if type(value) is float and not math.isfinite(value):
            raise self._error(event, "JSON has no infinity and no NaN; quote the value if it is text")
        return value

    def _merged(self, sources: Any, key: Any) -> dict[str, Any]:
        """The entries that a `<<` key brings. The earlier of two sources wins."""
        merged: dict[str, Any] = {}
        for source in reversed(sources) if type(sources) is list else [sources]:
            if type(source) is not dict:
                raise self._error(key, "the merge key << needs a mapping or a list of mappings")
            merged.update(source)
        return merged

    def _error(self, event: Any, cause: str) -> GitopsError:
        return GitopsError(cause, location=Location(self._file, self._first_line + event.start_mark.line))

    def _too_deep(self, event: Any) -> GitopsError:
        return self._error(event, f"YAML is nested more than {MAX_YAML_DEPTH} levels deep")

    @contextmanager
    def _syntax_errors(self, text: str) -> Iterator[None]:
        """Only libyaml's fixed phrases are passed on, never the exception, which holds the document."""
        try:
            yield
        except MarkedYAMLError as error:
            last = text.count("\n", 0, -1)
            # An unclosed quote or a key with no colon is noticed only lines later.
            noticed_late = error.context in ("while scanning a simple key", "while scanning a quoted scalar")
            mark = error.context_mark if noticed_late else error.problem_mark
            location = Location(self._file, self._first_line + min(mark.line if mark else 0, last))
            cause = " ".join(filter(None, ["invalid YAML:", error.problem, error.context]))
            raise GitopsError(cause, location=location) from None
        except ReaderError as error:
            line = text.count("\n", 0, max(text.find(chr(error.character)), 0))
            location = Location(self._file, self._first_line + line)
            raise GitopsError(f"invalid YAML: {error.reason}", location=location) from None


class ResourceReader(_Reader):
    """The dialect of resources and strategic merge patches."""

    def __init__(self, file: str, *, keep_spelling: bool, as_patch: bool = False) -> None:
        super().__init__(file)
        self._keep_spelling = keep_spelling
        self._as_patch = as_patch
        self._key_at: dict[int, str] = {}  # By depth: the keys that lead to the node being read.

    def _plain(self, event: Any, depth: int, in_flow: bool) -> Any:
        text = event.value
        value = resolve_resource(text)
        if value is text:
            return text
        # kustomize prints each object and reads it again. In brackets, these two come back quoted.
        if in_flow and not text:
            return Spelt("", "") if self._keep_spelling else ""
        if in_flow and ":" in text:
            return text
        if type(value) is float and not math.isfinite(value) and self._in_annotations(depth):
            return text
        value = self._finite(value, event)
        return spell(value, text) if self._keep_spelling else value

    def _folded(self, text: str, depth: int) -> str:
        """Printing a `>` scalar and reading it again adds an empty line before lines indented further."""
        if self._in_annotations(depth) or text.endswith("\n\n") or re.search(_GAINS_NO_LINES, text):
            return text
        return re.sub(r"(?m)^[^ \t\n].*+(?=\n++[ \t])", "\\g<0>\n", text)

    def _mapping(self, depth: int, in_flow: bool) -> dict[str, Any]:
        entries: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        while type(event := self._next()) is not MappingEndEvent:
            key = self._node(event, depth, in_flow)
            if type(key) is not str:
                if depth > 1 or type(event) is not ScalarEvent:
                    raise self._error(event, "a key is not a string; put it in quotes")
                key = event.value
            self._key_at[depth] = key
            value = self._node(self._next(), depth, in_flow)
            if key == "<<" and _is_merge_key(event):
                merged = self._merged(value, event)
            if key not in entries or self._in_annotations(depth):
                entries[key] = value
            elif not self._as_patch or key == "<<":
                raise self._error(event, "a key appears twice in one mapping")
        if "<<" not in entries:
            return entries
        return {key: item for key, item in (merged | entries).items() if key != "<<"}

    def _in_annotations(self, depth: int) -> bool:
        return depth == 3 and (self._key_at.get(1), self._key_at.get(2)) == ("metadata", "annotations")


class SettingsReader(_Reader):
    """The dialect of kustomization files: keys become strings, and the later of two wins, merged or not."""

    def _plain(self, event: Any, depth: int, in_flow: bool) -> Any:
        return self._finite(resolve_setting(event.value), event)

    def _mapping(self, depth: int, in_flow: bool) -> dict[str, Any]:
        entries: dict[str, Any] = {}
        while type(event := self._next()) is not MappingEndEvent:
            key = self._node(event, depth, in_flow)
            if key is None or type(key) in (dict, list):
                raise self._error(event, "a key is not a string; put it in quotes")
            value = self._node(self._next(), depth, in_flow)
            if _is_merge_key(event):
                entries.update(self._merged(value, event))
            else:
                entries[source_text(key)] = value
        return entries


def _is_merge_key(event: Any) -> bool:
    if type(event) is not ScalarEvent or event.value != "<<":
        return False
    return bool(event.implicit[0] or event.tag == f"{_CORE_TAG}merge")
