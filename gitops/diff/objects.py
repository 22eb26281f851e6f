"""How whole objects differ."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, NamedTuple

from gitops.diff.fields import FieldChange, field_changes, same
from gitops.diff.json_patch import Operation, json_patch
from gitops.diff.veil import Hidden, Veil, holds_mask, shown, without_former_names
from gitops.manifest.objects import ABSENT, Body, ObjectId, namesakes_in, without_hash
from gitops.manifest.redaction import REDACTED


class Verdict(StrEnum):
    CREATED = "created"
    CHANGED = "changed"
    DELETED = "deleted"
    NOT_COMPARED = "not compared"


class Pair(NamedTuple):
    """The two versions of an object; None where it does not exist."""

    id: ObjectId
    unit: str
    before: Body | None
    after: Body | None
    veil: Veil = Veil()
    note: str = ""


@dataclass(frozen=True)
class Difference:
    """Holds nothing secret. `unknown` names the fields that could not be compared."""

    id: ObjectId
    unit: str
    verdict: Verdict
    note: str = ""
    changes: list[FieldChange] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    patch: list[Operation] = field(default_factory=list)
    body: Body | None = None  # of a created object
    namesakes: frozenset[str] = frozenset()  # kinds that need their group to be told apart


def told_apart(found: Iterable[Difference], others: Iterable[ObjectId]) -> list[Difference]:
    """`others` are the objects around them, changed or not."""
    found = list(found)
    namesakes = namesakes_in([*others, *(one.id for one in found)])
    return [replace(one, namesakes=namesakes) if one.id.kind in namesakes else one for one in found]


def not_compared(pair: Pair, why: str) -> Difference:
    return Difference(_shown_id(pair), pair.unit, Verdict.NOT_COMPARED, why)


def differences(pairs: Iterable[Pair], *, uncertain_names: Set[str] = frozenset()) -> list[Difference]:
    """`uncertain_names` end in the hash of something that could not be decrypted."""
    return [found for pair in _with_renames(pairs) if (found := _difference(pair, uncertain_names))]


def _with_renames(pairs: Iterable[Pair]) -> Iterator[Pair]:
    """A generated object whose hash has changed is one changed object, not one created and one deleted."""
    pairs = list(pairs)
    by_stem: dict[tuple[str, ObjectId], list[Pair]] = defaultdict(list)
    for pair in pairs:
        stem = without_hash(pair.id.name)
        if stem != pair.id.name and (pair.before is None or pair.after is None):
            by_stem[pair.unit, pair.id._replace(name=stem)].append(pair)
    joined: dict[int, Pair | None] = {}
    for group in by_stem.values():
        old, new = [one for one in group if one.before], [one for one in group if one.after]
        if len(old) == len(new) == 1:
            veil = new[0].veil._replace(hides_old=old[0].veil.hides_old)
            joined |= {id(old[0]): None, id(new[0]): new[0]._replace(before=old[0].before, veil=veil)}
    return (kept for pair in pairs if (kept := joined.get(id(pair), pair)))


def _difference(pair: Pair, uncertain_names: Set[str]) -> Difference | None:
    if pair.after is None:
        return Difference(_shown_id(pair), pair.unit, Verdict.DELETED, pair.note)
    if pair.before is None:
        body = shown(pair.veil.over(pair.after))
        return Difference(_shown_id(pair), pair.unit, Verdict.CREATED, pair.note, body=body)
    if same(pair.before, pair.after):
        return None
    before, after = pair.veil.over(pair.before), pair.veil.over(pair.after)
    if pair.veil.hides_old and after.get("kind") != "Secret":
        before = without_former_names(before, after)
    changes, unknown = [], []
    for change in field_changes(before, after, hides_old=pair.veil.hides_old):
        if change.is_certain and not _is_rehash(change, uncertain_names):
            changes.append(_shown_change(change, hides_old=pair.veil.hides_old))
        else:
            unknown.append(change.path)
    if not changes:
        why = "it depends on encrypted values"
        return (
            Difference(_shown_id(pair), pair.unit, Verdict.NOT_COMPARED, why, unknown=unknown)
            if unknown
            else None
        )
    patch = [step for step in json_patch(before, after) if not _is_among(step.get("value"), uncertain_names)]
    return Difference(_shown_id(pair), pair.unit, Verdict.CHANGED, pair.note, changes, unknown, patch)


def _is_rehash(change: FieldChange, uncertain_names: Set[str]) -> bool:
    if not isinstance(change.before, str) or not _is_among(change.after, uncertain_names):
        return False
    return without_hash(change.before) == without_hash(change.after)


def _is_among(value: Any, names: Set[str]) -> bool:
    return isinstance(value, str) and value in names


def _shown_change(change: FieldChange, *, hides_old: bool) -> FieldChange:
    """A value that takes a secret's place is likely to be one too, and so is one that a secret replaces."""
    path, before, after = change
    if not hides_old and _differ_in_the_open(before, after):
        return FieldChange(path, shown(before), shown(after))
    secret = isinstance(before, Hidden) or isinstance(after, Hidden)

    def show(value: Any, *, hidden: bool) -> Any:
        return value if value is ABSENT else shown(Hidden(value) if hidden else value)

    newly_encrypted = holds_mask(after) and not holds_mask(before)
    return FieldChange(
        path, show(before, hidden=secret or hides_old or newly_encrypted), show(after, hidden=secret)
    )


def _differ_in_the_open(before: Any, after: Any) -> bool:
    """Whether both are files that hold a secret, and the lines that do are alike."""
    if not isinstance(before, Hidden) or not isinstance(after, Hidden) or before.shown == after.shown:
        return False
    old, new = ([line for line in side.shown.splitlines() if REDACTED in line] for side in (before, after))
    return old == new


def _shown_id(pair: Pair) -> ObjectId:
    clean = pair.veil.secrets.clean
    return ObjectId(*(shown(clean(part)) for part in pair.id))
