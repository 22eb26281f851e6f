"""Rendering one unit with its source, keys and variables, unless an earlier render still holds."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from gitops.kustomize import Observer
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import ObjectId
from gitops.render import pipeline
from gitops.render.cache import Cached, Entries, RenderCache, Setting, entries
from gitops.render.pipeline import Rendered
from gitops.render.recording import RecordingRemote, RecordingTree
from gitops.render.sources.ignore_patterns import Patterns
from gitops.render.sources.known import Sources
from gitops.render.sources.resolver import Resolver, Source
from gitops.render.supply.catalog import Known
from gitops.render.supply.inputs import MissingInputError
from gitops.render.supply.supplies import secret_data
from gitops.render.tenants.tenancy import NO_REMOTE_BASES
from gitops.render.units.unit import Account, Unit

if TYPE_CHECKING:
    from gitops.render.supply.keys import Keys
    from gitops.sops.program import Sops


class Renderer(NamedTuple):
    sources: Sources
    cache: RenderCache

    def first_look(self, plain: Unit) -> Rendered:
        """The root path before its spec, which may name its keys, is known. Only a patch can need keys."""
        inputs = self.sources.inputs
        setting = Setting(Source(self.sources.tree), None, inputs.remote, is_tenant=False)
        try:
            return self._cached(plain, setting, first_look=True)
        except GitopsError:
            sops = inputs.keys.shared(plain, self.sources.supplies) if inputs.keys else inputs.sops
            if sops is None:
                raise
        return self._cached(plain, setting._replace(sops=sops), first_look=True)

    def render(self, unit: Unit, tenant: Account | None, first_look: Rendered | None) -> Rendered:
        setting = self._setting(unit, tenant)
        is_plain = setting.source == Source(self.sources.tree)
        if first_look and unit is first_look.unit and not first_look.masked and is_plain:
            return first_look
        rendered = self._cached(unit, setting, first_look=False)
        keys = self.sources.inputs.keys
        if keys and keys.default and rendered.masked and setting.sops is None and tenant is None:
            raise MissingInputError(f"the key {keys.default}, which the settings name, does not exist")
        return replace(rendered, tenant=tenant, revision=setting.source.revision)

    def observe(self, unit: Unit, tenant: Account | None, observer: Observer) -> Rendered:
        return self._afresh(unit, self._setting(unit, tenant), observer).rendered

    def _setting(self, unit: Unit, tenant: Account | None) -> Setting:
        inputs, source = self.sources.inputs, Resolver(self.sources, unit, tenant).resolve(unit.source)
        remote = NO_REMOTE_BASES if tenant else inputs.remote
        setting = Setting(source, inputs.sops, remote, is_tenant=tenant is not None)
        if (keys := inputs.keys) is None:
            return setting
        try:
            return setting._replace(sops=keys.of(unit, tenant, self.sources.supplies))
        except MissingInputError:
            if tenant or not (sops := next(self._keys_within(unit, setting, keys), None)):
                raise
            return setting._replace(sops=sops)

    def _keys_within(self, unit: Unit, setting: Setting, keys: "Keys") -> Iterator["Sops"]:
        """A unit can bring the Secret that it names: in plain, or encrypted for the shared keys."""
        for sops in dict.fromkeys([None, keys.shared(unit, self.sources.supplies)]):
            catalog = {}
            with suppress(GitopsError):
                catalog = self._afresh(unit, setting._replace(sops=sops)).rendered.catalog
            if unit.key_secret and (known := catalog.get(unit.key_secret)) and not known.masked:
                name = str(unit.key_secret)
                yield keys.keyring.sops_for(secret_data(known.manifest), name=name, ambient=True)

    def _cached(self, unit: Unit, setting: Setting, *, first_look: bool) -> Rendered:
        key = (unit.id, first_look)
        cached = self.cache.current.get(key) or self.cache.earlier.get(key)
        if cached and cached.holds_for(unit, setting, partial(self._read, unit)):
            cached = cached._replace(rendered=replace(cached.rendered, unit=unit), setting=setting)
        else:
            cached = self._afresh(unit, setting)
        self.cache.current[key] = cached
        return cached.rendered

    def _afresh(self, unit: Unit, setting: Setting, observer: Observer | None = None) -> Cached:
        source, inputs = setting.source, self.sources.inputs
        tree = RecordingTree(source.tree)
        lookups: dict[ObjectId, Entries] = {}

        def look_up(wanted: ObjectId) -> Known | None:
            known = self._read(unit, wanted)
            lookups[wanted] = entries(known)
            return known

        ignore = [Patterns.of_source(unit.source, source.ignore)]
        if inputs.ignore:
            ignore.append(Patterns("\n".join(inputs.ignore), unit.path, "--ignore-paths"))
        remote = RecordingRemote(setting.remote) if setting.remote else None
        inputs = replace(inputs, sops=setting.sops, remote=remote, observer=observer)
        # What is rendered for a tenant or for another cluster is no variable here.
        feeds_itself = not setting.is_tenant and unit.spec.kube_config is None
        rendered = pipeline.render(unit, tree, ignore, look_up, inputs, feeds_itself=feeds_itself)
        return Cached(rendered, setting, tree.reads, lookups, used_remote=bool(remote and remote.used))

    def _read(self, unit: Unit, wanted: ObjectId) -> Known | None:
        return self.sources.supplies.read(wanted, unit, named_by=unit.declared_by)
