"""The variables of `--var` and `--var-file`."""

import re
from collections.abc import Iterable

from gitops.manifest.errors import GitopsError, Location


def variables_of(files: Iterable[str], assignments: Iterable[str]) -> dict[str, str]:
    """A later file wins over an earlier one, and an assignment over all files."""
    variables: dict[str, str] = {}
    for file in files:
        variables |= _read_variables(file)
    return variables | dict(_assignment(text, Location("--var")) for text in assignments)


def _read_variables(file: str) -> dict[str, str]:
    try:
        with open(file, encoding="utf-8-sig") as lines:
            numbered = [(number, line.strip()) for number, line in enumerate(lines, 1)]
    except (OSError, UnicodeDecodeError):
        raise GitopsError("cannot be read as UTF-8 text", location=Location(file)) from None
    written = (
        _assignment(line.removeprefix("export "), Location(file, number))
        for number, line in numbered
        if line[:1] not in "#"
    )
    return {name: _unquoted(value.strip()) for name, value in written}


def _unquoted(value: str) -> str:
    """As in a shell, a comment starts at a `#` that follows a space outside quotes."""
    quoted = re.fullmatch(r"""(["'])(.*?)\1(?:\s+#.*)?""", value)
    return quoted[2] if quoted else re.split(r"\s#", value)[0].rstrip()


def _assignment(text: str, location: Location) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    name = name.strip()
    if not equals or not (name.isidentifier() and name.isascii()):
        raise GitopsError("expected NAME=VALUE", location=location)
    return name, value
