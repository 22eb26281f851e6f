"""Strategic merge patches, as kustomize applies them.

It knows one directive, `$patch`. `$retainKeys`, `$setElementOrder` and `$deleteFromPrimitiveList` are
ordinary fields to it. It also passes over what the patch does not mention: see `_tidy`.
"""

from collections.abc import Container
from typing import Any

from gitops.kustomize.edits.keyed_list import Entry, merge_entries
from gitops.kustomize.scalars.notes import UNTYPED, ScalarNotes
from gitops.kustomize.scalars.values import describe, is_null, is_scalar, text_of
from gitops.kustomize.scalars.written import OLD_BOOLEANS, UNWRITTEN, Written
from gitops.kustomize.settings.place import Place
from gitops.manifest.errors import GitopsError, did_you_mean
from gitops.manifest.objects import Body, clone
from gitops.manifest.schema import Schema, Shape
from gitops.manifest.yaml import Spelt

_DIRECTIVE = "$patch"
_DIRECTIVES = ("merge", "replace", "delete")


def merge(
    body: Body,
    patch: Body,
    schema: Schema,
    scalars: ScalarNotes,
    written: Written = UNWRITTEN,
    place: Place | None = None,
) -> Body | None:
    """Patch `body` in place and return it, or None when the patch deletes it. `patch` is left alone.

    `written` gives the quotes of the patch, and `place` its lines.
    """
    merger, patch = _Merger(body, schema, scalars), clone(patch)
    scalars.origins.note(patch, written)
    try:
        merged = merger.mapping(body, patch, None)
    except GitopsError as error:
        where = f" at {'.'.join(merger.path)}" if merger.path else ""
        raise GitopsError(
            f"cannot merge the patch{where}: {error.cause}",
            location=place.at(*merger.path).location() if place else None,
            hint=error.hint,
        ) from None
    # At the top of a patch, `$patch: replace` does nothing at all.
    return None if merged is None else body


