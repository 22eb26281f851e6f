"""Which tree a unit's `sourceRef` means."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from gitops.cluster.errors import UnreachableError
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Body, ObjectId, mapping_at
from gitops.manifest.tree import Tree
from gitops.manifest.typed import Record, decode
from gitops.render.catalog import Known
from gitops.render.fetching.assembled import AssembledTree, Mount
from gitops.render.fetching.order import KINDS, Artifact, Terms
from gitops.render.identity import Identity
from gitops.render.ignore import IgnoringTree, Patterns
from gitops.render.inputs import Inputs, MissingInputError
from gitops.render.spec import LocalRef
from gitops.render.supplies import Supplies
from gitops.render.unit import Account, Unit, normal_path

MAX_INCLUDES = 100  # for one unit, at all depths


class ForeignSourceError(GitopsError):
    """The unit's files are in another repository, which is not at hand."""


class Source(NamedTuple):
    tree: Tree
    ignore: str = ""  # the GitRepository's `spec.ignore`
    revision: str = ""  # empty for the revision at hand


class _Include(Record, frozen=True):
    repository: LocalRef
    from_path: str = "."
    to_path: str = ""


class _Layout(Record, frozen=True):
    ignore: str = ""
    include: tuple[_Include, ...] = ()
    sparse_checkout: tuple[str, ...] = ()


