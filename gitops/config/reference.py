"""The settings written out for people: as a document to start from, and as tables."""

from collections.abc import Iterator

from gitops.config.reference_outline import Key, outline, value_text

_PREFACE = """\
# Every setting, at its default. A key that is left out keeps its default.
# To follow a repository, uncomment `source` and its `url`.
"""


def default_document() -> str:
    return _PREFACE + "".join("\n" + "".join(_lines(key, "")) for key in outline())


def reference_tables(keys: list[Key]) -> str:
    """Markdown: one table of the lone settings, then one for each group."""
    sections = [_table([key for key in keys if not key.parts])]
    for group in (key for key in keys if key.parts):
        body = [_table([group])] if group.is_list else [group.meaning, _table(group.parts)]
        sections += filter(None, [f"### `{group.name}`", *body])
    return "\n\n".join(sections) + "\n"


def _lines(key: Key, margin: str) -> Iterator[str]:
    """What has no default is a comment, which is valid once uncommented and filled in."""
    in_comment = "#" in margin
    if key.meaning and not in_comment:
        yield f"{margin}# {key.meaning}\n"
    if key.default is None and not in_comment:
        margin += "# "
    note = f"  # {key.meaning}" if key.meaning and in_comment else ""
    if key.parts and not key.is_list:
        yield f"{margin}{key.name}:{note}\n"
        for part in key.parts:
            # An optional key is commented out once more, so that its group can be uncommented as a whole.
            optional = "#" in margin and part.default is None and not part.required
            yield from _lines(part, margin + ("  # " if optional else "  "))
    else:
        value = "" if key.default is None else f" {value_text(key.default)}"
        yield f"{margin}{key.name}:{value}{note}\n"


def _table(keys: list[Key]) -> str:
    return "\n".join(["| key | type | default | meaning |", "| --- | --- | --- | --- |", *_rows(keys)])


def _rows(keys: list[Key]) -> Iterator[str]:
    for key in keys:
        shown = key.default is not None and (key.is_list or not key.parts)
        default = "required" if key.required else f"`{value_text(key.default)}`" if shown else ""
        cells = (f"`{key.path}`", key.type, default, key.meaning)
        yield "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"
        yield from _rows(key.parts)
