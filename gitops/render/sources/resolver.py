"""Which tree a unit's `sourceRef` means."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import NamedTuple

from gitops.cluster.errors import UnreachableError
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import ObjectId, mapping_at
from gitops.manifest.tree import Tree
from gitops.manifest.typed import Record, decode
from gitops.render.fetching.assembled import AssembledTree, Mount
from gitops.render.fetching.order import KINDS, Artifact, Terms
from gitops.render.sources.generated import is_generator
from gitops.render.sources.ignore import IgnoringTree
from gitops.render.sources.ignore_patterns import Patterns
from gitops.render.sources.known import Sources, beside, pull_secrets_of
from gitops.render.supply.catalog import Known, spec_of
from gitops.render.supply.inputs import MissingInputError
from gitops.render.units.spec import LocalRef
from gitops.render.units.unit import Account, Unit, normal_path

MAX_INCLUDES = 100  # for one unit, at all depths


class ForeignSourceError(GitopsError):
    """The unit's files are in another repository, which is not at hand."""


class Source(NamedTuple):
    tree: Tree
    ignore: str = ""  # the source's `spec.ignore`
    revision: str = ""  # empty for the revision at hand


class _Include(Record, frozen=True):
    repository: LocalRef
    from_path: str = "."
    to_path: str = ""


class _Layout(Record, frozen=True):
    ignore: str = ""
    include: tuple[_Include, ...] = ()
    sparse_checkout: tuple[str, ...] = ()


