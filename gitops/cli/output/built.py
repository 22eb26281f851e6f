"""Printing rendered units and their problems."""

from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

import click
import msgspec

from gitops.cli.main import EXIT_ERROR
from gitops.cli.output.problems import print_errors, print_warnings
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Body
from gitops.manifest.yaml import write_documents
from gitops.render.units.unit import OWNER_NAMESPACE
from gitops.render.walk import Outcome

_HEADER = b"# Written by `gitops build`, which may replace or remove this file.\n"


def print_objects(outcomes: Iterable[Outcome], output: str) -> None:
    bodies = [manifest.body for outcome in outcomes for manifest in outcome.objects]
    if output == "json":
        listing = msgspec.json.encode({"apiVersion": "v1", "kind": "List", "items": bodies}, order="sorted")
        click.echo(msgspec.json.format(listing))
    else:
        click.echo(_as_yaml(bodies), nl=False)


def copy_missing_namespaces(outcomes: Iterable[Outcome]) -> None:
    """flux leaves the owner's namespace empty when the Kustomization names none, and we print its bytes."""
    for outcome in outcomes:
        if outcome.unit.manifest and not outcome.unit.manifest.id.namespace:
            for manifest in outcome.objects:
                manifest.body["metadata"]["labels"][OWNER_NAMESPACE] = ""


def write_folder(outcomes: list[Outcome], folder: str) -> None:
    """One file a unit. Files of an earlier run are replaced or removed; no other file is touched.

    While a unit cannot be built, none is removed: its own and those of its children are still wanted.
    """
    contents = {
        Path(folder, _file_name(unit.id.namespace), f"{_file_name(unit.id.name)}.yaml"): rendered.objects
        for unit, rendered, *_ in outcomes
        if rendered
    }
    try:
        earlier = {file for file in Path(folder).glob("*/*.yaml") if _is_ours(file)}
        for file in contents.keys() - earlier:
            if file.exists() or file.is_symlink():
                raise GitopsError(f"{file} exists, and was not written by this command")
        if all(outcome.rendered for outcome in outcomes):
            for file in earlier - contents.keys():
                file.unlink()
        for file, objects in contents.items():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(_HEADER + _as_yaml([manifest.body for manifest in objects]))
    except OSError as error:
        raise GitopsError(f"cannot write {error.filename}: {error.strerror}") from None


def report_problems(outcomes: Iterable[Outcome]) -> int:
    """Print warnings and errors, and return the exit status."""
    outcomes = list(outcomes)
    print_warnings(f"{one.unit.id}: {warning}" for one in outcomes for warning in one.warnings)
    print_errors(f"{one.unit.id}: {error}" for one in outcomes for error in one.errors)
    return EXIT_ERROR if any(one.errors for one in outcomes) else 0


def _as_yaml(bodies: list[Body]) -> bytes:
    """As flux prints them: a separator after every document."""
    return f"{write_documents(bodies)}---\n".encode() if bodies else b""


def _file_name(name: str) -> str:
    escaped = quote(name, safe="")
    return escaped if escaped.strip(".") else escaped.replace(".", "%2E")


def _is_ours(file: Path) -> bool:
    if file.is_symlink() or not file.is_file():
        return False
    with file.open("rb") as content:
        return content.read(len(_HEADER)) == _HEADER
