"""From a file's bytes to plain data. PyYAML is imported only for a document that needs it."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from gitops.manifest.errors import GitopsError, Location
from gitops.manifest.yaml.quick import read_quickly
from gitops.manifest.yaml.spelling import Spelt

if TYPE_CHECKING:
    from gitops.manifest.yaml.lines import FileOutline, Outline

_SEPARATOR = re.compile(r"\n\ufeff?---[ \t]*(?:#.*)?(?![^\n])")


class Document(NamedTuple):
    """One document of a file, and the line of its first key, item or value."""

    value: Any
    line: int


def read_documents(
    data: bytes | str, file: str, *, keep_spelling: bool = False, as_patch: bool = False
) -> list[Document]:
    """The documents of a resource file, less the blank and the null ones. `file` names it in errors.

    Aliases become copies and merge keys are applied. With `keep_spelling`, a scalar that `source_text`
    could not otherwise give back as it was written is a `Spelt`, until `settle` is called.

    A repeated key is an error, but for kustomize's two exceptions: among an object's annotations the last
    wins, and in a strategic merge patch (`as_patch`) the first.
    """
    documents = []
    exact = None
    for text, first_line in _split(_decode(data, file)):
        if quick := read_quickly(text):
            if quick[0] is not None:
                documents.append(Document(quick[0], first_line + quick[1]))
            continue
        if exact is None:
            from gitops.manifest.yaml.exact import ResourceReader

            exact = ResourceReader(file, keep_spelling=keep_spelling, as_patch=as_patch)
        for value, line in exact.documents(text, first_line):
            if value is not None and not (type(value) is Spelt and value.is_null):
                documents.append(Document(value, line))
    return documents


def read_settings(data: bytes | str, file: str) -> Any:
    """The first document of a kustomization file or of a JSON patch in YAML; None when it is empty.

    Here `yes` and `on` are true, a date stays as written, and the later of two equal keys wins.
    """
    text = _decode(data, file)
    if quick := read_quickly(text):
        return quick[0]
    from gitops.manifest.yaml.exact import SettingsReader

    return next((value for value, _ in SettingsReader(file).documents(text, 1)), None)


def find_line(
    data: bytes | str, path: Sequence[str | int], *, document_line: int = 1, rendered: Any = None
) -> int:
    """The line of the deepest existing part of `path`, in the first document from `document_line` on.

    For errors and explanations: the first question about a document parses it again. It never fails.
    If `path` is one in `rendered`, which was made from that document, items are told by their names.
    A number after the key of a `|` block is a line of its text, from 0.
    """
    way = _way(data, path, document_line, rendered)
    if not way:
        return document_line
    rest = path[len(way) - 1 :]
    if way[-1].text_line and len(rest) == 1 and isinstance(rest[0], int):
        return way[-1].text_line + rest[0]
    return way[-1].line


def _way(data: bytes | str, path: Sequence[str | int], document_line: int, rendered: Any) -> list["Outline"]:
    """The document, and the parts of `path` that it has."""
    from gitops.manifest.yaml.lines import written_index

    way = _recent_outline(data).first_from(document_line)
    for step in path if way else ():
        if isinstance(rendered, list) and isinstance(step, int) and step < len(rendered):
            part, rendered = str(written_index(way[-1], rendered, step)), rendered[step]
        else:
            part, rendered = str(step), rendered.get(step) if isinstance(rendered, dict) else None
        if part not in way[-1].parts:
            break
        way.append(way[-1].parts[part])
    return way


def outline_file(data: bytes | str) -> "FileOutline":
    """The lines and styles of a file's documents. A file that is not text has none."""
    from gitops.manifest.yaml.lines import FileOutline

    try:
        return FileOutline(_split(_decode(data, "")))
    except GitopsError:
        return FileOutline(())


_recent_outline = lru_cache(maxsize=4)(outline_file)


def _decode(data: bytes | str, file: str) -> str:
    if isinstance(data, str):
        data = data.encode(errors="surrogatepass")
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise GitopsError("the file is not UTF-8 or UTF-16 text", location=Location(file, line)) from None
    return text.replace("\r\n", "\n") if "\r" in text else text


def _split(text: str) -> Iterator[tuple[str, int]]:
    """The text between lines of `---`, each piece with the line that it starts on."""
    start, line = 0, 1
    for separator in _SEPARATOR.finditer(text):
        piece = text[start : separator.start() + 1]
        yield piece.removeprefix("\ufeff"), line
        start, line = separator.end() + 1, line + piece.count("\n") + 1
    yield text[start:].removeprefix("\ufeff"), line