class _Merger:
    """One merge. It owns its copy of the patch, and a result of None means that the value is to go.

    What the patch adds is merged with itself, which carries out the directives and nulls inside it.
    """

    def __init__(self, body: Body, schema: Schema, scalars: ScalarNotes) -> None:
        self._body = body
        self._schema = schema
        self._scalars = scalars
        self.path: list[str] = []

    def mapping(self, held: Entry | None, given: Entry | None, shape: Shape | None) -> Entry | None:
        if given is None:
            return held and self._tidy(held, shape)
        shape = shape or self._own_shape(held) or self._own_shape(given)
        directive = _take_directive(given, strict=held is not None)
        if directive == "delete":
            return None
        if held is None or directive == "replace":
            held = given

        if held is not given:
            self._tidy(held, shape, skip=given)
        for key, change in sorted(given.items()):
            self.path.append(key)
            value = self._value(held.get(key), change, shape and shape.field(key))
            self.path.pop()
            if value is None:
                held.pop(key, None)
            elif key in held and held is not given:
                self._scalars.set_in_style(self._body, held, key, value)
            else:
                self._add(held, key, value, given)
        return held

    def _add(self, held: Entry, key: str, value: Any, given: Entry) -> None:
        if held is given:
            held[key] = value
        else:
            self._scalars.set(held, key, value)
            if is_scalar(value):
                self._scalars.carry(given, key, held, key)
        if type(value) is str and value in OLD_BOOLEANS:
            self._scalars.quote(held, key)

    def _value(self, held: Any, given: Any, shape: Shape | None) -> Any:
        if is_null(given):
            return None
        if is_null(held):
            held = None
        elif type(held) is not type(given) and not (is_scalar(held) and is_scalar(given)):
            raise GitopsError(f"the object has {describe(held)} and the patch has {describe(given)}")

        was_empty = not held
        merged: Any
        if type(given) is dict:
            merged = self.mapping(held, given, shape)
        elif type(given) is list and shape and shape.keys is not None:
            merged = self._list(held, given, shape)
        else:
            return given
        if was_empty and merged and merged is not given:  # It takes the patch's brackets, or lack of them.
            self._scalars.origins.note(merged, self._scalars.origins.of(given))
        return merged

    def _list(self, held: list[Any] | None, given: list[Any], shape: Shape) -> list[Any] | None:
        directive = None if held is None else _take_list_directive(given)
        if directive == "delete":
            return None
        return self._join(given if held is None or directive == "replace" else held, given, shape)

    def _join(self, held: list[Any], given: list[Any], shape: Shape) -> list[Any]:
        if shape.keys:
            return merge_entries(
                held, given, shape.keys, lambda old, new: self.mapping(old, new, shape.items)
            )
        patch_has, object_has = _distinct_scalars(given), _distinct_scalars(held)
        joined: list[Any] = []
        for at, text in enumerate(patch_has | object_has):
            source, positions = (held, object_has[text]) if text in object_has else (given, patch_has[text])
            joined.append(source[positions[-1]])
            self._scalars.carry(source, positions[-1], joined, at)
            # The merge works on the first entry with this text, and the object's last one overlays it.
            is_overlaid = source is held and (len(positions) > 1 or (held is not given and text in patch_has))
            if text and not is_overlaid:
                self._scalars.set_untyped(self._body, joined, at, text)
        self._scalars.forget(held)
        return joined

    def _tidy(self, held: Entry, shape: Shape | None, skip: Container[str] = ()) -> Entry:
        """Drop the keys with nothing after them, and the repeated entries of lists that merge.

        A list that is replaced whole is not entered, which spares the bulk of a large object.
        """
        if shape is None and "kind" in held:
            shape = self._own_shape(held)
        self._scalars.quote_ambiguous(held, skip)
        blank: tuple[str, ...] = ()
        for key, value in held.items():
            kind = type(value)
            if key in skip:
                continue
            if kind is str:
                if value in OLD_BOOLEANS:
                    self._scalars.quote(held, key)
            elif kind is dict:
                self._tidy(value, shape and shape.field(key))
            elif kind is list:
                if shape and (inner := shape.field(key)) and inner.keys is not None:
                    held[key] = self._tidy_list(value, inner)
            elif kind is Spelt and not value.text and self._scalars.typed_as(held, key) is not UNTYPED:
                blank += (key,)
        for key in blank:
            del held[key]
        return held

    def _tidy_list(self, held: list[Any], shape: Shape) -> list[Any]:
        key = shape.keys[0] if shape.keys else None
        names = {
            str(name) for entry in held if type(entry) is dict and type(name := entry.get(key)) in (str, int)
        }
        if len(names) < len(held) or "" in names:
            return self._join(held, [], shape)
        for entry in held:
            self._tidy(entry, shape.items)
        return held

    def _own_shape(self, value: Entry | None) -> Shape | None:
        """An object embedded where the schema says nothing is merged by the schema of its own kind."""
        if value and "kind" in value and "apiVersion" in value:
            return self._schema.shape(text_of(value["apiVersion"]), text_of(value["kind"]))
        return None


def _distinct_scalars(entries: list[Any]) -> dict[str, list[int]]:
    """The positions of each text in a list with no merge key."""
    positions: dict[str, list[int]] = {}
    for at, entry in enumerate(entries):
        if type(entry) is list or (type(entry) is dict and entry.keys() - {_DIRECTIVE}):
            raise GitopsError("this list has no merge key, so it can hold only scalars")
        if is_scalar(entry) and not is_null(entry):
            positions.setdefault(text_of(entry), []).append(at)
    return positions


def _take_directive(given: Entry, *, strict: bool = True) -> str | None:
    if _DIRECTIVE not in given:
        return None
    if given[_DIRECTIVE] in _DIRECTIVES:
        return str(given.pop(_DIRECTIVE))
    if strict:
        raise GitopsError(
            "$patch must be merge, replace or delete",
            hint=did_you_mean(text_of(given[_DIRECTIVE]), _DIRECTIVES),
        )
    return None


def _take_list_directive(given: list[Any]) -> str | None:
    """The first entry with a `$patch` speaks for the whole list, if it holds nothing else."""
    first = next((entry for entry in given if type(entry) is dict and _DIRECTIVE in entry), None)
    if first is None or len(first) > 1:
        return None
    directive = _take_directive(first)
    given[:] = [
        entry
        for entry in given
        if not is_null(entry)
        and not (type(entry) is dict and (not entry or entry.get(_DIRECTIVE) == directive))
    ]
    return directive
