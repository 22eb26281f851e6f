"""Printing where images are used, and locks."""

from collections.abc import Iterator
from itertools import chain, groupby, repeat
from operator import attrgetter
from typing import NamedTuple

import click

from gitops.cli.output.terminal import echo_json
from gitops.images.locks import imgpkg_lock, kbld_lock
from gitops.images.targets import Target
from gitops.images.unpinned import unpinned_uses
from gitops.manifest.errors import GitopsError, Location
from gitops.manifest.redaction import REDACTED, Redactor
from gitops.manifest.yaml import write_documents
from gitops.render.steps.pinning import Pinning
from gitops.render.walk import Outcome

JSON_VERSION = 1

_NO_RULE = "none"


class Row(NamedTuple):
    image: str
    file: str
    line: int | None
    object: str
    field: str
    unit: str
    rule: str


def uses_in(outcomes: list[Outcome], pinning: Pinning) -> list[Row]:
    """By image. What is wrong with a unit's rules or references is added to its outcome."""
    rows = (row for outcome in outcomes for row in _rows(outcome, pinning))
    return sorted(rows, key=attrgetter("image"))


def print_uses(rows: list[Row], output: str) -> None:
    by_image = [(image, list(uses)) for image, uses in groupby(rows, attrgetter("image"))]
    if output == "json":
        images = [
            {"image": image, "uses": [dict(zip(Row._fields[1:], use[1:], strict=True)) for use in uses]}
            for image, uses in by_image
        ]
        echo_json({"version": JSON_VERSION, "images": images})
        return
    for image, uses in by_image:
        lines = (
            f"  {Location(use.file, use.line)}  {use.object}  {use.field}"
            + ("  (split)" if use.rule == _NO_RULE else "")
            for use in uses
        )
        click.echo("\n".join([image if image.isprintable() else repr(image), *lines]))
    if any(row.rule == _NO_RULE for row in rows):
        click.echo(
            "note: images marked (split) are pinned only by a rule with updateStrategy.split", err=True
        )


def lock_of(outcomes: list[Outcome], pinning: Pinning, form: str) -> str:
    """An image that comes from a secret is left out, with a warning in its outcome."""
    pins, rulebooks = [], []
    for outcome in outcomes:
        if outcome.rendered:
            found = pinning.searched(outcome.unit.id)
            rulebooks.append(found.rulebook)
            for pin in outcome.rendered.pins:
                if found.wording.is_secret(pin.target):
                    outcome.warnings.append(f"{pin.target.use.field} is secret, and is left out of the lock")
                else:
                    pins.append(pin)
    return write_documents([kbld_lock(pins, rulebooks) if form == "kbld" else imgpkg_lock(pins)])


def _rows(outcome: Outcome, pinning: Pinning) -> Iterator[Row]:
    if outcome.rendered is None:
        return
    secrets = Redactor(outcome.rendered.secret_values)
    try:
        found = pinning.search(outcome.rendered)
    except GitopsError as error:
        outcome.errors.append(secrets.clean_error(error))
        return
    unpinned = (Target(use, use.image) for use in unpinned_uses(found.objects, found.rulebook))
    for target, is_pinned in chain(zip(found.found, repeat(True)), zip(unpinned, repeat(False))):
        use, wording = target.use, found.wording
        if target.is_malformed and not found.is_unknown(target):
            outcome.errors.append(secrets.clean_error(wording.malformed(target)))
            continue
        is_hidden = wording.is_secret(target) or use.image.startswith("ENC[")
        yield Row(
            REDACTED if is_hidden else use.image,
            *wording.locate(use),
            secrets.clean(str(use.manifest.id)),
            secrets.clean(use.field),
            secrets.clean(str(outcome.unit.id)),
            str(use.rule or "default") if is_pinned else _NO_RULE,
        )
