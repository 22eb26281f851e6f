"""Which tree a unit's `sourceRef` means."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from gitops.cluster.errors import UnreachableError
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Body, ObjectId, mapping_at
from gitops.manifest.tree import Tree
from gitops.manifest.typed import Record, decode
from gitops.render.fetching.assembled import AssembledTree, Mount
from gitops.render.fetching.order import KINDS, Artifact, Terms
from gitops.render.sources.generated import Generated, is_generator, templates_for
from gitops.render.sources.identity import Identity
from gitops.render.sources.ignore import IgnoringTree, Patterns
from gitops.render.supply.catalog import Known
from gitops.render.supply.inputs import Inputs, MissingInputError
from gitops.render.supply.supplies import Supplies
from gitops.render.units.spec import LocalRef
from gitops.render.units.unit import Account, Unit, normal_path

MAX_INCLUDES = 100  # for one unit, at all depths

_SECRET_FIELDS = (("secretRef",), ("certSecretRef",), ("verify", "secretRef"))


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


class Sources(NamedTuple):
    tree: Tree
    inputs: Inputs
    identity: Identity
    supplies: Supplies
    generated: Generated

    def of(self, unit: Unit, tenant: Account | None) -> Source:
        return self._assemble(unit.source, unit, tenant, included=[])

    def knows(self, source: ObjectId) -> bool:
        return source in self.identity.own or source in self.inputs.sources

    def needs(self, unit: Unit) -> list[ObjectId]:
        """The unit's source, and what that names in turn, as far as it is known yet."""
        needs = []
        for source in self._reached_from(unit):
            needs.append(source)
            if self.inputs.fetcher and self.supplies.holds(source, unit):
                needs += self._named_by(source, unit)
        return [one for one in needs if not self.knows(one)]

    def prefetch(self, unit: Unit, tenant: Account | None) -> None:
        """Start on the unit's source. Rendering meets any error again, and reports it."""
        source, fetcher = unit.source, self.inputs.fetcher
        if fetcher and source.kind in KINDS and not self.knows(source) and self.supplies.holds(source, unit):
            with suppress(GitopsError):
                known = self._declaration(source, unit, tenant)
                if known and not self.identity.is_own(source, known):
                    fetcher.start(known.manifest, self._terms(known, unit))

    def _reached_from(self, unit: Unit) -> list[ObjectId]:
        """The unit's source, and those of the generators behind it, unless they are at hand."""
        reached, pending = [], [unit.source]
        seen = set(pending)
        for source in pending:
            for name in [] if self.knows(source) else self._declared_as(source, unit):
                reached.append(name)
                known = self.supplies.look_up(name, unit) if self.supplies.holds(name, unit) else None
                if known and is_generator(known):
                    with suppress(GitopsError):
                        inputs = self.generated.generator(known).sources.values()
                        pending += [one for one in inputs if one not in seen]
                        seen.update(inputs)
        return reached

    def _named_by(self, source: ObjectId, unit: Unit) -> list[ObjectId]:
        spec = _spec(self.supplies.look_up(source, unit))
        secrets = [mapping_at(spec, *path) for path in _SECRET_FIELDS]
        if source.kind == "OCIRepository" and (name := spec.get("serviceAccountName")):
            if not self.supplies.holds(account := _core_id("ServiceAccount", source, str(name)), unit):
                return [account]
            secrets += _pull_secrets(self.supplies.look_up(account, unit))
        includes = spec["include"] if isinstance(spec.get("include"), list) else []
        return [
            *(_core_id("Secret", source, str(ref.get("name"))) for ref in secrets if ref),
            *(source._replace(name=str(mapping_at(one, "repository").get("name"))) for one in includes),
        ]

    def _declared_as(self, source: ObjectId, unit: Unit) -> list[ObjectId]:
        """Its own name, or else those with placeholders that may stand for it: the administrator's first."""
        if source.kind != "ExternalArtifact" or self.knows(source) or self.supplies.holds(source, unit):
            return [source]
        held = [
            one for one in templates_for(source, self.supplies.templates) if self.supplies.holds(one, unit)
        ]
        return sorted(held, key=lambda one: one not in self.supplies.trusted) or [source]

    def _assemble(
        self, source: ObjectId, unit: Unit, tenant: Account | None, included: list[ObjectId]
    ) -> Source:
        def assemble(other: ObjectId) -> Source:
            included.append(other)
            if len(included) > MAX_INCLUDES:
                cause = f"its sources have a cycle, or more than the limit of {MAX_INCLUDES} entries"
                raise GitopsError(cause)
            return self._assemble(other, unit, tenant, included)

        for name in self._declared_as(source, unit):
            known = self._declaration(name, unit, tenant)
            if not known or not is_generator(known) or self.knows(source):
                return self._laid_out(source, known, unit, tenant, included)
            with _blamed_on(known):
                if made := self.generated.make(known, source.name, assemble):
                    return Source(made.tree, "", made.revision)
        cause = f"no folder matches the pathPattern that would make the source {source}"
        raise GitopsError(cause, location=unit.locate("sourceRef"))

    def _laid_out(
        self,
        source: ObjectId,
        known: Known | None,
        unit: Unit,
        tenant: Account | None,
        included: list[ObjectId],
    ) -> Source:
        tree, revision = self._artifact(source, known, unit)
        # A layer that is copied is served as it is.
        if known is None or mapping_at(_spec(known), "layerSelector").get("operation") == "copy":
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
        if source.kind == "ExternalArtifact":
            cause = f"no ArtifactGenerator in the repository makes the source {source}"
            raise ForeignSourceError(cause, location=location, hint=hint)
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
            return self.supplies.secret(_core_id("Secret", source, name), unit, named_by=known.author)

        def pull_secrets(name: str) -> list[str]:
            wanted = _core_id("ServiceAccount", source, name)
            if (account := self.supplies.read(wanted, unit, named_by=known.author)) is None:
                raise MissingInputError(f"{wanted} does not exist")
            return [str(ref.get("name")) for ref in _pull_secrets(account)]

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


def _spec(known: Known | None) -> Body:
    return mapping_at(known.manifest.body, "spec") if known else {}


def _pull_secrets(account: Known | None) -> list[Body]:
    listed = account.manifest.body.get("imagePullSecrets") if account else None
    return [mapping_at(ref) for ref in listed] if isinstance(listed, list) else []


def _core_id(kind: str, source: ObjectId, name: str) -> ObjectId:
    return ObjectId("", kind, source.namespace, name)