class Sources(NamedTuple):
    tree: Tree
    inputs: Inputs
    identity: Identity
    supplies: Supplies

    def of(self, unit: Unit, tenant: Account | None) -> Source:
        return self._assemble(unit.source, unit, tenant, included=[])

    def knows(self, source: ObjectId) -> bool:
        return source in self.identity.own or source in self.inputs.sources

    def needs(self, unit: Unit) -> list[ObjectId]:
        """The unit's source, and what that names in turn, as far as it is known yet."""
        source = unit.source
        needs = [] if self.knows(source) else [source]
        if self.inputs.fetcher and needs and self.supplies.holds(source, unit):
            spec = _spec(self.supplies.look_up(source, unit))
            secrets = (mapping_at(spec, "secretRef"), mapping_at(spec, "verify", "secretRef"))
            needs += [_secret_id(source, str(ref.get("name"))) for ref in secrets if ref]
            includes = spec["include"] if isinstance(spec.get("include"), list) else []
            named = (source._replace(name=str(mapping_at(one, "repository").get("name"))) for one in includes)
            needs += [other for other in named if not self.knows(other)]
        return needs

    def prefetch(self, unit: Unit, tenant: Account | None) -> None:
        """Start on the unit's source. Rendering meets any error again, and reports it."""
        source, fetcher = unit.source, self.inputs.fetcher
        if fetcher and source.kind in KINDS and not self.knows(source) and self.supplies.holds(source, unit):
            with suppress(GitopsError):
                known = self._declaration(source, unit, tenant)
                if known and not self.identity.is_own(source, known):
                    fetcher.start(known.manifest, self._terms(known, unit))

    def _assemble(
        self, source: ObjectId, unit: Unit, tenant: Account | None, included: list[ObjectId]
    ) -> Source:
        known = self._declaration(source, unit, tenant)
        tree, revision = self._artifact(source, known, unit)
        if known is None:
            return Source(tree, "", revision)
        fields = {key: _spec(known).get(key) for key in ("ignore", "include", "sparseCheckout")}
        layout = decode(fields, _Layout, lambda _: known.manifest.origin)
        if not layout.include and not layout.sparse_checkout:
            return Source(tree, layout.ignore, revision)
        mounts = [Mount(path, tree, path) for path in map(normal_path, layout.sparse_checkout or ["."])]
        for include in layout.include:
            other = source._replace(name=include.repository.name)
            included.append(other)
            if len(included) > MAX_INCLUDES:
                cause = f"spec.include has a cycle, or more than the limit of {MAX_INCLUDES} entries"
                raise GitopsError(cause, location=known.manifest.origin, subject=str(source))
            try:
                part = self._assemble(other, unit, tenant, included)
            except ForeignSourceError:
                if self.inputs.fetcher:
                    raise
                continue  # Offline, only the units that read its files fail.
            patterns = [Patterns(part.ignore, ".", f"spec.ignore of {other}")] if part.ignore else []
            inner, outer = normal_path(include.from_path), normal_path(include.to_path or other.name)
            if part.tree.find(inner) is None:
                raise GitopsError(f"spec.include: {other} has no {inner}", location=known.manifest.origin)
            mounts.append(Mount(outer, IgnoringTree(part.tree, patterns), inner))
        return Source(AssembledTree(tree, mounts), layout.ignore, revision)

    def _declaration(self, source: ObjectId, unit: Unit, tenant: Account | None) -> Known | None:
        if self.knows(source):
            return self.supplies.trusted.get(source)
        known = self.supplies.look_up(source, unit)
        if known and known.author and known.author != tenant:
            raise GitopsError(
                f"the source {source} was declared by the tenant {known.author.namespace}/"
                f"{known.author.name}, and serves only the units under that account",
                location=unit.locate("sourceRef"),
            )
        is_live = known and not self.supplies.holds(source, unit)
        if known and is_live and tenant and self.supplies.allows(tenant, "patch", source):
            return known._replace(author=tenant)
        return known

    def _artifact(self, source: ObjectId, known: Known | None, unit: Unit) -> Artifact:
        if source in self.inputs.sources:
            return Artifact(self.inputs.sources[source])
        if self.identity.is_own(source, known):
            return self._own(source, known, unit)
        location = unit.locate("sourceRef")
        hint = f"name a checkout of it with --local-sources {source}=PATH"
        if (fetcher := self.inputs.fetcher) is None:
            cause = f"the source {source} is not this repository"
            hint += ", or give --fetch-sources" if source.kind in KINDS else ""
            raise ForeignSourceError(cause, location=location, hint=hint)
        if source.kind not in KINDS:
            cause = f"a source of kind {source.kind} cannot be fetched; supported: {', '.join(KINDS)}"
            raise ForeignSourceError(cause, location=location, hint=hint)
        if known is None:
            raise MissingInputError(f"the source {source} does not exist", location=location)
        with _blamed_on(known):
            return fetcher.fetch(known.manifest, self._terms(known, unit))

    def _own(self, source: ObjectId, declared: Known | None, unit: Unit) -> Artifact:
        """A commit cannot drop the `verify` that would refuse it: the cluster's copy counts first."""
        fetcher = self.inputs.fetcher
        if fetcher is None or self.inputs.authority is None:
            return Artifact(self.tree)
        live = self.supplies.live(source) if fetcher.followed else None
        copies = [one for one in (live, declared) if one]
        demanding = [one for one in copies if _spec(one).get("verify")]
        if fetcher.followed:
            demanding += [one for one in copies[-1:] if _spec(one).get("recurseSubmodules")]
        artifact = Artifact(self.tree)
        for known in demanding:
            with _blamed_on(known):
                if fetcher.followed is None:
                    hint = "sync a signed commit with --url"
                    raise GitopsError("spec.verify asks for a signature, which a folder lacks", hint=hint)
                fetched = fetcher.fetch_own(known.manifest, self._terms(known, unit), fetcher.followed)
                artifact = fetched if _spec(known).get("recurseSubmodules") else artifact
        return artifact

    def _terms(self, known: Known, unit: Unit) -> Terms:
        def secret(name: str) -> dict[str, bytes]:
            return self.supplies.secret(_secret_id(known.manifest.id, name), unit, named_by=known.author)

        return Terms(secret, confined=known.author is not None)


@contextmanager
def _blamed_on(known: Known) -> Iterator[None]:
    try:
        yield
    except UnreachableError:
        raise
    except GitopsError as error:
        raise known.secrets.clean_error(error.at(known.manifest.origin, str(known.manifest.id))) from None


def _spec(known: Known | None) -> Body:
    return mapping_at(known.manifest.body, "spec") if known else {}


def _secret_id(source: ObjectId, name: str) -> ObjectId:
    return ObjectId("", "Secret", source.namespace, name)
