"""One revision of a repository, as units that can be rendered."""

import copy
import posixpath
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import msgspec

from gitops.cluster.errors import UnreachableError
from gitops.kustomize import Observer
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import ObjectId
from gitops.manifest.redaction import Redactor
from gitops.manifest.tree import Tree
from gitops.render import pipeline
from gitops.render.cache import Cached, Entries, Setting, entries
from gitops.render.cache import RenderCache as RenderCache
from gitops.render.discovery.roots import suggest_roots
from gitops.render.pipeline import Rendered
from gitops.render.recording import RecordingRemote, RecordingTree
from gitops.render.sources.generated import Generated
from gitops.render.sources.identity import BOOTSTRAPPED, Identity
from gitops.render.sources.ignore import Patterns
from gitops.render.sources.resolver import Source, Sources
from gitops.render.supply.catalog import Known
from gitops.render.supply.inputs import Inputs, MissingInputError
from gitops.render.supply.supplies import Supplies, secret_data
from gitops.render.tenants.lockdown import default_account
from gitops.render.tenants.tenancy import NO_REMOTE_BASES, Tenancy, made_administrators
from gitops.render.units.roster import Roster
from gitops.render.units.spec import SourceRef
from gitops.render.units.unit import SOURCE_GROUP, Account, Unit, UnitId, implicit_root

if TYPE_CHECKING:
    from gitops.images.digests import Logins
    from gitops.render.supply.keys import Keys
    from gitops.sops.program import Sops


