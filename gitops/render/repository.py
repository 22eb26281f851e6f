"""One revision of a repository, as units that can be rendered."""

import copy
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from gitops.cluster.errors import UnreachableError
from gitops.kustomize import Observer
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import ObjectId
from gitops.manifest.redaction import Redactor
from gitops.manifest.tree import Tree
from gitops.render.cache import RenderCache
from gitops.render.discovery.roots import suggest_roots
from gitops.render.pipeline import Rendered
from gitops.render.renderer import Renderer
from gitops.render.root_unit import root_unit
from gitops.render.sources.generated import Generated
from gitops.render.sources.identity import Identity
from gitops.render.sources.known import Sources
from gitops.render.sources.resolver import Resolver, Source
from gitops.render.supply.catalog import Known
from gitops.render.supply.inputs import Inputs, MissingInputError
from gitops.render.supply.supplies import Supplies
from gitops.render.tenants.lockdown import default_account
from gitops.render.tenants.tenancy import Tenancy
from gitops.render.units.roster import Roster
from gitops.render.units.spec import SourceRef
from gitops.render.units.unit import SOURCE_GROUP, Unit, UnitId, implicit_root, normal_path

if TYPE_CHECKING:
    from gitops.images.digests import Logins


class Repository:
    """Render `root`, `accept` the result, and go on with the units that this returns.

    An unchanged unit comes back with the same `objects` list.
    """

    def __init__(self, tree: Tree, path: str, inputs: Inputs, *, cache: RenderCache | None = None) -> None:
        self._path = normal_path(path)
        self._inputs = inputs
        self._cache = cache or RenderCache()
        self._cache.begin()
        self._supplies = Supplies(inputs)
        self._sources = Sources(tree, inputs, Identity(tree, inputs), self._supplies, Generated())
        self._tenancy = Tenancy(inputs.authority)
        self._roster = Roster()
        self._first_look: Rendered | None = None
        self._default_account = ""

    @cached_property
    def root(self) -> Unit:
        """It has a `problem` when the root path does not build."""
        plain = implicit_root(self._path)
        try:
            self._first_look = self._renderer.first_look(plain)
            return root_unit(self._first_look, self._sources)
        except GitopsError as error:
            error.hint = error.hint or suggest_roots(self._sources.tree, self._path)
            return replace(plain, problem=error)

    def render(self, unit: Unit) -> Rendered:
        try:
            if unit.problem:
                raise unit.problem
            tenant = self._tenancy.tenant_of(unit)
            if unit.kubeconfig_secret:
                self._supplies.require_readable(unit.kubeconfig_secret, unit.declared_by)
            rendered = self._renderer.render(unit, tenant, self._first_look)
            if unit.spec.kube_config and (self._inputs.authority or self._inputs.as_a_sync):
                return replace(rendered, children=[])  # They are for whatever reconciles that cluster.
            if tenant and (rendered.children or any(held.group == SOURCE_GROUP for held in rendered.catalog)):
                return self._roster.vet(rendered, tenant, self._reserved)
            if name := self._default_account:
                named = [
                    one if one.account else one.amended(service_account_name=name)
                    for one in rendered.children
                ]
                return replace(rendered, children=named)
            return rendered
        except GitopsError as error:
            raise Redactor(unit.secret_values).clean_error(error.at(unit.origin)) from None

    def has_images_to_pin(self, rendered: Rendered) -> bool:
        return self._inputs.images.concerns(rendered)

    def pin(self, rendered: Rendered) -> Rendered:
        """With its images pinned. It is apart from `render`, as what a unit wants needs no registry."""
        if not self.has_images_to_pin(rendered):
            return rendered
        return self._inputs.images.pin(rendered, self._logins(rendered))

    def prefetch_images(self, units: Iterable[Rendered]) -> None:
        """Resolve side by side what `pin` is going to need."""
        wanted = []
        for rendered in filter(self.has_images_to_pin, units):
            with suppress(GitopsError):
                wanted.append((rendered, self._logins(rendered)))
        self._inputs.images.prefetch(wanted)

    def look_up(self, wanted: ObjectId) -> Known | None:
        """A variable source: as an accepted unit holds it, or else as the cluster does."""
        return self._supplies.look_up(wanted)

    def unknown_inputs(self, unit: Unit) -> list[ObjectId]:
        """The objects that the unit reads and no accepted unit holds. One that is not rendered yet might."""
        wanted = [*self._sources.needs(unit), *unit.variable_sources]
        if keys := self._inputs.keys:
            wanted += filter(None, [unit.key_secret or keys.default, unit.kubeconfig_secret])
        return [one for one in wanted if not self._supplies.holds(one, unit)]

    def accept(self, rendered: Rendered) -> list[Unit]:
        """Let the unit's objects serve as inputs to others, and return the units that it adds."""
        unit = rendered.unit
        self._supplies.add(unit, rendered.catalog, rendered.tenant)
        if rendered.tenant is None and unit.spec.kube_config is None:
            self._tenancy.learn(unit, rendered.objects)
        added = self._roster.enter(rendered)
        for child in added if self._inputs.fetcher else ():
            if not child.spec.suspend:
                Resolver(self._sources, child, child.account).prefetch()
        return added

    def fork(self) -> "Repository":
        """One in which to look ahead from the root: what it accepts does not count here."""
        other = copy.copy(self)
        other._supplies = self._supplies.fork()
        other._sources = self._sources._replace(supplies=other._supplies)
        other._tenancy = self._tenancy.fork()
        other._roster = Roster()
        return other

    def start_over(self) -> None:
        """Let `accept` return every unit once more. The inputs that are known stay known."""
        self._roster = Roster()

    def adopt(self, unit: Unit) -> None:
        """Treat the source of a unit that came from elsewhere as this repository."""
        self._sources.identity.own.add(unit.source)

    def relocate(self, unit: Unit, path: str) -> Unit:
        """The unit with a folder of this repository in place of its source and path."""
        moved = unit.amended(path=path, source_ref=SourceRef("Folder", path))
        self.adopt(moved)
        return moved

    @property
    def inputs(self) -> Inputs:
        return self._inputs

    def source_of(self, source: ObjectId, unit: Unit) -> Source:
        """A source that one of the unit's objects names, on the terms on which the unit gets its own."""
        return Resolver(self._sources, unit, self._tenancy.tenant_of(unit)).resolve(source)

    def observe(self, unit: Unit, observer: Observer) -> Rendered:
        """Render afresh, telling `observer` of each step."""
        return self._renderer.observe(unit, self._tenancy.tenant_of(unit), observer)

    def settle_default_account(self, earlier: str) -> str:
        """For units that name none. Only the server can say what it may do, so a preview has none."""
        root = self._first_look
        if not (self._inputs.authority and root and root.children):
            return earlier
        self._default_account = default_account(root.objects, self._supplies, earlier)
        return self._default_account

    @property
    def _renderer(self) -> Renderer:
        return Renderer(self._sources, self._cache)

    @cached_property
    def _reserved(self) -> set[UnitId | ObjectId]:
        """What the administrator declares, found by looking ahead, so that no tenant wins by being first."""
        if self.root.problem:
            return set()
        ahead, found, pending = self.fork(), {self.root.id}, [self.root]
        while pending:
            before, failed = len(found), []
            for unit in pending:
                try:
                    if ahead._tenancy.tenant_of(unit) is None:
                        children = ahead.accept(ahead.render(unit))
                        found.update(child.id for child in children)
                        pending += children
                except UnreachableError:
                    raise
                except GitopsError:
                    failed.append(unit)
            # One that failed may have lacked what a later one has supplied.
            pending = failed if len(found) > before or len(failed) < len(pending) else []
        return {*found, *ahead._supplies.trusted}

    def _logins(self, rendered: Rendered) -> "Logins":
        """As for a kubelet, a pull Secret that is missing is passed over: a unit may be about to make it."""
        if rendered.tenant:
            return None
        logins = []
        for secret in self._inputs.images.settings.pull_secrets:
            with suppress(MissingInputError):
                data = self._supplies.secret(secret, self.root, named_by=None)
                logins.append((f"{secret.namespace}/{secret.name}", tuple(sorted(data.items()))))
        return tuple(logins)
