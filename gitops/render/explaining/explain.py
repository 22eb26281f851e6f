"""Which steps gave a field its value. The unit is rendered once more, with an observer."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, lru_cache, partial
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from gitops.manifest.errors import GitopsError, Location
from gitops.manifest.objects import ABSENT, Body, FieldPath, Manifest, clone, mapping_at, path_text
from gitops.manifest.redaction import MASK, Redactor
from gitops.manifest.yaml import read_documents, settle
from gitops.render.explaining.field_lookup import look_up, value_at
from gitops.render.pipeline import SUBSTITUTION
from gitops.render.repository import Repository
from gitops.render.steps.variables import entries_of, plain_secrets
from gitops.render.units.unit import Unit, UnitId, field_location
from gitops.render.walk import Outcome
from gitops.sops.ciphertext import CIPHERTEXT_MARK
from gitops.substitute.template import variable_names


class Step(NamedTuple):
    """`value` is `ABSENT` when the step removed the field."""

    location: Location
    description: str
    path: FieldPath
    value: Any


class _Snapshot(NamedTuple):
    description: str
    location: Location
    body: Body


class _Change(NamedTuple):
    snapshot: _Snapshot
    path: FieldPath
    before: Any
    after: Any


def explain(
    repository: Repository, outcomes: Sequence[Outcome], outcome: Outcome, target: Manifest, field: str | None
) -> list[Step]:
    """The steps that changed `field`. With no field: the one that declared the object, and every change."""
    outcome = _traced(repository, outcome, {one.unit.id: one for one in outcomes})
    snapshots = _snapshots(repository, outcome, target)
    secrets = Redactor(plain_secrets(outcome.objects))
    steps = []
    for snapshot, path, before, after in _of_field(snapshots, field) if field else _of_object(snapshots):
        value = _masked(after, path, secrets, is_secret=target.body.get("kind") == "Secret")
        names = (
            variable_names(before) if snapshot.description == SUBSTITUTION and isinstance(before, str) else []
        )
        places = [_definition(name, repository, outcome) for name in names]
        places = places or [(_field_in(snapshot.location, snapshot.body, path), snapshot.description)]
        steps += [Step(location, description, path, value) for location, description in places]
    return steps


def _traced(repository: Repository, outcome: Outcome, outcomes: dict[UnitId, Outcome]) -> Outcome:
    """With a unit that locates, in its ancestors' patches, the fields that its own file does not set."""
    unit = outcome.unit
    parent = outcomes.get(unit.parent) if unit.parent else None
    if parent is None or unit.manifest is None or unit.manifest not in parent.objects:
        return outcome
    history = cache(partial(_snapshots, repository, _traced(repository, parent, outcomes), unit.manifest))

    def inherited(path: FieldPath) -> Location | None:
        for earlier, later in reversed(list(pairwise(history()))):
            if later.description != SUBSTITUTION and value_at(earlier.body, path) != value_at(
                later.body, path
            ):
                return _field_in(later.location, later.body, path)
        return None

    return outcome._replace(unit=replace(unit, inherited=inherited))


def _snapshots(repository: Repository, outcome: Outcome, target: Manifest) -> list[_Snapshot]:
    history: dict[Manifest, list[_Snapshot]] = {}

    def observe(description: str, location: Location, manifests: Sequence[Manifest]) -> None:
        for manifest in manifests:
            loaded = manifest not in history and description.startswith("resource ")
            step = ("declared", manifest.origin) if loaded else (description, location)
            history.setdefault(manifest, []).append(_Snapshot(*step, settle(clone(manifest.body))))

    rendered = repository.observe(outcome.unit, observe)
    snapshots = history[rendered.objects[outcome.objects.index(target)]]
    pins = outcome.rendered.pins if outcome.rendered else ()
    if own := [pin for pin in pins if pin.target.use.manifest.id == target.id]:
        from gitops.images.uses import Slot, rewritten

        body = snapshots[-1].body
        writes: list[tuple[Slot, str]] = []
        for pin in own:
            rule = pin.target.rule
            writes += pin.target.use.writes(pin.image)
            name = f"image rule {path_text(rule.path)}" if rule else "the default image rule"
            snapshots.append(
                _Snapshot(name, (rule and rule.location) or target.origin, rewritten(body, writes))
            )
        snapshots.append(_Snapshot("the images' annotation", target.origin, target.body))
    return snapshots


