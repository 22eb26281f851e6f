"""Differences as text, as Markdown for a pull request, and as JSON."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from html import escape
from itertools import groupby
from typing import Any, NamedTuple

from gitops.diff.alignment import Alignment
from gitops.diff.fields import FieldChange
from gitops.diff.objects import Difference, Verdict
from gitops.manifest.objects import ABSENT
from gitops.manifest.yaml import write_documents

# GitHub refuses a comment of more than 65,536 characters.
MAX_MARKDOWN_LENGTH = 60_000
MAX_MARKDOWN_LINES_AN_OBJECT = 150

_CONTEXT_LINES = 2
_SIGNS = {Verdict.CREATED: "+", Verdict.CHANGED: "~", Verdict.DELETED: "-", Verdict.NOT_COMPARED: "?"}
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029]")


class Line(NamedTuple):
    sign: str  # one of "+-~? ", or "#" for a unit's heading
    text: str


def summary(differences: Sequence[Difference], errors: Sequence[str] = ()) -> str:
    counts = Counter(difference.verdict for difference in differences)
    found = [f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict]]
    if errors:
        found.append(f"incomplete after {len(errors)} error{'s' if len(errors) > 1 else ''}")
    return ", ".join(found) or "no differences"


def as_lines(differences: Sequence[Difference]) -> Iterator[Line]:
    for unit, group in groupby(differences, key=lambda difference: difference.unit):
        yield Line("#", _printable(unit))
        for difference in group:
            yield Line(_SIGNS[difference.verdict], _printable(_title(difference)))
            yield from (Line(sign, f"  {text}") for sign, text in _details(difference))


def as_markdown(differences: Sequence[Difference], errors: Sequence[str]) -> str:
    sections = [f"### gitops diff: {summary(differences, errors)}\n"]
    if errors:
        lines = [Line("!", _printable(line)) for error in errors for line in error.splitlines()]
        sections.append(f"**The comparison is incomplete.**\n\n{_fenced(lines)}")
    length = sum(map(len, sections))
    for count, difference in enumerate(differences):
        section = _markdown_section(difference)
        length += len(section) + 1
        if length > MAX_MARKDOWN_LENGTH:
            sections.append(f"Not shown, for lack of room: {summary(differences[count:])}.\n")
            break
        sections.append(section)
    return "\n".join(sections)


def as_json(differences: Sequence[Difference], errors: Sequence[str]) -> str:
    def entry(difference: Difference) -> dict[str, Any]:
        details: dict[str, Any] = {
            "note": difference.note,
            "patch": difference.patch,
            "object": difference.body,
        }
        details["notCompared"] = difference.unknown
        head = {"unit": difference.unit, **difference.id._asdict(), "change": difference.verdict}
        return head | {name: value for name, value in details.items() if value}

    return json.dumps(
        {"differences": list(map(entry, differences)), "errors": errors}, indent=2, ensure_ascii=False
    )


def _title(difference: Difference) -> str:
    name = difference.id.among(difference.namesakes)
    return f"{name} {difference.verdict}" + (f": {difference.note}" if difference.note else "")


def _markdown_section(difference: Difference) -> str:
    title = escape(_printable(f"{_title(difference)} ({difference.unit})"))
    details = list(_details(difference))
    is_open = " open" if difference.verdict is Verdict.CHANGED else ""
    if not details:
        return f"<p><code>{title}</code></p>\n"
    return f"<details{is_open}><summary><code>{title}</code></summary>\n\n{_fenced(details)}\n</details>\n"


def _fenced(lines: list[Line]) -> str:
    """The fence is longer than any run of backticks inside, so that no content can end it."""
    kept = [f"{sign} {text[:300]}" for sign, text in lines[:MAX_MARKDOWN_LINES_AN_OBJECT]]
    if len(lines) > len(kept):
        kept.append(f"  ... and {len(lines) - len(kept)} more lines")
    text = "\n".join(kept)
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", text)))
    return f"{fence}diff\n{text}\n{fence}\n"


def _details(difference: Difference) -> Iterator[Line]:
    if difference.body:
        yield from (Line("+", text) for text in _yaml_lines(difference.body))
    for change in difference.changes:
        yield Line(" ", _printable(change.path))
        yield from (Line(sign, f"  {_printable(text)}") for sign, text in _values(change))
    for path in difference.unknown:
        yield Line("?", f"{_printable(path)}: not compared")


def _values(change: FieldChange) -> Iterator[Line]:
    _, before, after = change
    if isinstance(before, str) and isinstance(after, str) and "\n" in before and "\n" in after:
        yield from _changed_lines(before.split("\n"), after.split("\n"))
        return
    for sign, value in (("-", before), ("+", after)):
        if value is not ABSENT:
            yield from (Line(sign, text) for text in _yaml_lines(value))


def _changed_lines(before: list[str], after: list[str]) -> Iterator[Line]:
    for count, hunk in enumerate(Alignment(before, after).get_grouped_opcodes(_CONTEXT_LINES)):
        if count:
            yield Line(" ", "...")
        for tag, old_start, old_end, new_start, new_end in hunk:
            yield from (Line(" " if tag == "equal" else "-", text) for text in before[old_start:old_end])
            if tag != "equal":
                yield from (Line("+", text) for text in after[new_start:new_end])


def _yaml_lines(value: Any) -> list[str]:
    if isinstance(value, dict) and value:
        return write_documents([value]).removesuffix("\n").split("\n")
    first, *rest = _yaml_lines({"v": value})
    return [*filter(None, [first.removeprefix("v:").lstrip()]), *rest]


def _printable(text: str) -> str:
    """Names and values must not steer the terminal, or start lines of their own."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
