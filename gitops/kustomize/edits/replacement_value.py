"""Reads a replacement's value, and writes it to the fields of one target.

Only text moves between scalars: a target keeps its type, and a field that is created takes the type
that the text would have unquoted.
"""

from collections.abc import Callable
from typing import Any

from gitops.kustomize.edits.field_path import (
    CREATED,
    Field,
    find_fields,
    nearest_field,
    read_field,
    source_field,
    split_path,
)
from gitops.kustomize.growth import Growth
from gitops.kustomize.scalars.notes import UNTYPED, ScalarNotes
from gitops.kustomize.scalars.values import fits_type, is_null, is_scalar, scalar_type, text_of
from gitops.manifest.errors import GitopsError, did_you_mean
from gitops.manifest.objects import Body, clone, mapping_at
from gitops.manifest.yaml import Spelt, read_scalar

_TYPE_NAMES = {bool: "a boolean", int: "an integer", float: "a number", type(None): "null", str: "a date"}


def read_source(body: Body, field_path: str, *, delimiter: str = "", index: int = 0) -> Callable[[], Any]:
    """What gives the value at `field_path`, or of its piece number `index` between delimiters.

    Unless it takes a piece, kustomize holds on to the field itself, and sees what targets do to it.
    """
    try:
        field = source_field(body, split_path(field_path))
        if field is None or is_null(value := field.get()) or value in ({}, []):
            raise GitopsError(
                "it is missing or empty", hint=None if field else _nearest_source(body, field_path)
            )
        if not delimiter:
            return field.get
        pieces = _pieces(value, delimiter)
        if not 0 <= index < len(pieces):
            raise GitopsError(f"options.index is {index}, and the value has {len(pieces)} pieces")
    except GitopsError as error:
        raise GitopsError(
            f"cannot read the replacement's source {field_path}: {error.cause}", hint=error.hint
        ) from None
    piece = pieces[index] if type(value) is str else literal_source(pieces[index])
    return lambda: piece


def _nearest_source(body: Body, field_path: str) -> str | None:
    steps = split_path(field_path)
    for depth, step in enumerate(steps):
        holder = read_field(body, steps[:depth])
        if type(holder) is dict and step not in holder:
            return did_you_mean(step, holder)
    return None


def literal_source(text: str) -> Any:
    """The value of a `sourceValue`, or of any other text that has no type of its own."""
    return read_scalar(text, keep_spelling=True)


def write_target(
    body: Body,
    field_path: str,
    source: Callable[[], Any],
    growth: Growth,
    scalars: ScalarNotes,
    *,
    delimiter: str = "",
    index: int = 0,
    create: bool = False,
    on_copy: Callable[[Any, Any], None] = lambda copy, original: None,
) -> list[GitopsError]:
    """Write what `source` gives to every field at `field_path`, or to its piece number `index`.

    The path may go on into a string that holds JSON or YAML. An empty value in a field with no type is
    null, but a string where the field's mapping was written with `{}`. Returns the errors of the
    fields whose type the value does not fit. `on_copy` hears of each mapping or list that is written.
    """
    steps, misfits = split_path(field_path), []
    failure = f"cannot write the replacement's target {field_path}"
    try:
        fields = find_fields(body, steps, create=create)
        if not fields:
            raise GitopsError("there is no such field", hint=nearest_field(body, steps))
        for field in fields:
            if field.get() is CREATED and not is_scalar(source()):
                field.set(type(source())())  # It may lie in the source, and be copied with it.
        for field in fields:
            value = source()
            growth.copy(value, len(steps))
            if field.rest:
                _write_embedded(body, steps, field, value, growth, create=create)
                continue
            new = _spliced(field.get(), value, delimiter, index) if delimiter else value
            if not is_scalar(field.get()):
                copy = clone(new)
                if not is_scalar(new):
                    on_copy(copy, new)
                field.set(copy)
            elif misfit := _write_scalar(body, field, new, scalars):
                misfit.cause = f"{failure}: {misfit.cause}"
                misfits.append(misfit)
    except GitopsError as error:
        raise GitopsError(f"{failure}: {error.cause}", hint=error.hint) from None
    return misfits


def _spliced(old: Any, value: Any, delimiter: str, index: int) -> str:
    """An index before the first piece adds a prefix, and one after the last adds a suffix."""
    pieces = _pieces("" if old is CREATED else old, delimiter)
    pieces[slice(0, 0) if index < 0 else slice(index, index + 1)] = [text_of(value)]
    return delimiter.join(pieces)


def _write_scalar(body: Body, field: Field, value: Any, scalars: ScalarNotes) -> GitopsError | None:
    holder, key, old, text = field.holder, field.key, field.get(), text_of(value)
    bracketed = not text and is_scalar(value) and scalars.origins.is_in_brackets(body, holder)
    typed_as = UNTYPED if field.is_new or old is CREATED else scalars.typed_as(holder, key)
    if old is CREATED and isinstance(key, str):
        del holder[key]  # A key that had been deleted does not take up its former sharing.
    new = Spelt("", "") if bracketed else literal_source(text)
    if type(typed_as) is str:
        scalars.set(holder, key, text)
    elif typed_as is UNTYPED or (type(new) is not str and scalar_type(new) is scalar_type(typed_as)):
        scalars.set_in_style(body, holder, key, new, typed_as)
    elif fits_type(typed_as, text):
        scalars.set(holder, key, new, typed_as)
    elif holder is mapping_at(body, "metadata", "annotations"):  # They all become text in the end.
        scalars.set(holder, key, text)
    else:
        misfit = GitopsError(
            f"the field is {_TYPE_NAMES[scalar_type(typed_as)]}, and the value is not",
            hint="a replacement keeps the type of its target: quote the placeholder to make it a string",
        )
        scalars.set(holder, key, text, Spelt(None, "null") if typed_as is None else typed_as, misfit)
        return misfit
    return None


def _pieces(value: Any, delimiter: str) -> list[str]:
    if not is_scalar(value):
        raise GitopsError("options.delimiter works only on a scalar")
    return text_of(value).split(delimiter)


def _write_embedded(
    body: Body, steps: tuple[str, ...], field: Field, value: Any, growth: Growth, *, create: bool
) -> None:
    """Follow the rest of the path inside a string. kustomize ignores `delimiter` there."""
    from gitops.kustomize.edits.embedded_document import EmbeddedDocument

    document = EmbeddedDocument(text_of(field.get()))
    if document.value is None and create and text_of(field.get()):
        return
    places = find_fields(document.value, field.rest, create=create)
    if not places:
        raise GitopsError("there is no such field", hint=nearest_field(document.value, field.rest))
    for place in places:
        if not place.rest:
            growth.copy(value)
            document.write(place, value)

    # It also forgets the change, unless the way to the string reads as a source's path too.
    way = steps[: len(steps) - len(field.rest)]
    if "*" not in way and read_field(body, way) is field.get():
        field.set(document.text())