def _of_field(snapshots: list[_Snapshot], field: str) -> Iterator[_Change]:
    before = ABSENT
    for snapshot in snapshots:
        path, after = look_up(snapshot.body, field)
        if after != before:
            yield _Change(snapshot, path, before, after)
        before = after


def _of_object(snapshots: list[_Snapshot]) -> Iterator[_Change]:
    earlier, *later = snapshots
    yield _Change(earlier, ("metadata", "name"), ABSENT, earlier.body["metadata"].get("name"))
    for snapshot in later:
        changes = _differences(_Change(snapshot, (), earlier.body, snapshot.body))
        # That sops's own notes leave the object says nothing about it.
        yield from (one for one in changes if (snapshot.description, one.path[0]) != ("sops", "sops"))
        earlier = snapshot


def _differences(change: _Change) -> Iterator[_Change]:
    snapshot, path, before, after = change
    old: Any = {} if before is ABSENT else before
    new: Any = {} if after is ABSENT else after
    if isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        old, new = dict(enumerate(before)), dict(enumerate(after))
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _differences(
                _Change(snapshot, (*path, key), old.get(key, ABSENT), new.get(key, ABSENT))
            )
    elif before != after:
        yield change


def _definition(name: str, repository: Repository, outcome: Outcome) -> tuple[Location, str]:
    """Where a variable gets its value."""
    unit = outcome.unit
    if unit.spec.post_build and name in unit.spec.post_build.substitute:
        return _in_spec(unit, "postBuild", "substitute", name), f"variable {name}"
    own = outcome.rendered.catalog if outcome.rendered else {}
    for source in reversed(unit.variable_sources):
        if (known := own.get(source) or repository.look_up(source)) and name in entries_of(known):
            field = "stringData" if name in mapping_at(known.manifest.body, "stringData") else "data"
            location = _field_in(known.manifest.origin, known.manifest.body, (field, name))
            return location, f"variable {name} of {source}"
    return _in_spec(unit, "postBuild"), f"variable {name}, which the repository does not set"


def _in_spec(unit: Unit, *path: str) -> Location:
    return unit.locate(*path) or Location(unit.path)


def _field_in(location: Location, body: Body, path: FieldPath) -> Location:
    """The line of the field, if `location` is that of an object or of a patch. Else `location` itself."""
    content, documents = _documents_in(location.file)
    written = documents.get(location.line)
    if not isinstance(written, dict) or "metadata" not in written:
        return location
    return field_location(location, content, list(_counterpart(path, body, written)))


@lru_cache(maxsize=16)
def _documents_in(file: str) -> tuple[bytes, dict[int | None, Any]]:
    """Its content, and its documents by their first lines. Nothing if it is from another source."""
    try:
        content = Path(file).read_bytes()
        return content, {line: value for value, line in read_documents(content, file)}
    except (OSError, GitopsError):
        return b"", {}


def _counterpart(path: FieldPath, node: Any, written: Any) -> Iterator[str | int]:
    """`path` within a patch, where a named item of a list can have another position."""
    for step in path:
        with suppress(LookupError, TypeError):  # a field that the step removed
            node = node[step]
        if isinstance(written, list) and isinstance(node, dict) and "name" in node:
            named = (
                at
                for at, item in enumerate(written)
                if isinstance(item, dict) and item.get("name") == node["name"]
            )
            step = next(named, step)
        yield step
        try:
            written = written[step]
        except (LookupError, TypeError):
            return


def _masked(value: Any, path: FieldPath, secrets: Redactor, *, is_secret: bool) -> Any:
    if isinstance(value, dict):
        return {key: _masked(item, (*path, key), secrets, is_secret=is_secret) for key, item in value.items()}
    if isinstance(value, list):
        return [_masked(item, path, secrets, is_secret=is_secret) for item in value]
    hidden = is_secret and path[:1] in (("data",), ("stringData",))
    hidden = hidden or CIPHERTEXT_MARK in str(value) or (isinstance(value, str) and secrets.finds(value))
    return MASK if hidden and value is not ABSENT else value