class Resolver:
    """For one render of one unit. `tenant` is the account that the unit is confined to."""

    def __init__(self, sources: Sources, unit: Unit, tenant: Account | None) -> None:
        self._sources = sources
        self._inputs, self._supplies = sources.inputs, sources.supplies
        self._unit = unit
        self._tenant = tenant
        self._includes = 0

    def resolve(self, source: ObjectId) -> Source:
        for name in self._sources.declared_as(source, self._unit):
            known = self._declaration(name)
            if not known or not is_generator(known) or self._sources.is_at_hand(source):
                return self._laid_out(source, known)
            with _blamed_on(known):
                if made := self._sources.generated.make(known, source.name, partial(self._include, known)):
                    return Source(made.tree, "", made.revision)
        cause = f"no folder matches the pathPattern that would make the source {source}"
        raise GitopsError(cause, location=self._unit.locate("sourceRef"))

    def prefetch(self) -> None:
        """Start on the unit's source. Rendering meets any error again, and reports it."""
        source, fetcher = self._unit.source, self._inputs.fetcher
        is_declared = not self._sources.is_at_hand(source) and self._supplies.holds(source, self._unit)
        if fetcher and source.kind in KINDS and is_declared:
            with suppress(GitopsError):
                known = self._declaration(source)
                if known and not self._sources.identity.is_own(source, known):
                    fetcher.start(known.manifest, self._terms(known))

    def _include(self, outer: Known, source: ObjectId) -> Source:
        self._includes += 1
        if self._includes > MAX_INCLUDES:
            cause = f"what it includes has a cycle, or more than the limit of {MAX_INCLUDES} sources"
            raise GitopsError(cause, location=outer.manifest.origin, subject=str(outer.manifest.id))
        return self.resolve(source)

    def _laid_out(self, source: ObjectId, known: Known | None) -> Source:
        tree, revision = self._artifact(source, known)
        # Flux applies no `spec.ignore` to an OCI layer that it copies.
        if known is None or mapping_at(spec_of(known), "layerSelector").get("operation") == "copy":
            return Source(tree, "", revision)
        fields = {key: spec_of(known).get(key) for key in ("ignore", "include", "sparseCheckout")}
        layout = decode(fields, _Layout, lambda _: known.manifest.origin)
        if not layout.include and not layout.sparse_checkout:
            return Source(tree, layout.ignore, revision)
        mounts = [Mount(path, tree, path) for path in map(normal_path, layout.sparse_checkout or ["."])]
        for include in layout.include:
            other = source._replace(name=include.repository.name)
            try:
                part = self._include(known, other)
            except ForeignSourceError:
                if self._inputs.fetcher:
                    raise
                continue  # Offline, only the units that read its files fail.
            inner, outer = normal_path(include.from_path), normal_path(include.to_path or other.name)
            if part.tree.find(inner) is None:
                raise GitopsError(f"spec.include: {other} has no {inner}", location=known.manifest.origin)
            mounts.append(
                Mount(outer, IgnoringTree(part.tree, [Patterns.of_source(other, part.ignore)]), inner)
            )
        return Source(AssembledTree(tree, mounts), layout.ignore, revision)

    def _declaration(self, source: ObjectId) -> Known | None:
        unit, tenant = self._unit, self._tenant
        if self._sources.is_at_hand(source):
            return self._supplies.trusted.get(source)
        known = self._supplies.look_up(source, unit)
        if known and known.author and known.author != tenant:
            raise GitopsError(
                f"the source {source} was declared by the tenant {known.author.namespace}/"
                f"{known.author.name}, and serves only the units under that account",
                location=unit.locate("sourceRef"),
            )
        is_live = known and not self._supplies.holds(source, unit)
        if known and is_live and tenant and self._supplies.allows(tenant, "patch", source):
            return known._replace(author=tenant)
        return known

    def _artifact(self, source: ObjectId, known: Known | None) -> Artifact:
        if source in self._inputs.sources:
            return Artifact(self._inputs.sources[source])
        if self._sources.identity.is_own(source, known):
            return self._own(source, known)
        location = self._unit.locate("sourceRef")
        hint = f"name a checkout of it with --local-sources {source}=PATH"
        if source.kind == "ExternalArtifact":
            cause = f"no ArtifactGenerator in the repository makes the source {source}"
            raise ForeignSourceError(cause, location=location, hint=hint)
        if (fetcher := self._inputs.fetcher) is None:
            cause = f"the source {source} is not this repository"
            hint += ", or give --fetch-sources" if source.kind in KINDS else ""
            raise ForeignSourceError(cause, location=location, hint=hint)
        if source.kind not in KINDS:
            cause = f"a source of kind {source.kind} cannot be fetched; supported: {', '.join(KINDS)}"
            raise ForeignSourceError(cause, location=location, hint=hint)
        if known is None:
            raise MissingInputError(f"the source {source} does not exist", location=location)
        with _blamed_on(known):
            return fetcher.fetch(known.manifest, self._terms(known))

    def _own(self, source: ObjectId, declared: Known | None) -> Artifact:
        """A commit cannot drop the `verify` that would refuse it: the cluster's copy counts first."""
        fetcher = self._inputs.fetcher
        if fetcher is None or self._inputs.authority is None:
            return Artifact(self._sources.tree)
        live = self._supplies.live(source) if fetcher.followed else None
        copies = [one for one in (live, declared) if one]
        demanding = [one for one in copies if spec_of(one).get("verify")]
        if fetcher.followed:
            demanding += [one for one in copies[-1:] if spec_of(one).get("recurseSubmodules")]
        artifact = Artifact(self._sources.tree)
        for known in demanding:
            with _blamed_on(known):
                if fetcher.followed is None:
                    hint = "sync a signed commit with --url"
                    raise GitopsError("spec.verify asks for a signature, which a folder lacks", hint=hint)
                fetched = fetcher.fetch_own(known.manifest, self._terms(known), fetcher.followed)
                artifact = fetched if spec_of(known).get("recurseSubmodules") else artifact
        return artifact

    def _terms(self, known: Known) -> Terms:
        def secret(name: str) -> dict[str, bytes]:
            return self._supplies.secret(beside("Secret", source, name), self._unit, named_by=known.author)

        def pull_secrets(name: str) -> list[str]:
            wanted = beside("ServiceAccount", source, name)
            if (account := self._supplies.read(wanted, self._unit, named_by=known.author)) is None:
                raise MissingInputError(f"{wanted} does not exist")
            return [str(ref.get("name")) for ref in pull_secrets_of(account)]

        source = known.manifest.id
        return Terms(secret, known.author is not None, pull_secrets)


@contextmanager
def _blamed_on(known: Known) -> Iterator[None]:
    try:
        yield
    except UnreachableError:
        raise
    except GitopsError as error:
        raise known.secrets.clean_error(error.at(known.manifest.origin, str(known.manifest.id))) from None