class Repository:
    """Render `root`, `accept` the result, and go on with the units that this returns.

    An unchanged unit comes back with the same `objects` list.
    """

    def __init__(self, tree: Tree, path: str, inputs: Inputs, *, cache: RenderCache | None = None) -> None:
        self._path = posixpath.normpath(path)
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
        """The Kustomization that points at the root path, as after `flux bootstrap`, or else a plain unit."""
        plain = implicit_root(self._path)
        try:
            rendered = self._first_look = self._look_at(plain)
            itself = self._recognise(rendered)
        except GitopsError as error:
            error.hint = error.hint or suggest_roots(self._sources.tree, self._path)
            return replace(plain, problem=error)
        if itself:
            return itself
        for child in rendered.children:
            if child.id == plain.id:
                return (
                    replace(plain, problem=child.problem)
                    if child.problem
                    else implicit_root(self._path, "root")
                )
        return plain

    def render(self, unit: Unit) -> Rendered:
        try:
            if unit.problem:
                raise unit.problem
            tenant = self._tenancy.tenant_of(unit)
            if unit.kubeconfig_secret:
                self._supplies.require_readable(unit.kubeconfig_secret, unit.declared_by)
            rendered = self._render(unit, tenant)
            if unit.spec.kube_config and (self._inputs.authority or self._inputs.as_a_sync):
                return replace(rendered, children=[])  # They are for whatever reconciles that cluster.
            if tenant and (rendered.children or any(held.group == SOURCE_GROUP for held in rendered.catalog)):
                return self._roster.vet(rendered, tenant, self._reserved)
            if name := self._default_account:
                named = [
                    one if one.account else _amended(one, service_account_name=name)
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
                self._sources.prefetch(child, child.account)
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
        moved = _amended(unit, path=path, source_ref=SourceRef("Folder", path))
        self.adopt(moved)
        return moved

    @property
    def inputs(self) -> Inputs:
        return self._inputs

    def source_of(self, source: ObjectId, unit: Unit) -> Source:
        """A source that one of the unit's objects names, on the terms on which the unit gets its own."""
        named = _amended(unit, source_ref=SourceRef(source.kind, source.name, source.namespace))
        return self._sources.of(named, self._tenancy.tenant_of(unit))

    def observe(self, unit: Unit, observer: Observer) -> Rendered:
        """Render afresh, telling `observer` of each step."""
        return self._afresh(unit, self._setting(unit, self._tenancy.tenant_of(unit)), observer).rendered

    def settle_default_account(self, earlier: str) -> str:
        """For units that name none. Only the server can say what it may do, so a preview has none."""
        root = self._first_look
        if not (self._inputs.authority and root and root.children):
            return earlier
        self._default_account = default_account(root.objects, self._supplies, earlier)
        return self._default_account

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

    def _look_at(self, plain: Unit) -> Rendered:
        """Finding the Kustomizations, which may name the keys, needs none unless a patch is encrypted."""
        setting = Setting(Source(self._sources.tree), None, self._inputs.remote, is_tenant=False)
        try:
            return self._cached(plain, setting, first_look=True)
        except GitopsError:
            keys = self._inputs.keys
            if (sops := keys.shared(plain, self._supplies) if keys else self._inputs.sops) is None:
                raise
        return self._cached(plain, setting._replace(sops=sops), first_look=True)

    def _recognise(self, rendered: Rendered) -> Unit | None:
        declared = dict(rendered.catalog)
        for source in {child.source for child in rendered.children} - {BOOTSTRAPPED, *declared}:
            if live := self._supplies.live(source):
                declared[source] = live
        itself = self._sources.identity.recognise(self._path, rendered.children, declared)
        source = itself.source if itself else BOOTSTRAPPED
        if source in rendered.catalog:
            self._supplies.trusted[source] = rendered.catalog[source]
        if itself is None:
            return None
        account, authority = itself.account, self._inputs.authority
        # On a new cluster, the root's account has no rights until the root has given them to it.
        empowered = account in set(made_administrators(rendered.objects))
        if account and authority and empowered and not authority.allows_everything(account):
            itself = _amended(itself, service_account_name="")
        return replace(itself, ancestors=())

    def _render(self, unit: Unit, tenant: Account | None) -> Rendered:
        setting, seen = self._setting(unit, tenant), self._first_look
        if seen and unit is seen.unit and not seen.masked and setting.source == Source(self._sources.tree):
            return seen
        rendered = self._cached(unit, setting, first_look=False)
        keys = self._inputs.keys
        if keys and keys.default and rendered.masked and setting.sops is None and tenant is None:
            raise MissingInputError(f"the key {keys.default}, which the settings name, does not exist")
        return replace(rendered, tenant=tenant, revision=setting.source.revision)

    def _setting(self, unit: Unit, tenant: Account | None) -> Setting:
        remote = NO_REMOTE_BASES if tenant else self._inputs.remote
        setting = Setting(self._sources.of(unit, tenant), self._inputs.sops, remote, tenant is not None)
        if (keys := self._inputs.keys) is None:
            return setting
        try:
            return setting._replace(sops=keys.of(unit, tenant, self._supplies))
        except MissingInputError:
            if tenant or not (sops := next(self._keys_within(unit, setting, keys), None)):
                raise
            return setting._replace(sops=sops)

    def _keys_within(self, unit: Unit, setting: Setting, keys: "Keys") -> Iterator["Sops"]:
        """A unit can bring the Secret that it names: in plain, or encrypted for the shared keys."""
        for sops in dict.fromkeys([None, keys.shared(unit, self._supplies)]):
            catalog = {}
            with suppress(GitopsError):
                catalog = self._afresh(unit, setting._replace(sops=sops)).rendered.catalog
            if unit.key_secret and (known := catalog.get(unit.key_secret)) and not known.masked:
                name = str(unit.key_secret)
                yield keys.keyring.sops_for(secret_data(known.manifest), name=name, ambient=True)

    def _cached(self, unit: Unit, setting: Setting, *, first_look: bool) -> Rendered:
        key = (unit.id, first_look)
        cached = self._cache.current.get(key) or self._cache.earlier.get(key)
        look_up = partial(self._supplies.read, unit=unit, named_by=unit.declared_by)
        if cached and cached.holds_for(unit, setting, look_up):
            cached = cached._replace(rendered=replace(cached.rendered, unit=unit), setting=setting)
        else:
            cached = self._afresh(unit, setting)
        self._cache.current[key] = cached
        return cached.rendered

    def _afresh(self, unit: Unit, setting: Setting, observer: Observer | None = None) -> Cached:
        source, inputs = setting.source, self._inputs
        tree = RecordingTree(source.tree)
        lookups: dict[ObjectId, Entries] = {}

        def look_up(wanted: ObjectId) -> Known | None:
            known = self._supplies.read(wanted, unit, named_by=unit.declared_by)
            lookups[wanted] = entries(known)
            return known

        ignore = [Patterns(source.ignore, ".", f"spec.ignore of {unit.source}")] if source.ignore else []
        if inputs.ignore:
            ignore.append(Patterns("\n".join(inputs.ignore), unit.path, "--ignore-paths"))
        remote = RecordingRemote(setting.remote) if setting.remote else None
        inputs = replace(inputs, sops=setting.sops, remote=remote, observer=observer or inputs.observer)
        # What is rendered for a tenant or for another cluster is no variable here.
        feeds_itself = not setting.is_tenant and unit.spec.kube_config is None
        rendered = pipeline.render(unit, tree, ignore, look_up, inputs, feeds_itself=feeds_itself)
        return Cached(rendered, setting, tree.reads, lookups, used_remote=bool(remote and remote.used))


def _amended(unit: Unit, **fields: object) -> Unit:
    return replace(unit, spec=msgspec.structs.replace(unit.spec, **fields))
