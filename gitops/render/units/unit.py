"""A unit is one Flux Kustomization: a path that is rendered, applied and pruned together."""

import posixpath
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import msgspec

from gitops.manifest.errors import GitopsError, Location
from gitops.manifest.objects import Body, FieldPath, Manifest, ObjectId, mapping_at
from gitops.manifest.typed import Record, decode
from gitops.manifest.yaml import find_line
from gitops.render.units.spec import SourceRef, Spec

KUSTOMIZE_GROUP = "kustomize.toolkit.fluxcd.io"
SOURCE_GROUP = "source.toolkit.fluxcd.io"
GENERATOR_GROUP = "source.extensions.fluxcd.io"
OWNER_NAME = f"{KUSTOMIZE_GROUP}/name"
OWNER_NAMESPACE = f"{KUSTOMIZE_GROUP}/namespace"

# What `flux bootstrap` calls the namespace, the root unit and the repository.
FLUX_SYSTEM = "flux-system"


class UnitId(NamedTuple):
    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"


class Account(NamedTuple):
    """A service account that a unit acts as."""

    namespace: str
    name: str

    def __str__(self) -> str:
        return f"system:serviceaccount:{self.namespace}:{self.name}"


@dataclass(frozen=True, slots=True)
class Unit:
    """Two units are equal when they render alike from the same inputs."""

    id: UnitId
    spec: Spec
    ancestors: tuple[UnitId, ...] = ()  # the root first
    # None for a root that no Kustomization describes.
    manifest: Manifest | None = field(default=None, compare=False)
    # The file that declares it, for line numbers.
    text: bytes = field(default=b"", compare=False, repr=False)
    # Secret text that its parent substituted into its spec.
    secret_values: frozenset[str] = field(default=frozenset(), repr=False)
    # The tenant whose unit declared it. Its spec is then the tenant's word, and not the administrator's.
    declared_by: Account | None = None
    # Set when the spec is invalid. Rendering raises it, so that this unit alone fails.
    problem: GitopsError | None = field(default=None, compare=False)
    # Finds where its parent set a field of the spec. That costs a render, so only `explain` supplies it.
    inherited: Callable[[FieldPath], Location | None] | None = field(default=None, compare=False)

    @property
    def parent(self) -> UnitId | None:
        return self.ancestors[-1] if self.ancestors else None

    @property
    def is_release(self) -> bool:
        """Whether it only stands for a HelmRelease, in a preview."""
        return self.manifest is not None and self.manifest.body["kind"] == "HelmRelease"

    @property
    def account(self) -> Account | None:
        name = self.spec.service_account_name
        return Account(self.id.namespace, name) if name else None

    @property
    def origin(self) -> Location | None:
        return self.manifest.origin if self.manifest else None

    @property
    def path(self) -> str:
        return normal_path(self.spec.path)

    @property
    def source(self) -> ObjectId:
        ref = self.spec.source_ref
        return ObjectId(SOURCE_GROUP, ref.kind, ref.namespace or self.id.namespace, ref.name)

    @property
    def dependencies(self) -> list[UnitId]:
        return [UnitId(need.namespace or self.id.namespace, need.name) for need in self.spec.depends_on]

    @property
    def variable_sources(self) -> list[ObjectId]:
        sources = self.spec.post_build.substitute_from if self.spec.post_build else ()
        return [ObjectId("", source.kind, self.id.namespace, source.name) for source in sources]

    @property
    def key_secret(self) -> ObjectId | None:
        ref = self.spec.decryption.secret_ref if self.spec.decryption else None
        return ObjectId("", "Secret", self.id.namespace, ref.name) if ref else None

    @property
    def kubeconfig_secret(self) -> ObjectId | None:
        ref = self.spec.kube_config.secret_ref if self.spec.kube_config else None
        return ObjectId("", "Secret", self.id.namespace, ref.name) if ref else None

    def amended(self, **fields: object) -> "Unit":
        """With other values for these fields of its spec."""
        return replace(self, spec=msgspec.structs.replace(self.spec, **fields))

    def locate(self, *path: str | int) -> Location | None:
        """Where a field of the spec was written."""
        if self.inherited and (location := self.inherited(("spec", *path))):
            return location
        return self.origin and field_location(self.origin, self.text, ("spec", *path))


class _Declaration(Record, frozen=True):
    spec: Spec


def is_unit(body: Body) -> bool:
    return body.get("kind") == "Kustomization" and str(body.get("apiVersion")).startswith(
        f"{KUSTOMIZE_GROUP}/"
    )


def normal_path(path: str) -> str:
    """Flux reads `/apps`, `./apps/` and `apps` alike, from the root of the source."""
    return posixpath.normpath(path.lstrip("/"))


def field_location(
    origin: Location, text: bytes, path: Sequence[str | int], rendered: object = None
) -> Location:
    """The line of a field, in the document at `origin` of the file that holds `text`."""
    if not text or origin.line is None:
        return origin
    return Location(origin.file, find_line(text, path, document_line=origin.line, rendered=rendered))


def implicit_root(path: str, name: str = FLUX_SYSTEM) -> Unit:
    return Unit(UnitId(FLUX_SYSTEM, name), Spec(SourceRef("GitRepository", FLUX_SYSTEM), path=path))


def declared_unit(manifest: Manifest, text: bytes, *, namespace: str, ancestors: tuple[UnitId, ...]) -> Unit:
    """The unit that a Flux Kustomization describes. `namespace` applies when it names none."""
    unit_id = UnitId(manifest.id.namespace or namespace, manifest.id.name)
    try:
        fields = {"spec": mapping_at(manifest.body, "spec")}
        spec = decode(fields, _Declaration, lambda path: field_location(manifest.origin, text, path)).spec
    except GitopsError as error:
        return Unit(unit_id, Spec(SourceRef("", "")), ancestors, manifest, text, problem=error)
    return Unit(unit_id, spec, ancestors, manifest, text)
