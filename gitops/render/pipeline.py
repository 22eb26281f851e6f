"""The steps that turn one unit into objects."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from gitops import kustomize, substitute
from gitops.manifest.errors import GitopsError, Location
from gitops.manifest.kbld import is_image_config
from gitops.manifest.limits import MAX_UNIT_DEPTH
from gitops.manifest.objects import Body, Manifest, ObjectId, mapping_at
from gitops.manifest.redaction import MASK, Redactor, words_around
from gitops.manifest.yaml import texts_in
from gitops.render.recording import RecordingTree
from gitops.render.sources.ignore import IgnoringTree
from gitops.render.sources.ignore_patterns import Patterns
from gitops.render.steps.overlay import overlay
from gitops.render.steps.self_reference import as_applied_by_itself
from gitops.render.steps.variables import Lookup, gather
from gitops.render.supply.catalog import Catalog, Known, catalog_of
from gitops.render.supply.inputs import Inputs
from gitops.render.units.unit import (
    KUSTOMIZE_GROUP,
    OWNER_NAME,
    OWNER_NAMESPACE,
    Account,
    Unit,
    declared_unit,
    field_location,
    is_unit,
)
from gitops.sops import masking

if TYPE_CHECKING:
    from gitops.images.pins import Pin
    from gitops.sops.decryption import Decryptor

SUBSTITUTION = "substitution"


@dataclass(frozen=True, slots=True)
class Rendered:
    """A unit's objects, Flux's own among them. They may be cached: copy one before you change it."""

    unit: Unit
    objects: list[Manifest]
    children: list[Unit]
    # Objects that hold a stand-in, or text that only a cluster could fill in. Never fit to be applied.
    masked: frozenset[Manifest]
    # Text that came from a Secret, and must not show in any message.
    secret_values: frozenset[str]
    warnings: list[str]
    catalog: Catalog
    tenant: Account | None = None  # Its content gets nothing that this account could not.
    revision: str = ""  # of its source, unless that is the revision at hand
    # kbld's documents, which are rules for `Repository.pin` and no objects.
    image_configs: Sequence[Manifest] = ()
    pins: "Sequence[Pin]" = ()
    locate: Callable[[Manifest, Sequence[str | int]], Location] = lambda manifest, _: manifest.origin
    stand_in: str = MASK


def render(
    unit: Unit,
    tree: RecordingTree,
    ignore: list[Patterns],
    lookup: Lookup,
    inputs: Inputs,
    *,
    feeds_itself: bool,
) -> Rendered:
    """Turn one unit into the objects that the cluster should hold.

    With `feeds_itself`, its own ConfigMaps and Secrets count as its variable sources.
    """

    def locate(manifest: Manifest, path: Sequence[str | int]) -> Location:
        return field_location(manifest.origin, tree.content_of(manifest.origin.file), path, manifest.body)

    def observe(description: str, field: str | None = None) -> None:
        if inputs.observer:
            place = unit.locate(field) if field else unit.origin
            inputs.observer(description, place or Location(tree.label(unit.path)), objects)

    decryptor = _decryptor(inputs)
    try:
        objects = _build(unit, IgnoringTree(tree, ignore), inputs, decryptor)
        decrypted = decryptor.objects(objects) if decryptor else set()
    except GitopsError as error:
        raise Redactor(decryptor.values if decryptor else ()).clean_error(error) from None
    masked = masking.mask(objects, masking.tagged_mask if inputs.tag_masks else lambda _: inputs.stand_in)
    observe("sops", "decryption")

    secrets = unit.secret_values.union(_affixed_names(unit, objects), decryptor.values if decryptor else ())
    redactor = Redactor(secrets)
    own = catalog_of(objects, decrypted, masked, redactor) if unit.spec.post_build and feeds_itself else {}

    def look_up(source: ObjectId) -> Known | None:
        return own.get(source) or lookup(source)

    applied = as_applied_by_itself(unit, objects, look_up, inputs, locate)
    secrets |= applied.secret_values
    variables, absent = gather(applied, look_up, inputs)
    expansion = (
        substitute.expand(objects, variables, locate, redactor) if variables else substitute.Expansion()
    )
    image_configs = [manifest for manifest in objects if is_image_config(manifest.body)]
    if image_configs:
        objects = [manifest for manifest in objects if not is_image_config(manifest.body)]
    observe(SUBSTITUTION, "postBuild")

    if common := unit.spec.common_metadata:
        _add_metadata(objects, labels=common.labels, annotations=common.annotations)
        observe("commonMetadata", "commonMetadata")
    # These come last: pruning relies on them, so nothing may overwrite them.
    _add_metadata(objects, labels={OWNER_NAME: unit.id.name, OWNER_NAMESPACE: unit.id.namespace})
    observe("owner labels")

    secrets |= expansion.secret_values
    redactor = Redactor(secrets)
    return Rendered(
        unit,
        objects,
        children=[_handed_down(child, redactor) for child in _children(unit, objects, tree)],
        masked=frozenset(masked | expansion.approximate),
        secret_values=secrets,
        warnings=_warnings(expansion.unresolved, absent),
        catalog=catalog_of(objects, decrypted, masked, redactor),
        image_configs=image_configs,
        locate=locate,
        stand_in=inputs.stand_in,
    )


def _decryptor(inputs: Inputs) -> "Decryptor | None":
    if inputs.sops is None:
        return None
    from gitops.sops.decryption import Decryptor

    return Decryptor(inputs.sops)


def _build(unit: Unit, tree: IgnoringTree, inputs: Inputs, decryptor: "Decryptor | None") -> list[Manifest]:
    nameless: list[Manifest] = []

    def set_aside(document: Body, origin: Location) -> bool:
        if taken := is_image_config(document):
            document |= {"metadata": {}, "kind": document.get("kind")}
            nameless.append(Manifest(document, origin))
        return taken

    options = kustomize.Options(
        restrict_loads=False,
        order="fifo",
        remote=inputs.remote,
        observer=inputs.observer,
        unseal=decryptor.file if decryptor else None,
        set_aside=set_aside,
        labels_as_text=True,
    )
    return kustomize.build(tree, unit.path, options, kustomization=overlay(unit, tree)) + nameless


def _add_metadata(objects: list[Manifest], **maps: dict[str, str]) -> None:
    for manifest in objects:
        metadata = manifest.body["metadata"] = mapping_at(manifest.body, "metadata")
        for name, pairs in maps.items():
            if pairs:
                metadata[name] = mapping_at(metadata, name) | pairs


def _children(unit: Unit, objects: list[Manifest], tree: RecordingTree) -> list[Unit]:
    for found in objects:
        if str(found.body.get("apiVersion")).startswith(f"{KUSTOMIZE_GROUP}/") and not is_unit(found.body):
            cause = f"{KUSTOMIZE_GROUP} has no kind {found.body.get('kind')!r}"
            raise GitopsError(cause, location=found.origin, hint="did you mean 'Kustomization'?")
    ancestors = (*unit.ancestors, unit.id)
    children = [
        declared_unit(
            found, tree.content_of(found.origin.file), namespace=unit.id.namespace, ancestors=ancestors
        )
        for found in objects
        if is_unit(found.body)
    ]
    if children and len(ancestors) > MAX_UNIT_DEPTH:
        raise GitopsError(f"Kustomizations are nested more than {MAX_UNIT_DEPTH} deep", location=unit.origin)
    return children


def _handed_down(child: Unit, secrets: Redactor) -> Unit:
    """A secret that was substituted into a child's spec stays one in all that the child renders."""
    if not secrets or not child.manifest:
        return child
    written = [child.id.namespace, child.id.name, *texts_in(child.manifest.body.get("spec"))]
    return replace(child, secret_values=frozenset().union(*map(secrets.found_in, written)))


def _affixed_names(unit: Unit, objects: list[Manifest]) -> set[str]:
    """A short secret in a prefix or a suffix becomes part of longer words."""
    affixes = f"{unit.spec.name_prefix} {unit.spec.name_suffix}"
    values = [value for value in unit.secret_values if value in affixes]
    return words_around(values, " ".join(manifest.id.name for manifest in objects)) if values else set()


def _warnings(unresolved: set[str], absent: list[ObjectId]) -> list[str]:
    if not unresolved:
        return []
    sources = ", ".join(map(str, absent))
    names = ", ".join(sorted(unresolved))
    return [
        f"the repository does not hold {sources}, so these keep their default or stay as written: {names}"
    ]
