"""A unit's variables, gathered from `postBuild`."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import NamedTuple

from gitops.manifest.objects import Manifest, ObjectId, mapping_at
from gitops.manifest.redaction import MASK, Redactor
from gitops.manifest.yaml import source_text
from gitops.render.supply.catalog import Known
from gitops.render.supply.inputs import Inputs, MissingInputError
from gitops.render.units.unit import Unit
from gitops.sops.ciphertext import decoded
from gitops.substitute import Variables

Lookup = Callable[[ObjectId], Known | None]


class Offer(NamedTuple):
    """A variable source's values, and which of them are secret."""

    values: Mapping[str, str]
    secret: frozenset[str]


def gather(unit: Unit, lookup: Lookup, inputs: Inputs) -> tuple[Variables | None, list[ObjectId]]:
    """The variables, or None when nothing is to be substituted; and the sources that are out of reach."""
    post_build = unit.spec.post_build
    if post_build is None:
        return None, []
    values = dict(inputs.variables)
    secret: set[str] = set()
    absent: list[ObjectId] = []
    for index, source_id in enumerate(unit.variable_sources):
        if known := lookup(source_id):
            entries = offered_by(known)
            values |= entries.values
            secret = secret.difference(entries.values) | entries.secret
        elif inputs.cluster is None:
            absent.append(source_id)
        elif not post_build.substitute_from[index].optional and not inputs.variables:
            location = unit.locate("postBuild", "substituteFrom", index)
            raise MissingInputError(f"the variable source {source_id} does not exist", location=location)
    values |= post_build.substitute
    secret -= post_build.substitute.keys()
    handed_down = Redactor(unit.secret_values)
    secret |= {name for name, value in post_build.substitute.items() if handed_down.finds(value)}
    if not values and not absent and post_build.substitute_strategy != "Always":
        return None, []

    # A final newline is nearly always an accident of `|` or `echo`.
    values = {name: value.rstrip("\r\n") for name, value in values.items()}
    if not inputs.reveal:
        values |= dict.fromkeys(secret, inputs.stand_in)
    stand_ins = frozenset(name for name, value in values.items() if inputs.stand_in in value)
    return Variables(values, stand_ins, frozenset(secret), partial=bool(absent), strict=inputs.strict), absent


@lru_cache(maxsize=16)
def offered_by(known: Known) -> Offer:
    """Remembered, since nearly every unit reads the same few sources."""
    return Offer(entries_of(known), frozenset(secret_keys(known)))


def entries_of(known: Known) -> dict[str, str]:
    """The text of each key of a ConfigMap or a Secret."""
    body = known.manifest.body
    data = mapping_at(body, "data")
    if body.get("kind") == "Secret":
        data = {key: decoded(value) for key, value in data.items()} | mapping_at(body, "stringData")
    return {key: "" if value is None else source_text(value) for key, value in data.items()}


def secret_keys(known: Known) -> set[str]:
    """A plain ConfigMap has some too, when a secret was substituted or decrypted into it."""
    whole = known.encrypted or known.manifest.body.get("kind") == "Secret"
    return {key for key, value in entries_of(known).items() if whole or known.secrets.finds(value)}


def plain_secrets(objects: list[Manifest]) -> set[str]:
    """The values of Secrets, which a replacement may have copied. What objects are named after is public."""
    secrets = (Known(manifest) for manifest in objects if manifest.body["kind"] == "Secret")
    values = {value for known in secrets for value in entries_of(known).values() if MASK not in value}
    if not values:
        return values
    names = " ".join(f"{manifest.id.namespace} {manifest.id.name}" for manifest in objects)
    public = Redactor(values).found_in(names)
    return {value for value in values if value.strip() not in public}
